//! One run: how it stands, its tree of units and criteria, and its workers or its verdict.

use std::time::Instant;

use ouroboros_core::candidate::Acceptance;
use ouroboros_core::id::SessionId;
use ouroboros_core::text;
use ouroboros_core::verdict::Verdict;
use ouroboros_engine::{
    ActiveAttempt, CheckVisibility, Engine, Error, Inspection, Result, State, UnitLine,
};
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span, Text};

use super::action::{RunAction, UserAction};
use super::dialog::Dialog;
use super::pager::Pager;
use super::rows::RowList;
use super::style::{ACCENT, BOLD, DIM, NARROW, PLAIN, badge, fitted, flowed, inline, panel, toned};
use super::verdict;
use crate::figures;
use crate::words::{self, Tone};

enum TreeRow {
    Whole,
    /// The index of the unit in the report.
    Unit(usize),
    /// The number of the criterion, and the branch that is drawn from its unit to it.
    Criterion(usize, &'static str),
}

pub(super) struct RunScreen {
    pub(super) inspection: Inspection,
    read_at: Instant,
    tree: Vec<TreeRow>,
    rows: RowList,
    side_top: usize,
    active_attempts: Vec<ActiveAttempt>,
    last_activity: Option<String>,
    is_pausing: bool,
}

impl RunScreen {
    pub(super) fn open(engine: &Engine, id: &str) -> Result<Self> {
        let inspection = engine.reader().inspect(id, CheckVisibility::Shown)?;
        let tree = tree(&inspection);
        let criteria = &inspection.report.criteria;

        // What the user came for is the first thing that is not met.
        let is_unmet = |node: &TreeRow| match node {
            TreeRow::Criterion(number, _) => !criteria[number - 1].evidence.is_met(),
            TreeRow::Whole | TreeRow::Unit(_) => false,
        };
        let mut rows = RowList::default();
        rows.chosen = inspection.report.verdict.and(tree.iter().position(is_unmet)).unwrap_or(0);
        let mut run = Self {
            inspection,
            read_at: Instant::now(),
            tree,
            rows,
            side_top: 0,
            active_attempts: vec![],
            last_activity: None,
            is_pausing: false,
        };
        run.read_activity(engine);
        Ok(run)
    }

    pub(super) fn id(&self) -> &SessionId {
        &self.inspection.report.session_id
    }

    pub(super) fn update(&mut self, inspection: Inspection) {
        self.read_at = Instant::now();
        self.tree = tree(&inspection);
        self.inspection = inspection;
        self.active_attempts.clear();
    }

    /// Reads what is going on this moment. Returns whether anything is.
    pub(super) fn read_activity(&mut self, engine: &Engine) -> bool {
        if self.is_running() {
            self.active_attempts = engine.reader().active_attempts(self.id());
            self.last_activity = engine.reader().last_activity(self.id());
            self.is_pausing = engine.reader().is_pausing(self.id());
        }
        self.is_running()
    }

    fn is_running(&self) -> bool {
        self.inspection.report.state == State::Running
    }

    /// The number of the chosen criterion, or 0 for the whole run.
    pub(super) fn chosen(&self) -> usize {
        let mut from_here = self.tree.iter().skip(self.rows.chosen);
        let number = from_here.find_map(|node| match node {
            TreeRow::Whole => Some(0),
            TreeRow::Unit(_) => None,
            TreeRow::Criterion(number, _) => Some(*number),
        });
        number.unwrap_or(0)
    }

    pub(super) fn press(&mut self, key: KeyCode) {
        match key {
            KeyCode::Char('J') => self.side_top += 1,
            KeyCode::Char('K') => self.side_top = self.side_top.saturating_sub(1),
            _ => self.rows.press(key, self.tree.len()),
        }
    }

    pub(super) fn keys(&self) -> &'static str {
        match (self.inspection.report.state, self.inspection.report.verdict) {
            (State::Running, _) => "Enter in depth, p pause, c cancel",
            (State::Completed, Some(Verdict::Approved)) => {
                "Enter in depth, v revise, A apply, C commit, P pull request"
            }
            (State::Completed, _) => "Enter in depth, a accept, v revise",
            (
                State::Paused
                | State::Failed
                | State::Cancelled
                | State::Interrupted
                | State::Unreadable,
                _,
            ) => "Enter in depth, r resume",
        }
    }

    pub(super) fn ask_to_cancel(&self) -> Result<Dialog> {
        let question = "Cancel this run? Attempts in flight are lost, and the rest can be resumed.";
        let dialog = self
            .is_running()
            .then(|| Dialog::confirm(question.into(), UserAction::Run(RunAction::Cancel)));
        dialog.ok_or_else(|| Error::input("it is not running", ""))
    }

    pub(super) fn ask_to_apply(&self) -> Result<Dialog> {
        let report = &self.inspection.report;
        let files = text::counted(report.changed_files.len(), "file");
        let question =
            format!("Change {files} in {}? Nothing is committed.", report.folder.display());
        let dialog = (self.inspection.standing == "approved")
            .then(|| Dialog::confirm(question, UserAction::Run(RunAction::Apply)));
        dialog.ok_or_else(|| {
            Error::input(
                "it is not approved",
                format!("`ouroboros apply {} --force` applies it anyway.", self.id()),
            )
        })
    }

    pub(super) fn ask_to_accept(&self, number: usize) -> Result<Dialog> {
        let report = &self.inspection.report;
        let test_changes: Vec<_> =
            report.test_changes.iter().map(|change| change.path.clone()).collect();
        let (what, acceptance) = match report.criteria.get(number.wrapping_sub(1)) {
            _ if report.state != State::Completed => {
                return Err(Error::input("it has no verdict yet", ""));
            }
            Some(criterion) => (
                format!("criterion {number}: {}", text::headline(&criterion.description, 200)),
                Acceptance { criteria: vec![number], ..Acceptance::default() },
            ),
            None if test_changes.is_empty() => {
                return Err(Error::input("choose a criterion first", ""));
            }
            None => (
                format!("the changes to {}", test_changes.join(", ")),
                Acceptance { test_changes, ..Acceptance::default() },
            ),
        };
        let question = format!("Accept {what}\nSay how you checked that, for the record:");
        Ok(Dialog::input(question, "", UserAction::Run(RunAction::Accept(acceptance))))
    }

    pub(super) fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) {
        let mut words = Pager::default();
        words.add("", PLAIN, &self.inspection.outcome);
        words.add(Span::styled("Next  ", ACCENT), PLAIN, &self.inspection.next_step);
        let figures = self.phases_and_gauges(area.width.saturating_sub(4).into());
        let most = if area.width < NARROW { 9 } else { 6 };
        let height = words.height(area.width, most) + 1 + line_count(&figures);
        let [head, body] = area.layout(&Layout::vertical([Length(height), Fill(1)]));
        self.draw_head(frame, head, &mut words, figures);

        let (title, mut side) = self.side_panel();
        let layout = if area.width >= 110 {
            Layout::horizontal([Fill(3), Fill(2)])
        } else {
            let spare =
                body.height.saturating_sub(u16::try_from(self.tree.len() + 2).unwrap_or(u16::MAX));
            Layout::vertical([
                Fill(1),
                Length(side.height(area.width, spare.max(body.height * 2 / 5))),
            ])
        };
        let [tree, beside] = body.layout(&layout);
        side.top = self.side_top;
        side.draw(frame, beside, panel(title));
        self.side_top = side.top;
        let mut rows = std::mem::take(&mut self.rows);
        rows.draw(frame, tree, panel("Units and criteria"), self.tree.len(), |at| {
            self.row(&self.tree[at])
        });
        self.rows = rows;
    }

    fn draw_head(
        &self,
        frame: &mut Frame<'_>,
        area: Rect,
        words: &mut Pager,
        figures: Vec<Line<'_>>,
    ) {
        let (run, report) = (&self.inspection, &self.inspection.report);
        let block = panel(self.id());
        let rows = Layout::vertical([Length(1), Fill(1), Length(line_count(&figures))]);
        let [first, middle, last] = block.inner(area).layout(&rows);
        frame.render_widget(block, area);
        words.draw(frame, middle, ratatui::widgets::Block::new());

        let standing = if self.is_running() && self.is_pausing { "pausing" } else { &run.standing };
        let title = Line::from(vec![
            badge(standing, 0).patch_style(BOLD),
            " ".into(),
            inline(BOLD, &report.goal),
        ]);
        frame.render_widget(fitted(title, first.width.into()), first);
        frame.render_widget(Text::from(figures), last);
    }

    /// A line of each, or more where `width` is too small for that.
    fn phases_and_gauges(&self, width: usize) -> Vec<Line<'static>> {
        let (run, report) = (&self.inspection, &self.inspection.report);
        let phase = |(name, standing)| {
            let tone = Tone::of(standing);
            Line::from(Span::styled(format!("{} {name}", tone.sign()), toned(tone)))
        };
        let mut phases: Vec<_> = words::phases(run).into_iter().map(phase).collect();
        if report.generations > 1 {
            let shown = if self.is_running() { report.generations } else { report.kept_generation };
            phases.push(format!("generation {shown}/{}", report.generations).into());
        }
        let since = if self.is_running() { self.read_at.elapsed().as_secs() } else { 0 };
        let gauges = figures::gauges(run, since).map(|gauge| {
            let limit = gauge.limit.map(|limit| format!(" of {limit}")).unwrap_or_default();
            Line::from(vec![
                Span::styled(format!("{} ", gauge.name), DIM),
                gauge.spent.into(),
                Span::styled(limit, DIM),
            ])
        });
        [flowed(phases, "  ", width), flowed(gauges, "   ", width)].concat()
    }

    fn side_panel(&self) -> (&'static str, Pager) {
        let mut page = Pager::default();
        if !self.is_running() {
            verdict::write(&mut page, &self.inspection);
            return ("Why", page);
        }
        for ActiveAttempt { unit, attempt, agent, tier, since, activity } in &self.active_attempts {
            let tier = tier.map(|tier| format!(", {} tier", text::name(&tier))).unwrap_or_default();
            let time = figures::clock(
                jiff::Timestamp::now().duration_since(*since).as_secs().unsigned_abs(),
            );
            let lead = Span::styled(format!("Unit {unit:<4}"), ACCENT);
            page.add(lead, PLAIN, &format!("attempt {attempt} for {time}, by {agent}{tier}"));
            page.add(" ".repeat(9), DIM, activity.as_deref().unwrap_or("at work"));
        }
        if self.active_attempts.is_empty() {
            page.add("", DIM, self.last_activity.as_deref().unwrap_or("starting"));
        }
        ("Now", page)
    }

    fn row(&self, node: &TreeRow) -> Line<'static> {
        let report = &self.inspection.report;
        match *node {
            TreeRow::Whole => Line::from(vec![
                "The whole run".into(),
                Span::styled("  stages, votes, spend and diff", DIM),
            ]),
            TreeRow::Unit(at) => {
                let UnitLine { number, attempts, is_begun, is_merged, .. } = report.units[at];
                let standing = match (is_merged, is_begun) {
                    (true, _) => "merged",
                    (_, true) if self.is_running() => "working",
                    (_, true) => "stopped",
                    _ => "waiting",
                };
                let tried =
                    if attempts > 0 { text::counted(attempts, "attempt") } else { String::new() };
                Line::from(vec![
                    format!("Unit {number}  ").into(),
                    badge(standing, 11),
                    Span::styled(tried, DIM),
                ])
            }
            TreeRow::Criterion(number, joint) => {
                let criterion = &report.criteria[number - 1];
                let evidence =
                    report.verdict.map_or("pending".into(), |_| text::name(&criterion.evidence));
                let lead = Span::styled(format!("{joint}{number:>3} "), DIM);
                Line::from(vec![lead, badge(&evidence, 13), inline(PLAIN, &criterion.description)])
            }
        }
    }
}

fn line_count(lines: &[Line<'_>]) -> u16 {
    u16::try_from(lines.len()).unwrap_or(u16::MAX)
}

/// Criteria that no unit works on stand first, by themselves.
fn tree(run: &Inspection) -> Vec<TreeRow> {
    let units = &run.report.units;
    let count = run.report.criteria.len();
    let alone =
        (1..=count).filter(|number| units.iter().all(|unit| !unit.criteria.contains(number)));
    let mut tree = vec![TreeRow::Whole];
    tree.extend(alone.map(|number| TreeRow::Criterion(number, " ")));
    for (at, unit) in units.iter().enumerate() {
        tree.push(TreeRow::Unit(at));
        // A generation under way may have more criteria than the one that is kept.
        for number in unit.criteria.iter().filter(|number| **number <= count) {
            tree.push(TreeRow::Criterion(
                *number,
                if Some(number) == unit.criteria.last() { "└" } else { "├" },
            ));
        }
    }
    tree
}
