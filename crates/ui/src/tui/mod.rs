//! The terminal UI: the terminal itself, and the loop that waits for a key or for news.

mod action;
mod app;
mod chrome;
mod criterion;
mod dialog;
mod diff_rows;
mod handover;
mod interview;
mod lineage;
mod log;
mod pager;
mod rows;
mod run;
mod sessions;
mod settings;
mod style;
mod verdict;

use std::io::stdout;
use std::sync::Arc;
use std::time::Duration;

use ouroboros_core::log::OrLog;
use ouroboros_engine::{Engine, Result};
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste};
use ratatui::crossterm::terminal::{Clear, ClearType};
use ratatui::crossterm::{cursor, execute};
use ratatui::style::Color;

use self::app::TerminalApp;
use crate::Preferences;

const TICK: Duration = Duration::from_millis(250);

/// Puts the terminal back however the UI ends: by a key, a fault, a signal or a panic.
struct TerminalRestorer;

impl Drop for TerminalRestorer {
    fn drop(&mut self) {
        execute!(stdout(), DisableBracketedPaste, cursor::Show)
            .or_log("the cursor cannot be shown");
        ratatui::try_restore().or_log("the terminal cannot be restored");
    }
}

/// Shows the sessions, or the one that is named, until the user leaves.
pub async fn tui(
    engine: Engine,
    preferences: &dyn Preferences,
    session: Option<&str>,
    has_colour: bool,
) -> Result<()> {
    let mut app = TerminalApp::new(Arc::new(engine), preferences, session)?;
    let _restorer = TerminalRestorer;
    let mut terminal = ratatui::try_init()?;
    // Otherwise pasted text would be taken for keys.
    execute!(stdout(), EnableBracketedPaste)?;
    let (sender, mut events) = tokio::sync::mpsc::unbounded_channel();
    std::thread::spawn(move || {
        while let Some(event) = event::read().or_log("the terminal cannot be read") {
            // Nobody receives events once the user has left.
            if sender.send(event).is_err() {
                break;
            }
        }
    });

    let mut ticks = tokio::time::interval(TICK);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let mut has_changed = true;
    while !app.should_quit {
        if std::mem::take(&mut app.is_overwritten) {
            // Only what differs from the last frame is drawn, so that frame is forgotten too.
            execute!(stdout(), Clear(ClearType::All))?;
            terminal.swap_buffers();
        }
        // A key that is held down gets one frame for all that has piled up.
        if has_changed && events.is_empty() {
            terminal.draw(|frame| {
                chrome::draw(&mut app, frame);
                for cell in frame.buffer_mut().content.iter_mut().filter(|_| !has_colour) {
                    cell.fg = Color::Reset;
                }
            })?;
        }

        has_changed = app.perform_due_action().await
            || tokio::select! {
                event = events.recv() => {
                    let Some(event) = event else { break };
                    app.handle(event);
                    true
                }
                _ = ticks.tick() => app.tick().await,
            };
    }
    Ok(())
}
