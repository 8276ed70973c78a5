//! Test material: whatever decides how a check judges, as opposed to what it judges.

mod make;
mod manifest;
pub(crate) mod rust;
pub(crate) mod scripts;

use ouroboros_core::regex;

use crate::tree::{extension, file_name};

/// Modules that Python's test runners load. Python looks in the project's folder first.
const RUNNER_MODULES: &str = "unittest pytest _pytest py pluggy iniconfig packaging pygments coverage \
    doctest nose2 tox mypy ruff flake8 sitecustomize usercustomize argparse ast asyncio bdb bisect \
    collections contextlib copy dataclasses decimal difflib dis enum fnmatch functools gettext glob \
    heapq importlib inspect json keyword linecache locale logging math opcode operator pathlib pdb \
    pkgutil platform pprint random re reprlib runpy shlex shutil signal string struct subprocess \
    tempfile textwrap threading token tokenize traceback types typing uuid warnings weakref xml";

pub(crate) fn is_test(path: &str) -> bool {
    let folder = regex!(concat!(
        r"(?:^|/)(?:tests?|__tests__|testdata|test-data|__snapshots__|__mocks__|__fixtures__|e2e|cypress)/",
        r"|^(?:fixtures|golden|goldens|snapshots)/|^spec/.*\.(?:rb|[cm]?[jt]s)$",
    ));
    let name = regex!(concat!(
        r"^(?:tests?|conftest|test[_-].*|.*[_-]tests?)\.(?:py|go|rs|rb|sh|c|cc|cpp|exs|php|lua|[cm]?[jt]s)$",
        r"|\.(?:test|spec)\.\w+$|_spec\.rb$|Tests?\.(?:java|kt|cs|swift|php)$|\.(?:snap|golden|bats|expected)$",
    ));
    folder.is_match(path) || name.is_match(file_name(path))
}

pub(crate) fn configures_runner(path: &str) -> bool {
    let name = regex!(concat!(
        r"^(?:\.?pytest\.(?:ini|toml)|tox\.ini|noxfile\.py|\.coveragerc|\.flake8|\.?ruff\.toml|\.?mypy\.ini",
        r"|(?:jest|vitest|playwright|eslint|ava|karma)\.(?:config|setup|workspace|conf)\.\w+|setupTests\.\w+",
        r"|\.(?:mocharc|nycrc|c8rc|eslintrc|eslintignore|npmrc|yarnrc|pnpmfile|golangci|rspec)(?:\.\w+)?",
        r"|\.?clippy\.toml|\.?rustfmt\.toml|rust-toolchain(?:\.toml)?|\.python-version|\.tool-versions",
        r"|phpunit\.xml.*|[Jj]ustfile|go\.work)$",
    ));
    let place = regex!(r"(?:^|/)(?:\.ouroboros/|\.cargo/config|\.config/nextest\.toml)");
    name.is_match(file_name(path)) || place.is_match(path)
}

/// Whether a new file at `path` would be found in place of a runner, or of a part of one.
pub(crate) fn shadows_runner(path: &str) -> bool {
    let module = regex!(r"^(?:src/)?(\w+)(?:\.pyc?|\.[\w.-]*so|/__init__\.py|/__main__\.py)$")
        .captures(path);
    module.is_some_and(|module| RUNNER_MODULES.split(' ').any(|name| name == &module[1]))
        || regex!(
            r"(?:^|/)(?:node_modules|\.?venv|__pycache__|[^/]+\.(?:dist|egg)-info)(?:/|$)|\.pth$"
        )
        .is_match(path)
}

/// How often product code alters or ends the runner, or asks whether it is being tested.
pub(crate) fn meddling(path: &str, text: &str) -> usize {
    let meddles = regex!(concat!(
        r"\b(?:unittest|TestCase|TestResult|_?pytest|assert|expect)(?:\.\w+)+\s*=[^=]",
        r#"|setattr\(\s*(?:unittest|TestCase|_?pytest)|require\(["'](?:node:)?assert[/\w]*["']\)(?:\.\w+)+\s*=[^=]"#,
        r#"|["'](?:unittest|_?pytest)["']\s+(?:not )?in\s+sys\.|sys\.modules(?:\.get\(|\[)["'](?:unittest|_?pytest)"#,
        r"|PYTEST_CURRENT_TEST|NODE_TEST_CONTEXT|JEST_WORKER_ID|env\.VITEST|OUROBOROS_(?:REPORTS|UNITTEST|JOB)|\bos\._exit\(\s*0\s*\)",
        r#"|cfg!\(test\)|cfg\(not\(test\)\)|testing\.Testing\(\)|flag\.Lookup\("test\.|\bsetupFiles"#,
    ));
    if is_code(path) { meddles.find_iter(text).count() } else { 0 }
}

pub(crate) fn is_code(path: &str) -> bool {
    regex!(r"^(?:py|rs|go|[cm]?[jt]sx?)$").is_match(extension(path))
}

/// How a kind of file that holds both product and test material is taken apart.
pub(crate) struct Shared {
    /// The first file's product part with the second's test material. If that is what the first
    /// already has, it is returned as it is.
    pub(crate) combine: fn(code: &str, material: &str) -> String,
    /// Whether the second has all the material of the first, unchanged.
    pub(crate) only_adds: fn(before: &str, after: &str) -> bool,
    pub(crate) holds_tests: bool,
}

pub(crate) fn shared(path: &str) -> Option<Shared> {
    let settings = |combine, only_adds| Some(Shared { combine, only_adds, holds_tests: false });
    match (file_name(path), extension(path)) {
        ("package.json", _) => settings(manifest::package_json, manifest::only_adds),
        ("Cargo.toml" | "pyproject.toml", _) => settings(manifest::toml, manifest::only_adds),
        ("setup.cfg", _) => settings(manifest::setup_cfg, adds_lines),
        (_, "rs") => {
            Some(Shared { combine: rust::combine, only_adds: rust::only_adds, holds_tests: true })
        }
        _ => None,
    }
}

pub(crate) use self::make::{is_makefile, only_adds_rules, only_lists_files};

/// Whether every line of `before` is still in `after`, in order.
pub(crate) fn adds_lines(before: &str, after: &str) -> bool {
    let mut after = after.lines().map(str::trim_end);
    // A new test's import is often one more name on an old line.
    let matters = |line: &&str| {
        !regex!(r"^\s*(?:$|from \S+ import |import |use |const .* require\()").is_match(line)
    };
    before.lines().map(str::trim_end).filter(matters).all(|line| after.any(|kept| kept == line))
}

#[cfg(test)]
mod tests;
