//! What the user says, at a terminal or through a pipe.

use std::io::{BufRead, IsTerminal, Read};

use anyhow::Result;
use inquire::{Confirm, InquireError, Text};
use ouroboros_core::document::{Node, Problem, Value};
use ouroboros_core::text;

use crate::page::{DIM, PLAIN, Page};

const LONGEST_LINE: u64 = 1 << 20;

/// Ctrl-C at a prompt, where the terminal sends no signal.
#[derive(Debug, thiserror::Error)]
#[error("stopped at your request")]
pub(crate) struct Quit;

/// Where the answers to our questions come from.
pub(crate) enum Listener {
    Terminal,
    Pipe,
    Script(std::vec::IntoIter<String>),
}

impl Listener {
    pub(crate) fn stdin() -> Self {
        let is_interactive = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
        if is_interactive { Self::Terminal } else { Self::Pipe }
    }

    /// Answers from a file. That is a YAML or JSON list, or else has one answer on each line, and
    /// there a backslash at the end continues a line.
    pub(crate) fn script(file: &str, is_list: bool) -> Result<Self, Problem> {
        let answers: Vec<String> = if is_list {
            listed_answers(file)?
        } else {
            // No text holds a NUL, so that can stand for a continued line while the rest is split.
            let joined = file.replace("\\\n", "\0");
            let lines = joined.lines().filter(|line| !line.trim().is_empty());
            lines.map(|line| line.replace('\0', "\n")).collect()
        };
        Ok(Self::Script(answers.into_iter()))
    }

    pub(crate) fn is_terminal(&self) -> bool {
        matches!(self, Self::Terminal)
    }

    /// The next answer, or nothing at the end of input. The arrow keys choose among `suggestions`.
    pub(crate) async fn next_answer(&mut self, suggestions: Vec<String>) -> Result<Option<String>> {
        let answer = match self {
            Self::Terminal => return typed(String::new(), suggestions).await.map(Some),
            Self::Pipe => read_piped_line().await?,
            Self::Script(answers) => answers.next(),
        };
        if let Some(answer) = answer.as_ref().filter(|answer| !answer.trim().is_empty()) {
            Page::default().span(DIM, "> ").styled(PLAIN, text::headline(answer, 200)).tell();
        }
        Ok(answer.map(|answer| answer.trim().into()))
    }
}

/// The list may be the whole document, or stand under the key `answers`.
fn listed_answers(file: &str) -> Result<Vec<String>, Problem> {
    let root = Node::parse(file)?;
    let list = root.get("answers").unwrap_or(&root);
    let Value::List(items) = &list.value else {
        return Err(Problem::at(list.line, "this is not a list", "Begin each answer with `- `."));
    };
    items.iter().map(|item| item.text("an answer").map(String::from)).collect()
}

/// A line that the user can edit, starting from `initial`. A backslash at its end continues it.
pub(crate) async fn typed(initial: String, suggestions: Vec<String>) -> Result<String> {
    prompt(move || {
        let suggest = move |typed: &str| {
            Ok(suggestions.iter().filter(|line| line.starts_with(typed)).cloned().collect())
        };
        let first = Text::new("").with_initial_value(&initial).with_autocomplete(suggest);
        let mut answer = first
            .with_page_size(9)
            .with_help_message("Type an answer, or choose with ↓")
            .prompt()?;
        while answer.ends_with('\\') {
            answer.pop();
            answer = format!("{answer}\n{}", Text::new("").prompt()?);
        }
        Ok(answer.trim().into())
    })
    .await
}

pub(crate) async fn agrees(question: String) -> Result<bool> {
    prompt(move || Confirm::new(&question).with_default(false).prompt()).await
}

async fn prompt<T: Send + 'static>(
    ask: impl FnOnce() -> Result<T, InquireError> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(ask).await?.map_err(|error| match error {
        InquireError::OperationCanceled | InquireError::OperationInterrupted => Quit.into(),
        error => error.into(),
    })
}

/// One line of standard input, or more if they end in a backslash.
async fn read_piped_line() -> Result<Option<String>> {
    let read = tokio::task::spawn_blocking(|| {
        let mut bytes = Vec::new();
        let mut input = std::io::stdin().lock().take(LONGEST_LINE);
        while input.read_until(b'\n', &mut bytes)? > 0 && bytes.trim_ascii_end().ends_with(b"\\") {
            bytes.remove(bytes.trim_ascii_end().len() - 1);
        }
        std::io::Result::Ok(bytes)
    });
    let bytes = read.await??;
    let answer = text::decode(&bytes)
        .map_err(|problem| Problem { line: None, ..problem }.in_file("the answers"))?;
    Ok(Some(answer).filter(|_| !bytes.is_empty()))
}
