//! Criteria by generation, with similarity, drift and cost.

use ouroboros_core::text;
use ouroboros_engine::{GenerationDetail, GenerationLine, Inspection, LineageReport};
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::symbols::Marker;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Axis, Chart, Dataset, GraphType, Paragraph};

use super::action::{RunAction, UserAction};
use super::dialog::Dialog;
use super::pager::Pager;
use super::rows::RowList;
use super::style::{ACCENT, DIM, NARROW, PLAIN, badge, inline, panel, toned};
use crate::words::{self, Plot, Tone};

const LEAST_MATRIX_HEIGHT: u16 = 6;
const LEAST_PLOT_HEIGHT: u16 = 5;

pub(super) struct LineageScreen {
    /// The place of the chosen generation.
    column: usize,
    rows: RowList,
}

impl LineageScreen {
    pub(super) fn open(lineage: &LineageReport) -> Self {
        let kept = lineage.generations.iter().position(|g| Some(g.number) == lineage.best);
        Self { column: kept.unwrap_or(0), rows: RowList::default() }
    }

    pub(super) fn press(&mut self, lineage: &LineageReport, key: KeyCode) {
        match key {
            KeyCode::Left => self.column = self.column.saturating_sub(1),
            KeyCode::Right if self.column + 1 < lineage.generations.len() => self.column += 1,
            _ => self.rows.press(key, row_count(lineage)),
        }
    }

    pub(super) fn ask_to_rewind(&self, lineage: &LineageReport) -> Option<Dialog> {
        let number = lineage.generations.get(self.column)?.number;
        let question = format!("Go on from generation {number}? The later ones are kept.");
        Some(Dialog::confirm(question, UserAction::Run(RunAction::Rewind(number))))
    }

    pub(super) fn draw(&mut self, frame: &mut Frame<'_>, area: Rect, run: &Inspection) {
        let lineage = &run.lineage;
        let Some(chosen) = lineage.generations.get(self.column) else {
            return frame.render_widget(
                Paragraph::new("No generation has ended yet.").block(panel("Lineage")),
                area,
            );
        };
        let mut about = describe_generation(chosen, &run.generations[self.column], lineage);
        let about_height = about.height(area.width, area.height * 3 / 5);

        // The plots get only the room that the words and a few criteria leave.
        let spare = area.height.saturating_sub(about_height + LEAST_MATRIX_HEIGHT).min(12);
        let has_plots = spare >= LEAST_PLOT_HEIGHT && area.width >= NARROW;
        let plot_height = if has_plots { spare.min(area.height / 3) } else { 0 };
        let layout = [Length(about_height), Fill(1), Length(plot_height)];
        let [head, matrix, plots] = area.layout(&Layout::vertical(layout));
        about.draw(
            frame,
            head,
            panel(&format!("Generation {} of {}", chosen.number, lineage.generations.len())),
        );

        let block = panel("Criteria by generation");
        self.rows.draw(frame, matrix, block, row_count(lineage), |index| {
            matrix_row(lineage, index, self.column)
        });

        let places: [Rect; 3] = plots.layout(&Layout::horizontal([Fill(1); 3]));
        for (plot, place) in words::plots(lineage).iter().zip(places) {
            draw_plot(frame, place, plot);
        }
    }
}

/// The verdict has a row after the criteria, since a project's test alone can reject the work.
fn row_count(lineage: &LineageReport) -> usize {
    lineage.criteria.len() + 1
}

/// A row, with a sign for each generation. The chosen one is in brackets.
fn matrix_row(lineage: &LineageReport, index: usize, chosen_column: usize) -> Line<'static> {
    let has_room_for_spaces = lineage.generations.len() <= 12;
    let criterion = lineage.criteria.get(index);
    let number = criterion.map(|_| (index + 1).to_string()).unwrap_or_default();
    let mut line = Line::from(Span::styled(format!("{number:>3} "), DIM));
    for (column, generation) in lineage.generations.iter().enumerate() {
        let result = match criterion {
            Some(_) => generation.evidence.get(index).map(text::name),
            None => generation.verdict.as_ref().map(text::name),
        };
        let tone = result.map_or(Tone::Quiet, |result| Tone::of(&result));
        let sign = tone.sign();
        let cell = if column == chosen_column {
            format!("[{sign}]")
        } else if has_room_for_spaces {
            format!(" {sign} ")
        } else {
            sign.to_string()
        };
        let style = if generation.is_live { toned(tone) } else { DIM };
        line.push_span(Span::styled(cell, style));
    }
    line + Span::raw(" ") + inline(PLAIN, criterion.map_or("The verdict", String::as_str))
}

fn describe_generation(
    generation: &GenerationLine,
    detail: &GenerationDetail,
    lineage: &LineageReport,
) -> Pager {
    let remarks = [
        (lineage.best == Some(generation.number)).then(|| "kept".into()),
        (!generation.is_live).then(|| "rewound".into()),
        generation.parent.map(|parent| format!("child of {parent}")),
        Some(generation.usage.to_string()),
    ];
    let verdict = generation.verdict.map_or("not run".into(), |verdict| text::name(&verdict));
    let mut page = Pager::default();
    page.add(
        badge(&verdict, 10),
        PLAIN,
        &remarks.into_iter().flatten().collect::<Vec<String>>().join("; "),
    );
    if !generation.worked.is_empty() {
        page.pair("Worked on", &text::criteria(&generation.worked));
    }
    if let Some(files) = &detail.files {
        page.pair("Files", &words::files(files));
    }
    if !detail.failed_project_checks.is_empty() {
        let kinds: Vec<_> = detail.failed_project_checks.iter().map(|kind| kind.name()).collect();
        page.pair("Failing", &format!("the project's {} check", kinds.join(" and ")));
    }
    if let Some(why) = lineage.stop_reason {
        page.pair("Lineage", words::why_stopped(why));
    }
    for nudge in &generation.personas {
        page.pair("Persona", &words::persona(*nudge));
    }
    for change in &detail.seed_changes {
        page.pair("Seed", change);
    }
    for question in &generation.questions {
        page.pair("Wonder", question);
    }
    page
}

fn draw_plot(
    frame: &mut Frame<'_>,
    area: Rect,
    Plot { name, points, top, last_generation }: &Plot,
) {
    let Some((_, last)) = points.last() else {
        return frame
            .render_widget(Paragraph::new("Not measured").style(DIM).block(panel(name)), area);
    };
    let figure = |value: f64| format!("{}", (value * 100.0).round() / 100.0);
    let line = Dataset::default().data(points).marker(Marker::Braille).graph_type(GraphType::Line);
    let dots = Dataset::default().data(points).marker(Marker::Dot);
    let chart = Chart::new(vec![line.style(ACCENT), dots.style(ACCENT)])
        .x_axis(Axis::default().bounds([1.0, *last_generation]))
        .y_axis(Axis::default().bounds([0.0, *top]).labels(["0".into(), figure(*top)]).style(DIM));
    frame.render_widget(chart.block(panel(&format!("{name} {}", figure(*last)))), area);
}
