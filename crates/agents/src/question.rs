//! A question to a model, the tools that it may answer with, and the bounds on their use.

use std::sync::{Mutex, PoisonError};

use ouroboros_core::text;
use ouroboros_core::usage::Usage;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::Notify;

use crate::AgentReply;

/// How much of what a model has read is kept for the call that asks for its answer so far.
const KEPT_NOTES: usize = 48_000;
const LONGEST_NOTE: usize = 8_000;
/// The keys under which hosts put what a model says, what it gives a tool and what it gets back.
const NOTED_KEYS: [&str; 6] = ["text", "content", "output", "aggregated_output", "command", "new"];

pub struct ModelQuestion<'a> {
    pub role: &'a str,
    /// The same for every call of a role, so that providers can cache it.
    pub instructions: &'a str,
    pub input: &'a str,
    pub schema: &'a Value,
    /// This must come from [`Agent::tools_for`](crate::Agent::tools_for).
    pub tools: Tools,
    /// How often it may use a tool.
    pub most_turns: usize,
}

/// What a model may do in the checkout that it stands in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tools {
    None,
    /// Read and search.
    Read,
    /// Read, search, write and run, as a worker does.
    All,
}

pub enum ModelAnswer {
    Given(AgentReply),
    /// It failed before it had spent anything, as a model or a host's version does that knows
    /// nothing of the tools which it was offered.
    ToolsRefused {
        why: String,
    },
    /// It met one of our bounds, or one of its own, while it was still using its tools.
    CutShort {
        why: String,
        usage: Usage,
        /// The latest of what it has read and tried. A host keeps no session to go on with.
        notes: String,
    },
}

/// Follows one question while its model uses tools. Hosts have no common way to bound their turns,
/// so the turns are counted here.
pub(crate) struct ToolUse {
    most_turns: usize,
    most_tokens: Option<u64>,
    state: Mutex<ToolUseState>,
    out_of_bounds: Notify,
}

#[derive(Default)]
struct ToolUseState {
    turns: usize,
    notes: String,
    has_had_event: bool,
}

impl ToolUse {
    pub(crate) fn new(most_turns: usize, most_tokens: Option<u64>) -> Self {
        Self { most_turns, most_tokens, state: Mutex::default(), out_of_bounds: Notify::new() }
    }

    pub(crate) fn count_turn(&self, activity: &str) {
        self.note(&format!("> {activity}"));
        let mut state = self.state();
        state.turns += 1;
        if state.turns > self.most_turns {
            self.out_of_bounds.notify_one();
        }
    }

    /// A count that comes with the reply must not cost that reply, so tokens are looked at only
    /// when the model wants another turn.
    pub(crate) fn check_tokens(&self, spent: Usage) {
        if self.most_tokens.is_some_and(|most| spent.tokens() >= most) {
            self.out_of_bounds.notify_one();
        }
    }

    /// Keeps the text in one of an agent's events.
    pub(crate) fn note_event(&self, event: &Value) {
        self.state().has_had_event = true;
        let mut pending = vec![event];
        while let Some(value) = pending.pop() {
            pending.extend(value.as_array().into_iter().flatten().rev());
            for (key, field) in value.as_object().into_iter().flatten().rev() {
                match field.as_str() {
                    Some(text) if NOTED_KEYS.contains(&key.as_str()) => self.note(text),
                    _ => pending.push(field),
                }
            }
        }
    }

    /// Returns once a bound has been met, with the reason.
    pub(crate) async fn out_of_bounds(&self) -> String {
        self.out_of_bounds.notified().await;
        if self.state().turns > self.most_turns {
            format!("it was stopped after {}", text::counted(self.most_turns, "turn"))
        } else {
            "it was stopped at its token limit".into()
        }
    }

    /// A host that does not take its command line ends before it reports anything.
    pub(crate) fn has_had_event(&self) -> bool {
        self.state().has_had_event
    }

    /// What it has read and tried, unless it has used no tool.
    pub(crate) fn notes(&self) -> Option<String> {
        let state = self.state();
        (state.turns > 0).then(|| state.notes.clone())
    }

    fn note(&self, text: &str) {
        let note = text::clip(text.trim(), LONGEST_NOTE);
        let notes = &mut self.state().notes;
        // Many hosts repeat a result in a second form.
        if !notes.contains(&*note) {
            notes.extend([&note, "\n"]);
            notes.drain(..notes.ceil_char_boundary(notes.len().saturating_sub(KEPT_NOTES)));
        }
    }

    fn state(&self) -> std::sync::MutexGuard<'_, ToolUseState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
