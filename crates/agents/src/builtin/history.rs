//! The conversation of the built-in worker, kept within its budget.
//!
//! No turn is ever edited: providers sign a model's reasoning together with all that came before
//! it. Past the budget a new conversation begins instead, whose prompt tells of the old one.

use ouroboros_core::text;

use crate::api::ToolTurn;

const CONTEXT_BYTES: usize = 120_000;
/// The newest results are retold in full up to this. Half the budget is freed at a time, because
/// each new conversation costs the provider's cache.
const RETOLD_BYTES: usize = CONTEXT_BYTES / 2;
const LONGEST_RETOLD_CALL: usize = 300;
const RETELLING_HEADING: &str = include_str!("retelling.md");

pub(super) struct History<'a> {
    task: &'a str,
    /// Each tool call of the earlier conversations, with its result.
    earlier: Vec<(String, String)>,
    /// The task, with what is told of the earlier conversations.
    pub(super) prompt: String,
    pub(super) turns: Vec<ToolTurn>,
}

impl<'a> History<'a> {
    pub(super) fn new(task: &'a str) -> Self {
        Self { task, earlier: Vec::new(), prompt: task.into(), turns: Vec::new() }
    }

    pub(super) fn add(&mut self, turn: ToolTurn) {
        self.turns.push(turn);
        let calls = self.turns.iter().flat_map(ToolTurn::calls_with_results);
        let in_turns: usize =
            calls.map(|(call, result)| call.arguments.to_string().len() + result.len()).sum();
        if in_turns + self.prompt.len() - self.task.len() > CONTEXT_BYTES {
            self.begin_anew("");
        }
    }

    /// `remark` is the last thing that the model reads.
    pub(super) fn begin_anew(&mut self, remark: &str) {
        for turn in self.turns.drain(..) {
            for (call, result) in turn.calls_with_results() {
                let arguments = call.arguments.to_string();
                let call = format!("{} {}", call.name, text::clip(&arguments, LONGEST_RETOLD_CALL));
                self.earlier.push((call, result.clone()));
            }
        }
        let mut size = 0;
        for (call, result) in self.earlier.iter_mut().rev() {
            size += call.len() + result.len();
            if size > RETOLD_BYTES {
                *result = "[Old output removed. Look again if you need it.]".into();
            }
        }

        let mut parts = vec![self.task.to_owned()];
        parts.extend(self.earlier.first().map(|_| RETELLING_HEADING.to_owned()));
        parts.extend(self.earlier.iter().map(|(call, result)| format!("> {call}\n{result}")));
        parts.push(remark.into());
        self.prompt = parts.join("\n\n");
    }
}
