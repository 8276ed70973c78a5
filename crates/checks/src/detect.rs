//! Finds out how a project checks itself. A tool is used only if the project has asked for it.

use ouroboros_core::mechanical::CheckKind::{self, Build, Coverage, Lint, Static, Test};
use ouroboros_core::mechanical::{Project, ProjectCheck};
use ouroboros_core::regex;
use ouroboros_workspace::TreeFiles;

use crate::tree::{extension, file_name};
use crate::{Result, overrides};

type Commands = Vec<(CheckKind, String)>;
type Detector = fn(&TreeFiles<'_>) -> Result<Option<Commands>>;

const LANGUAGES: [(&str, Detector); 4] =
    [("Rust", rust), ("Go", go), ("JavaScript", javascript), ("Python", python)];

/// The checks of `tree`. Those that `base` has stay as they were, and only `base` can override:
/// work may bring new checks, but not replace the ones it is judged by.
pub fn detect(base: &TreeFiles<'_>, tree: &TreeFiles<'_>) -> Result<Project> {
    let mut found: Vec<(&str, CheckKind, String)> = Vec::new();
    let mut languages = Vec::new();
    for tree in [base, tree] {
        let mut here = Vec::new();
        for (language, detector) in LANGUAGES.into_iter().chain([("Make", make as Detector)]) {
            let Some(commands) = detector(tree)? else { continue };
            if !languages.iter().any(|known| known == language) {
                languages.push(language.to_owned());
            }
            // A Makefile mostly wraps what is already found.
            let wraps =
                |kind| language == "Make" && here.iter().chain(&found).any(|(_, k, _)| *k == kind);
            let known = |kind| found.iter().any(|(l, k, _)| (*l, *k) == (language, kind));
            let new: Vec<_> =
                commands.into_iter().filter(|(k, _)| !wraps(*k) && !known(*k)).collect();
            here.extend(new.into_iter().map(|(kind, command)| (language, kind, command)));
        }
        found.extend(here);
    }
    let checks =
        found.into_iter().map(|(_, kind, command)| ProjectCheck { kind, command, detected: true });
    let mut project = Project {
        languages,
        checks: checks.collect(),
        timeout_seconds: 300,
        coverage_threshold: 0.7,
    };
    overrides::apply(base, &mut project)?;
    project.checks.sort_by_key(|check| check.kind);
    Ok(project)
}

fn those<const N: usize>(commands: [(bool, CheckKind, &str); N]) -> Commands {
    commands
        .into_iter()
        .filter(|(wanted, ..)| *wanted)
        .map(|(_, kind, c)| (kind, c.into()))
        .collect()
}

fn rust(tree: &TreeFiles<'_>) -> Result<Option<Commands>> {
    let manifest = tree.text("Cargo.toml")?;
    let clippy =
        tree.has_any(&["clippy.toml", ".clippy.toml"]) || manifest.contains("lints.clippy");
    Ok(tree.has("Cargo.toml").then(|| {
        those([
            (tree.has_any(&["rustfmt.toml", ".rustfmt.toml"]), Lint, "cargo fmt --all --check"),
            (true, Build, "cargo build --workspace"),
            (true, Test, "cargo test --workspace --no-fail-fast"),
            (clippy, Static, "cargo clippy --workspace --all-targets --message-format short"),
        ])
    }))
}

#[expect(clippy::unnecessary_wraps, reason = "every detector has one signature")]
fn go(tree: &TreeFiles<'_>) -> Result<Option<Commands>> {
    let linted = tree.paths().any(|path| path.starts_with(".golangci."));
    Ok(tree.has("go.mod").then(|| {
        those([
            (linted, Lint, "golangci-lint run"),
            (true, Build, "go build ./..."),
            (true, Test, "go test ./..."),
            (true, Static, "go vet ./..."),
        ])
    }))
}

pub(crate) fn package_manager(tree: &TreeFiles<'_>) -> &'static str {
    let locks = [
        ("pnpm-lock.yaml", "pnpm"),
        ("yarn.lock", "yarn"),
        ("bun.lock", "bun"),
        ("bun.lockb", "bun"),
    ];
    locks.into_iter().find(|(lock, _)| tree.has(lock)).map_or("npm", |(_, manager)| manager)
}

fn javascript(tree: &TreeFiles<'_>) -> Result<Option<Commands>> {
    if !tree.has("package.json") {
        return Ok(None);
    }
    let manifest = crate::tree::manifest(tree, "package.json")?;
    let mut commands = Commands::new();
    for (kind, names) in [
        (Lint, &["lint"][..]),
        (Build, &["build"]),
        (Test, &["test"]),
        (Static, &["typecheck", "type-check", "check-types"]),
        (Coverage, &["coverage", "test:coverage"]),
    ] {
        let script =
            names.iter().find_map(|name| Some((name, manifest["scripts"][name].as_str()?)));
        let Some((name, script)) = script.filter(|(_, s)| !s.contains("no test specified")) else {
            continue;
        };
        // As text, these two name only the tests that fail.
        let report = match regex!(r"(?:^|\s)(jest|vitest)(?:\s[^&|;]*)?$").captures(script) {
            Some(runner) if kind == Test && &runner[1] == "jest" => {
                r#" --json --outputFile="$OUROBOROS_REPORTS/jest.json""#
            }
            Some(_) if kind == Test => {
                r#" --reporter=default --reporter=junit --outputFile.junit="$OUROBOROS_REPORTS/junit.xml""#
            }
            _ => "",
        };
        let manager = package_manager(tree);
        let separator = if manager == "npm" && !report.is_empty() { " --" } else { "" };
        commands.push((kind, format!("{manager} run {name}{separator}{report}")));
    }
    if tree.has("tsconfig.json") && !commands.iter().any(|(kind, _)| matches!(kind, Static | Build))
    {
        commands.push((Static, "tsc --noEmit".into()));
    }
    Ok(Some(commands))
}

fn python(tree: &TreeFiles<'_>) -> Result<Option<Commands>> {
    let is_test = |path: &&str| regex!(r"^(?:test.*|.*_test)\.py$").is_match(file_name(path));
    let tests: Vec<_> = tree.paths().filter(is_test).collect();
    let at_top =
        |path: &str| extension(path) == "py" && !path.trim_start_matches("src/").contains('/');
    if tests.is_empty() && !tree.has("pyproject.toml") && !tree.paths().any(at_top) {
        return Ok(None);
    }
    let files =
        ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"];
    let settings = files
        .iter()
        .map(|file| tree.text(file))
        .collect::<std::result::Result<Vec<_>, _>>()?
        .join("\n");
    let section =
        |tool: &str| ["[tool.", "["].iter().any(|open| settings.contains(&format!("{open}{tool}")));

    let mut pytest = settings.contains("pytest") || tree.has_any(&["pytest.ini", "conftest.py"]);
    for test in tests.iter().take(20) {
        pytest = pytest
            || regex!(r"(?m)^(?:(?:async )?def test|import pytest|class Test\w*:)")
                .is_match(&tree.text(test)?);
    }
    let folder = ["tests", "test"].into_iter().find(|folder| {
        tests.iter().all(|test| test.starts_with(&format!("{folder}/")))
            && !tree.has(&format!("{folder}/__init__.py"))
    });
    let runner = match folder {
        _ if pytest => "pytest".to_owned(),
        Some(folder) => format!("unittest discover -s {folder}"),
        None => "unittest discover".to_owned(),
    };
    let coverage = format!(
        r#"python3 -m coverage run -m {runner}; python3 -m coverage lcov --fail-under=0 -o "$OUROBOROS_REPORTS/lcov.info""#
    );
    let has_tests = !tests.is_empty();
    Ok(Some(those([
        (
            section("ruff") || tree.has_any(&["ruff.toml", ".ruff.toml"]),
            Lint,
            "ruff check --output-format concise .",
        ),
        (section("flake8") || tree.has(".flake8"), Lint, "flake8"),
        (has_tests, Test, &format!("python3 -m {runner}")),
        (section("mypy") || tree.has_any(&["mypy.ini", ".mypy.ini"]), Static, "mypy ."),
        (has_tests && (section("coverage") || tree.has(".coveragerc")), Coverage, &coverage),
    ])))
}

fn make(tree: &TreeFiles<'_>) -> Result<Option<Commands>> {
    let Some(name) =
        ["GNUmakefile", "makefile", "Makefile"].into_iter().find(|name| tree.has(name))
    else {
        return Ok(None);
    };
    let text = tree.text(name)?;
    let rules = regex!(r"(?m)^([\w-]+)\s*:(?:[^=]|$)").captures_iter(&text);
    let targets: Vec<_> = rules.map(|rule| rule.extract::<1>().1[0]).collect();
    let kinds = [
        (Lint, &["lint"][..]),
        (Build, &["build", "all"]),
        (Test, &["test", "check"]),
        (Static, &["typecheck"]),
        (Coverage, &["coverage"]),
    ];
    let command = |(kind, names): (CheckKind, &[&str])| {
        names.iter().find(|name| targets.contains(name)).map(|name| (kind, format!("make {name}")))
    };
    Ok(Some(kinds.into_iter().filter_map(command).collect()))
}
