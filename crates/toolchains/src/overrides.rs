//! `.ouroboros/mechanical.toml`, in which a project says for itself how it is checked.

use std::ops::Range;

use ouroboros_core::document::{Problem, pasted};
use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::project::{Project, ProjectCheck};
use ouroboros_core::text;
use toml_edit::{Document, DocumentMut, Item, Key, value};

use crate::Error;
use crate::files::ProjectFiles;

pub const OVERRIDES: &str = ".ouroboros/mechanical.toml";
const KEYS: [&str; 7] =
    ["lint", "build", "test", "static", "coverage", "timeout", "coverage_threshold"];
const MOST_BYTES: usize = 1_000_000;

/// Changes `project` as the overrides file of `tree` says, if it has one.
pub(crate) fn apply(tree: &dyn ProjectFiles, project: &mut Project) -> Result<(), Error> {
    let bytes = tree.bytes(OVERRIDES)?;
    let source = if bytes.len() > MOST_BYTES {
        Err(Problem::new("it is larger than 1,000,000 bytes", "Put long commands in a script."))
    } else {
        text::decode(&bytes)
    };
    let applied = source.and_then(|source| apply_source(&source, project));
    Ok(applied.map_err(|problem| problem.in_file(OVERRIDES))?)
}

/// A project's checks in the form of the overrides file.
pub fn to_toml(project: &Project) -> String {
    let mut document = DocumentMut::new();
    for kind in CheckKind::ALL {
        let checks = project.checks.iter().filter(|check| check.kind == kind);
        let commands: Vec<_> = checks.map(|check| check.command.as_str()).collect();
        if !commands.is_empty() {
            document[kind.name()] = value(commands.join(" && "));
        }
    }
    document.to_string()
}

fn apply_source(source: &str, project: &mut Project) -> Result<(), Problem> {
    let document = Document::parse(source).map_err(|error| {
        let cause = format!("not valid TOML: {}", error.message().trim());
        let hint = pasted(source).unwrap_or("Write each check like `test = \"make test\"`.");
        Problem::at(line_number(source, error.span()), cause, hint)
    })?;

    for (key, item) in document.iter() {
        let line = line_number(source, document.key(key).and_then(Key::span));
        apply_key(key, item, line, project)?;
    }
    Ok(())
}

/// An unknown key is passed over, unless it looks like a mistake that would lose a check.
fn apply_key(key: &str, item: &Item, line: usize, project: &mut Project) -> Result<(), Problem> {
    let must_be =
        |what: &str| Problem::at(line, format!("`{key}` must be {what}"), "Correct the value.");

    if let Some(kind) = CheckKind::ALL.into_iter().find(|kind| kind.name() == key) {
        let command = item.as_str().ok_or_else(|| must_be("a command in quotes"))?.trim();
        project.checks.retain(|check| check.kind != kind);
        if !command.is_empty() {
            project.checks.push(ProjectCheck::named(kind, command));
        }
    } else if key == "timeout" {
        project.timeout_seconds = seconds(item).ok_or_else(|| must_be("a number of seconds"))?;
    } else if key == "coverage_threshold" {
        project.coverage_threshold =
            fraction(item).ok_or_else(|| must_be("a number from 0 to 1"))?;
    } else if let Some(meant) = text::nearest(key, KEYS) {
        let cause = format!("`{key}` is not a key of this file");
        return Err(Problem::at(line, cause, format!("Did you mean `{meant}`?")));
    } else if KEYS.iter().any(|known| item.get(known).is_some()) {
        let cause = format!("the checks under `[{key}]` would be ignored");
        return Err(Problem::at(line, cause, "Write them with no section above them."));
    }
    Ok(())
}

fn line_number(source: &str, span: Option<Range<usize>>) -> usize {
    let start = span.map_or(0, |span| span.start);
    source.bytes().take(start).filter(|byte| *byte == b'\n').count() + 1
}

fn seconds(item: &Item) -> Option<u64> {
    u64::try_from(item.as_integer()?).ok().filter(|seconds| *seconds > 0)
}

fn fraction(item: &Item) -> Option<f64> {
    let number = match item.as_integer() {
        Some(whole) => f64::from(u8::try_from(whole).ok()?),
        None => item.as_float()?,
    };
    (0.0..=1.0).contains(&number).then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn project() -> Project {
        let check = |kind| ProjectCheck::named(kind, "found");
        let checks = vec![check(CheckKind::Lint), check(CheckKind::Build), check(CheckKind::Test)];
        Project { checks, ..Project::default() }
    }

    #[test]
    fn a_key_replaces_its_check_and_an_empty_one_removes_it() {
        let mut project = project();
        apply_source("lint = ''\ntest = 'mine'\ncoverage_threshold = 1", &mut project).unwrap();
        assert_eq!(to_toml(&project), "build = \"found\"\ntest = \"mine\"\n");
        assert!(project.coverage_threshold > 0.99);
    }

    #[test]
    fn faults_name_their_line() {
        for (source, words) in [
            ("\ntests = 'x'", "Did you mean `test`"),
            ("\ntest = make", "not valid TOML"),
            ("\ntest =\u{a0}'x'", "no-break spaces"),
            ("\ncoverage_threshold = 70", "from 0 to 1"),
            ("\n[mechanical]\ntest = 'x'", "no section"),
        ] {
            let problem = apply_source(source, &mut project()).unwrap_err();
            assert!(problem.to_string().contains(words), "{problem}");
            assert_eq!(problem.line, Some(2), "{source}");
        }
    }
}
