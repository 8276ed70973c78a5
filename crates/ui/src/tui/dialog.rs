//! A question in the middle of the screen: yes or no, or a line to type.

use ouroboros_core::text;
use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::{Constraint, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Clear;

use super::action::UserAction;
use super::pager::Pager;
use super::style::{ACCENT, PLAIN, panel};

pub(super) struct Dialog {
    question: String,
    pub(super) action: UserAction,
    /// What is before the cursor and after it. A confirmation has neither.
    typed: Option<(String, String)>,
    /// The first line that is shown of a question that is longer than the screen.
    top: usize,
}

/// Where a dialog stands after a key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Decision {
    Pending,
    Confirmed,
    Dismissed,
}

impl Dialog {
    pub(super) fn confirm(question: String, action: UserAction) -> Self {
        Self { question, action, typed: None, top: 0 }
    }

    pub(super) fn input(question: String, initial: &str, action: UserAction) -> Self {
        let typed = Some((text::printable(initial).into(), String::new()));
        Self { question, action, typed, top: 0 }
    }

    pub(super) fn text(&self) -> String {
        self.typed.iter().map(|(before, after)| before.clone() + after).collect()
    }

    pub(super) fn paste(&mut self, pasted: &str) {
        if let Some((before, _)) = &mut self.typed {
            *before += &text::printable(&pasted.replace("\r\n", "\n").replace('\r', "\n"));
        }
    }

    pub(super) fn press(&mut self, key: KeyEvent) -> Decision {
        let Some((before, after)) = &mut self.typed else {
            match key.code {
                KeyCode::Char('y') => return Decision::Confirmed,
                KeyCode::Down => self.top += 1,
                KeyCode::Up => self.top = self.top.saturating_sub(1),
                _ => return Decision::Dismissed,
            }
            return Decision::Pending;
        };
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Enter, _) => return Decision::Confirmed,
            (KeyCode::Esc, _) => return Decision::Dismissed,
            (KeyCode::Char('u'), true) => before.clear(),
            (KeyCode::Char(c), false) => before.push(c),
            (KeyCode::Backspace, _) => {
                before.pop();
            }
            (KeyCode::Delete, _) if !after.is_empty() => {
                after.remove(0);
            }
            (KeyCode::Left, _) => after.insert_str(0, &String::from_iter(before.pop())),
            (KeyCode::Right, _) if !after.is_empty() => before.push(after.remove(0)),
            (KeyCode::Home, _) => after.insert_str(0, &std::mem::take(before)),
            (KeyCode::End, _) => *before += &std::mem::take(after),
            _ => {}
        }
        Decision::Pending
    }

    pub(super) fn draw(&mut self, frame: &mut Frame<'_>, screen: Rect) {
        let mut question = Pager::default();
        question.add("", PLAIN, &self.question);
        let (title, keys) = match &self.typed {
            Some(_) => {
                question.add("", PLAIN, "").add("", PLAIN, "");
                ("Type", " Enter go ahead   Esc leave it ")
            }
            None => ("Confirm", " y yes   n no "),
        };
        let width = screen.width.min(72);
        let height = question.height(width, screen.height);
        let mut area = screen.centered(Constraint::Length(width), Constraint::Length(height));
        // The list that is being searched must stay in sight.
        if matches!(self.action, UserAction::Search) {
            area.y = screen.bottom() - area.height;
        }
        let block = panel(title).border_style(ACCENT).title_bottom(keys);
        let last_row = block.inner(area).rows().next_back();
        frame.render_widget(Clear, area);
        question.top = self.top;
        question.draw(frame, area, block);
        self.top = question.top;

        let Some(((before, after), row)) = self.typed.as_ref().zip(last_row) else { return };
        let [before, after] = [before, after].map(|part| part.replace(['\n', '\t'], "↵"));
        let mut shown = &before[before.ceil_char_boundary(before.len().saturating_sub(400))..];
        while Span::raw(shown).width() + 3 > row.width.into() && !shown.is_empty() {
            shown = &shown[shown.ceil_char_boundary(1)..];
        }
        let line = Line::from(vec![Span::styled("> ", ACCENT), shown.into()]);
        frame.set_cursor_position((row.x + u16::try_from(line.width()).unwrap_or(0), row.y));
        frame.render_widget(Clear, row);
        frame.render_widget(line + Span::raw(after), row);
    }
}
