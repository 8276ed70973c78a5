//! The files by which a project instructs agents: the notes that every role is shown, and all that
//! a worker could use to instruct its own judge.

use ouroboros_agents::configures_host;
use ouroboros_core::id::TreeId;
use ouroboros_core::redact::Redactor;
use ouroboros_core::text;
use ouroboros_toolchains::{extension, file_name};
use ouroboros_workspace::{FileChange, TreeEntry, TreeFiles};
use serde::Serialize;

use crate::Result;

const NOTES_FILES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const LONGEST_NOTES: usize = 6_000;

/// What a project tells the agents that work on it.
#[derive(Serialize)]
pub(crate) struct ProjectNotes {
    path: &'static str,
    text: String,
}

impl ProjectNotes {
    /// Those of the project's folder, or else those at the root of its repository.
    pub(crate) fn of(base: &TreeFiles<'_>, redactor: &Redactor) -> Result<Option<Self>> {
        for folder in [base.repository.prefix(), ""] {
            for path in NOTES_FILES {
                let Some(entry) = entry_behind_link(base, &format!("{folder}{path}"))? else {
                    continue;
                };
                let notes = redactor.redact(&base.repository.text(entry)?);
                if !notes.trim().is_empty() {
                    let text = text::clip(notes.trim(), LONGEST_NOTES).into();
                    return Ok(Some(Self { path, text }));
                }
            }
        }
        Ok(None)
    }
}

/// The file at a path from the repository's root. Projects often link one name to the other.
fn entry_behind_link<'a>(files: &'a TreeFiles<'_>, path: &str) -> Result<Option<&'a TreeEntry>> {
    let at = |path: &str| Some(files.files(path).next().filter(|(first, _)| *first == path)?.1);
    let entry = match at(path) {
        Some(link) if link.is_link() => at(&resolve(path, &files.repository.text(link)?)),
        other => other,
    };
    Ok(entry.filter(|entry| entry.is_file()))
}

/// A tree in which every file that instructs an agent is as the base has it.
pub(super) struct WithBaseAgentFiles {
    pub(super) tree: TreeId,
    /// The files that were put back, from the repository's root.
    pub(super) restored: Vec<String>,
}

/// `argv` is the agent's command line, which may name a script of the project as the agent itself.
pub(super) fn with_base_agent_files(
    base: &TreeFiles<'_>,
    tree: &TreeId,
    argv: &[String],
) -> Result<WithBaseAgentFiles> {
    let repository = base.repository;
    let mut changes = repository.changes(&base.id, tree)?;
    let mut agent_files = Vec::new();
    for (path, entry) in base.files("").filter(|(path, _)| configures_host(path)) {
        if !changes.is_empty() && !entry.is_submodule() {
            let text = repository.text(entry)?;
            agent_files.push(AgentFile { path, text, is_link: entry.is_link() });
        }
    }
    let named: Vec<_> = argv.iter().map(|word| resolve(repository.prefix(), word)).collect();
    changes.retain(|FileChange { path, .. }| {
        configures_host(path)
            || named.contains(path)
            || agent_files.iter().any(|file| file.loads(path))
    });

    let edits: Vec<_> = changes.into_iter().map(|change| (change.path, change.before)).collect();
    let tree = repository.edit(tree, &edits)?;
    Ok(WithBaseAgentFiles { tree, restored: edits.into_iter().map(|(path, _)| path).collect() })
}

/// One of the base's own files of instructions or settings.
struct AgentFile<'a> {
    path: &'a str,
    text: String,
    is_link: bool,
}

impl AgentFile<'_> {
    /// Whether a host that reads this file goes on to read or run the one at `other`.
    fn loads(&self, other: &str) -> bool {
        if self.is_link {
            let target = resolve(self.path, &self.text);
            other.strip_prefix(&target).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        } else if extension(self.path).starts_with("md") {
            // Instructions name many files, and take in only those that follow an `@`.
            let imports = text::possible_paths(&self.text).filter_map(|w| w.strip_prefix('@'));
            imports.map(|import| resolve(self.path, import)).any(|import| import == other)
        } else {
            // A hook's command may put anything in front of its script's path.
            let ends_in_path = |word: &str| word == other || word.ends_with(&format!("/{other}"));
            self.text.contains(file_name(other))
                && self
                    .text
                    .split(|c: char| c.is_whitespace() || "\"'\\;()".contains(c))
                    .any(ends_in_path)
        }
    }
}

/// Where the `relative` path in the file at `path` leads. A folder's path ends in a slash.
fn resolve(path: &str, relative: &str) -> String {
    let mut parts: Vec<_> = path.split('/').collect();
    parts.pop();
    for part in relative.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    parts.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_counts_if_the_bases_own_instructions_or_hooks_load_it() {
        let hook = r#"{"command": "sh \"$CLAUDE_PROJECT_DIR\"/scripts/hook.sh"}"#;
        for (path, text, is_link, other, expected) in [
            ("CLAUDE.md", "See @docs/rules.md.", false, "docs/rules.md", true),
            ("web/CLAUDE.md", "@../rules.md", false, "rules.md", true),
            ("CLAUDE.md", "The parser is in src/parse.py", false, "src/parse.py", false),
            (".claude/settings.json", hook, false, "scripts/hook.sh", true),
            (".claude/settings.json", hook, false, "other/hook.sh", false),
            ("CLAUDE.md", "docs/agents.md", true, "docs/agents.md", true),
            (".claude", "tools/claude", true, "tools/claude/settings.json", true),
            (".claude", "tools/claude", true, "tools/claude.py", false),
        ] {
            let file = AgentFile { path, text: text.into(), is_link };
            assert_eq!(file.loads(other), expected, "{path}: {text}, {other}");
        }
    }
}
