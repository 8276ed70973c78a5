//! What surrounds every screen: the tabs, the keys, a notice and the help.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::Clear;

use super::app::{Screen, TerminalApp};
use super::pager::Pager;
use super::style::{ACCENT, BOLD, DIM, NARROW, PLAIN, fitted, panel, toned};

const TABS: [(&str, &str); 6] = [
    ("s", "Sessions"),
    ("1", "Run"),
    ("2", "Criterion"),
    ("3", "Log"),
    ("4", "Settings"),
    ("e", "Lineage"),
];

const HELP: [(&str, &str); 18] = [
    ("↑ ↓  k j", "Move"),
    ("PgUp PgDn", "Move by a page; also Ctrl-U and Ctrl-D"),
    ("J K", "Scroll the run's second panel"),
    ("g G", "Go to the top, or the end"),
    ("← →  [ ]", "Another criterion, or generation"),
    ("Enter", "Open, answer or change"),
    ("Esc  h", "Go back"),
    ("s t l d e", "Sessions, the run's tree, log, settings, lineage"),
    ("/", "Search the sessions, or filter the log"),
    ("p  r", "Pause after the calls in flight; resume"),
    ("c", "Cancel now"),
    ("a", "Accept a criterion that you checked yourself"),
    ("v  V", "Say what to change; take a pull request's comments"),
    ("b", "Rebase the work onto your files as they are"),
    ("A  C  B", "Apply approved work; commit it too; or on a branch"),
    ("P", "Open or update its pull request"),
    ("w", "Rewind the lineage to the chosen generation"),
    ("q", "Leave. Whatever is running goes on"),
];

pub(super) fn draw(app: &mut TerminalApp<'_>, frame: &mut Frame<'_>) {
    let mut notice = Pager::default();
    if let Some((tone, said)) = &app.notice {
        notice.add(
            Span::styled(format!(" {} ", tone.sign()), toned(*tone)),
            toned(*tone),
            said.trim(),
        );
    }
    let last = (notice.height(frame.area().width + 4, 6).saturating_sub(2)).max(1);
    let [top, body, bottom] =
        frame.area().layout(&Layout::vertical([Length(1), Fill(1), Length(last)]));
    let (tab, keys) = draw_screen(app, frame, body);

    // A narrow terminal has room for the key of each tab, and for the name of only the open one.
    let is_narrow = top.width < NARROW;
    let mut tabs = Line::from(Span::styled(" Ouroboros ", BOLD));
    for (key, name) in TABS {
        let style = if name == tab { BOLD.reversed() } else { PLAIN };
        let label = if is_narrow && name != tab { " ".into() } else { format!(" {name} ") };
        tabs.extend([
            Span::styled(format!(" {key}"), if name == tab { style } else { ACCENT }),
            Span::styled(label, style),
        ]);
    }
    frame.render_widget(tabs, top);
    if app.notice.is_some() {
        notice.draw(frame, bottom, ratatui::widgets::Block::new());
    } else {
        // The hints are cut at the edge, and the help has all of them.
        let hints = if is_narrow { format!("? help, {keys}") } else { format!("{keys}, ? help") };
        let pairs = hints.split(", ").chain(["q quit"]).filter_map(|pair| pair.split_once(' '));
        let spans = pairs.flat_map(|(key, what)| {
            [format!(" {key}").cyan(), Span::styled(format!(" {what} "), DIM)]
        });
        frame.render_widget(fitted(spans.collect(), bottom.width.into()), bottom);
    }
    if app.shows_help {
        draw_help(frame, body);
    } else if let Some(dialog) = &mut app.dialog {
        dialog.draw(frame, body);
    }
}

/// Draws the current screen, and returns the name of its tab and the hints for its keys.
fn draw_screen(
    app: &mut TerminalApp<'_>,
    frame: &mut Frame<'_>,
    area: Rect,
) -> (&'static str, &'static str) {
    match (&mut app.screen, &mut app.run) {
        (Screen::Run, Some(run)) => {
            run.draw(frame, area);
            ("Run", run.keys())
        }
        (Screen::Criterion(criterion), _) => {
            criterion.draw(frame, area);
            ("Criterion", "↑↓ scroll, ←→ other criteria, a accept, Esc back")
        }
        (Screen::Lineage(lineage), Some(run)) => {
            lineage.draw(frame, area, &run.inspection);
            ("Lineage", "←→ generation, ↑↓ criteria, w rewind, Esc back")
        }
        (Screen::Log(log), _) => {
            log.draw(frame, area);
            ("Log", "Enter whole event, / filter, Esc back")
        }
        (Screen::Settings(settings), _) => {
            settings.draw(frame, area);
            ("Settings", "Enter change, Esc back")
        }
        (Screen::Interview(interview), _) => {
            interview.draw(frame, area);
            ("Sessions", "↑↓ choose, Enter answer, PgUp scroll, Esc back")
        }
        (Screen::Sessions, _) | (Screen::Run | Screen::Lineage(_), None) => {
            app.sessions.draw(frame, area);
            ("Sessions", "Enter open, / search")
        }
    }
}

fn draw_help(frame: &mut Frame<'_>, screen: Rect) {
    let mut page = Pager::default();
    for (keys, what) in HELP {
        page.add(format!("{keys:11}").cyan(), PLAIN, what);
    }
    let width = screen.width.min(66);
    let area = screen.centered(Length(width), Length(page.height(width, screen.height)));
    frame.render_widget(Clear, area);
    page.draw(frame, area, panel("Keys").border_style(ACCENT));
}
