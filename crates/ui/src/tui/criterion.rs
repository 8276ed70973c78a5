//! One criterion in depth. Number 0 is the whole run.

use ouroboros_core::text;
use ouroboros_engine::{CheckDetail, Engine, Inspection};
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Constraint::Fill;
use ratatui::layout::{Layout, Rect};

use super::pager::Pager;
use super::style::{ACCENT, BOLD, DIM, PLAIN, badge, panel};
use super::verdict;

pub(super) struct CriterionScreen {
    pub(super) number: usize,
    title: String,
    /// The evidence and then the diff, for a terminal too narrow to show them side by side.
    combined: Pager,
    evidence: Pager,
    diff: Pager,
}

impl CriterionScreen {
    pub(super) fn open(engine: &Engine, run: &Inspection, number: usize) -> Self {
        let number = number.min(run.criteria.len());
        let title = if number == 0 {
            "The whole run".into()
        } else {
            format!("Criterion {number} of {}", run.criteria.len())
        };
        let mut screen = Self {
            number,
            title,
            combined: Pager::default(),
            evidence: Pager::default(),
            diff: Pager::default(),
        };

        for page in [&mut screen.combined, &mut screen.evidence] {
            if number == 0 {
                write_whole_run(page, run);
            } else {
                write_criterion(page, run, number);
            }
        }

        let patches =
            engine.reader().patches(&run.report.session_id, (number > 0).then_some(number));
        for page in [&mut screen.combined, &mut screen.diff] {
            match patches.as_deref() {
                Ok([]) => {
                    page.heading("No change to show");
                }
                Ok(patches) => patches.iter().for_each(|patch| page.diff(patch)),
                Err(error) => {
                    page.heading("The diff cannot be read").add("", DIM, &error.to_string());
                }
            }
        }
        screen
    }

    /// Shows the run as it is now, and keeps how far each page was scrolled.
    pub(super) fn read(&mut self, engine: &Engine, run: &Inspection) {
        let tops = self.pages().map(|page| page.top);
        *self = Self::open(engine, run, self.number);
        for (page, top) in self.pages().into_iter().zip(tops) {
            page.top = top;
        }
    }

    fn pages(&mut self) -> [&mut Pager; 3] {
        [&mut self.combined, &mut self.evidence, &mut self.diff]
    }

    pub(super) fn press(&mut self, engine: &Engine, run: &Inspection, key: KeyCode) {
        match key {
            KeyCode::Left => *self = Self::open(engine, run, self.number.saturating_sub(1)),
            KeyCode::Right => *self = Self::open(engine, run, self.number + 1),
            _ => self.pages().into_iter().for_each(|page| page.press(key)),
        }
    }

    pub(super) fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) {
        if area.width < 130 {
            return self.combined.draw(frame, area, panel(&self.title));
        }
        let [left, right] = area.layout(&Layout::horizontal([Fill(1), Fill(1)]));
        self.evidence.draw(frame, left, panel(&self.title));
        self.diff.draw(frame, right, panel("Diff"));
    }
}

fn write_criterion(page: &mut Pager, run: &Inspection, number: usize) {
    let criterion = &run.report.criteria[number - 1];
    let detail = &run.criteria[number - 1];
    let evidence = run.report.verdict.map_or("pending".into(), |_| text::name(&criterion.evidence));
    page.add(badge(&evidence, 10), BOLD, &criterion.description)
        .pair("Evidence", &criterion.reason);
    for origin in &detail.origins {
        let asked = origin.evidence.iter().map(|question| format!("{question}\n"));
        page.pair(&format!("From {}", origin.id), &(asked.collect::<String>() + &origin.value));
    }
    if let Some(opinion) = &detail.opinion {
        page.pair(
            "Judge",
            &format!("{}: {}", text::name(&opinion.finding).replace('_', " "), opinion.reason),
        );
        for quote in &opinion.quotes {
            page.add(" ".repeat(10), DIM, &format!("{}: {}", quote.path, quote.text));
        }
    }
    for dispute in &detail.disputes {
        page.pair("Dispute", &format!("check {} was {}", dispute.check, dispute.ruling));
        for (who, argument) in
            ["Worker", "Arbiter"].into_iter().zip(dispute.arguments.iter().flatten())
        {
            page.pair(&format!("  {who}"), argument);
        }
    }
    if criterion.guessed {
        page.pair(
            "Guessed",
            "Nobody asked for this: it rests on an answer that `auto` gave itself.",
        );
    }
    if let Some(how) = &criterion.by_hand {
        page.pair("Try it", how);
    }
    for path in &criterion.screenshots {
        page.pair("Picture", path);
    }
    for check in &detail.checks {
        write_check(page, check);
    }
}

fn write_whole_run(page: &mut Pager, run: &Inspection) {
    page.add(badge(&run.standing, 10), BOLD, &run.report.goal);
    verdict::write(page, run);
    page.heading("Spend").add("", PLAIN, &run.report.usage.to_string());
    let spend = &run.report.spend;
    for (name, usage) in spend.by_role.iter().chain(&spend.by_tier) {
        page.add(ratatui::text::Span::styled(format!("{name:16}"), DIM), PLAIN, &usage.to_string());
    }
    run.project_checks.iter().for_each(|each| write_check(page, each));
}

fn write_check(page: &mut Pager, check: &CheckDetail) {
    page.heading(&check.name).add("  ", ACCENT, &check.definition.join("\n"));
    for seen in &check.runs {
        let mut lead = badge(&text::name(&seen.status), 0);
        let tree = match seen.tree {
            "base" => "before",
            "candidate" => "after",
            "guard run" => "old tests",
            other => other,
        };
        lead.content = format!("  {tree:10}{}", lead.content).into();
        // Failing before the work is what a good check does.
        page.add(if seen.tree == "base" { lead.style(DIM) } else { lead }, PLAIN, &seen.cause);
        if !seen.output.is_empty() {
            page.add("    │ ", DIM, &seen.output);
        }
    }
}
