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

pub(super) struct Criterion {
    pub(super) number: usize,
    title: String,
    /// The evidence and then the diff, for a narrow terminal; and each by itself.
    pages: [Pager; 3],
}

impl Criterion {
    pub(super) fn open(engine: &Engine, run: &Inspection, number: usize) -> Self {
        let number = number.min(run.criteria.len());
        let mut pages: [Pager; 3] = Default::default();
        for page in &mut pages[..2] {
            if number == 0 { whole(page, run) } else { one(page, run, number) }
        }
        let patches = engine.patches(&run.report.session_id, Some(number).filter(|n| *n > 0));
        for page in pages.iter_mut().step_by(2) {
            patches.iter().flatten().for_each(|patch| page.diff(patch));
            match patches.as_deref() {
                Ok([]) => page.heading("No change to show"),
                Ok(_) => page,
                Err(error) => {
                    page.heading("The diff cannot be read").add("", DIM, &error.to_string())
                }
            };
        }
        let title = if number == 0 {
            "The whole run".into()
        } else {
            format!("Criterion {number} of {}", run.criteria.len())
        };
        Self { number, title, pages }
    }

    pub(super) fn read(&mut self, engine: &Engine, run: &Inspection) {
        let tops = self.pages.each_ref().map(|page| page.top);
        *self = Self::open(engine, run, self.number);
        self.pages.iter_mut().zip(tops).for_each(|(page, top)| page.top = top);
    }

    pub(super) fn press(&mut self, engine: &Engine, run: &Inspection, key: KeyCode) {
        match key {
            KeyCode::Left => *self = Self::open(engine, run, self.number.saturating_sub(1)),
            KeyCode::Right => *self = Self::open(engine, run, self.number + 1),
            _ => self.pages.iter_mut().for_each(|page| page.press(key)),
        }
    }

    pub(super) fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) {
        let [both, evidence, diff] = &mut self.pages;
        if area.width < 130 {
            return both.draw(frame, area, panel(&self.title));
        }
        let [left, right] = area.layout(&Layout::horizontal([Fill(1), Fill(1)]));
        evidence.draw(frame, left, panel(&self.title));
        diff.draw(frame, right, panel("Diff"));
    }
}

fn one(page: &mut Pager, run: &Inspection, number: usize) {
    let (criterion, detail) = (&run.report.criteria[number - 1], &run.criteria[number - 1]);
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
    for (label, said) in criterion
        .by_hand
        .iter()
        .map(|how| ("Try it", how))
        .chain(criterion.screenshots.iter().map(|path| ("Picture", path)))
    {
        page.pair(label, said);
    }
    detail.checks.iter().for_each(|each| check(page, each));
}

fn whole(page: &mut Pager, run: &Inspection) {
    page.add(badge(&run.standing, 10), BOLD, &run.report.goal);
    verdict::write(page, run);
    page.heading("Spend").add("", PLAIN, &run.report.usage.to_string());
    let spend = &run.report.spend;
    for (name, usage) in spend.by_role.iter().chain(&spend.by_tier) {
        page.add(ratatui::text::Span::styled(format!("{name:16}"), DIM), PLAIN, &usage.to_string());
    }
    run.project_checks.iter().for_each(|each| check(page, each));
}

fn check(page: &mut Pager, check: &CheckDetail) {
    page.heading(&check.name).add("  ", ACCENT, &check.definition.join("\n"));
    for seen in &check.sightings {
        let mut lead = badge(&text::name(&seen.status), 0);
        lead.content = format!("  {:10}{}", seen.tree, lead.content).into();
        // Failing before the work is what a good check does.
        page.add(if seen.tree == "base" { lead.style(DIM) } else { lead }, PLAIN, &seen.cause);
        if !seen.output.is_empty() {
            page.add("    │ ", DIM, &seen.output);
        }
    }
}
