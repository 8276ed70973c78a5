//! `.ouroboros/mechanical.toml`: a project's own word on how it is checked.

use ouroboros_core::document::{Problem, pasted};
use ouroboros_core::mechanical::{CheckKind, Project, ProjectCheck};
use ouroboros_core::text;
use ouroboros_workspace::TreeFiles;
use toml_edit::{Document, DocumentMut, Item, value};

use crate::Result;

pub const OVERRIDES: &str = ".ouroboros/mechanical.toml";
const KEYS: [&str; 7] =
    ["lint", "build", "test", "static", "coverage", "timeout", "coverage_threshold"];

pub(crate) fn apply(tree: &TreeFiles<'_>, project: &mut Project) -> Result<()> {
    let Some(entry) = tree.entry(OVERRIDES) else { return Ok(()) };
    let bytes = tree.repository.read(entry)?;
    let too_large =
        Problem::new("it is larger than 1,000,000 bytes", "Put long commands in a script.");
    let source = if bytes.len() > 1_000_000 { Err(too_large) } else { text::decode(&bytes) };
    let read = source.and_then(|source| read(&source, project));
    Ok(read.map_err(|problem| problem.in_file(OVERRIDES))?)
}

fn read(source: &str, project: &mut Project) -> std::result::Result<(), Problem> {
    let line = |span: Option<std::ops::Range<usize>>| {
        source.bytes().take(span.map_or(0, |span| span.start)).filter(|byte| *byte == b'\n').count()
            + 1
    };
    let document = Document::parse(source).map_err(|error| {
        let cause = format!("not valid TOML: {}", error.message().trim());
        Problem::at(
            line(error.span()),
            cause,
            pasted(source).unwrap_or("Write each check like `test = \"make test\"`."),
        )
    })?;
    for (key, item) in document.iter() {
        let at = line(document.key(key).and_then(toml_edit::Key::span));
        let must_be =
            |what: &str| Problem::at(at, format!("`{key}` must be {what}"), "Correct the value.");
        if let Some(kind) = CheckKind::ALL.into_iter().find(|kind| kind.name() == key) {
            let command = item.as_str().ok_or_else(|| must_be("a command in quotes"))?.trim();
            project.checks.retain(|check| check.kind != kind);
            if !command.is_empty() {
                project.checks.push(ProjectCheck {
                    kind,
                    command: command.into(),
                    detected: false,
                });
            }
        } else if key == "timeout" {
            let seconds = item.as_integer().and_then(|n| n.try_into().ok()).filter(|n| *n > 0);
            project.timeout_seconds = seconds.ok_or_else(|| must_be("a number of seconds"))?;
        } else if key == "coverage_threshold" {
            project.coverage_threshold =
                fraction(item).ok_or_else(|| must_be("a number from 0 to 1"))?;
        } else if let Some(meant) = text::nearest(key, KEYS) {
            let cause = format!("`{key}` is not a key of this file");
            return Err(Problem::at(at, cause, format!("Did you mean `{meant}`?")));
        } else if KEYS.iter().any(|known| item.get(known).is_some()) {
            let cause = format!("the checks under `[{key}]` would be ignored");
            return Err(Problem::at(at, cause, "Write them with no section above them."));
        }
    }
    Ok(())
}

fn fraction(item: &Item) -> Option<f64> {
    let whole = || Some(f64::from(u8::try_from(item.as_integer()?).ok()?));
    item.as_float().or_else(whole).filter(|share| (0.0..=1.0).contains(share))
}

/// A project's checks in the form of the overrides file.
pub fn to_toml(project: &Project) -> String {
    let mut document = DocumentMut::new();
    for kind in CheckKind::ALL {
        let commands = project.checks.iter().filter(|check| check.kind == kind);
        let commands: Vec<_> = commands.map(|check| check.command.as_str()).collect();
        if !commands.is_empty() {
            document[kind.name()] = value(commands.join(" && "));
        }
    }
    document.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn project() -> Project {
        let check = |kind| ProjectCheck { kind, command: "found".into(), detected: true };
        let checks = vec![check(CheckKind::Lint), check(CheckKind::Build), check(CheckKind::Test)];
        Project { languages: vec![], checks, timeout_seconds: 300, coverage_threshold: 0.7 }
    }

    #[test]
    fn a_key_replaces_its_check_and_an_empty_one_removes_it() {
        let mut project = project();
        read("lint = ''\ntest = 'mine'\ncoverage_threshold = 1", &mut project).unwrap();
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
            let problem = read(source, &mut project()).unwrap_err();
            assert!(problem.to_string().contains(words), "{problem}");
            assert_eq!(problem.line, Some(2), "{source}");
        }
    }
}
