//! What can be told about a file from its path, and about a command from its words.

use std::sync::LazyLock;

use ouroboros_core::regex;
use regex::{Regex, RegexSet};

use crate::ALL;
use crate::files::{extension, file_name};
use crate::toolchain::Toolchain;

/// How one ecosystem names its files and commands.
///
/// A *path pattern* is a regular expression for the last parts of a path. So `tox\.ini` matches
/// `a/tox.ini` but not `detox.ini`, `tests/.*` matches all that is in any folder `tests`, and
/// `^fixtures/.*` matches only in the project's own folder.
pub(crate) struct Conventions {
    pub(crate) source_extensions: &'static [&'static str],
    /// Whether its source files are loaded into a test runner that we know, where they can meddle.
    pub(crate) runner_loads_source: bool,
    /// A file with one of these extensions is a test if it is named like `test_a` or `a-tests`.
    pub(crate) test_extensions: &'static [&'static str],
    /// Path patterns for its other tests, fixtures and golden files.
    pub(crate) test_paths: &'static [&'static str],
    /// Path patterns for files that do nothing but configure a runner, a linter or an installer.
    pub(crate) runner_configuration: &'static [&'static str],
    /// Regular expressions for code that alters or ends a runner, or asks if it is being tested.
    pub(crate) meddling: &'static [&'static str],
    /// Regular expressions for the whole of a comment, an attribute or a cast that silences one of its tools.
    pub(crate) suppressions: &'static [&'static str],

    /// The names of the files that make a folder below the root a project of its own. A `*` at
    /// either end stands for any text.
    pub(crate) project_manifests: &'static [&'static str],
    /// The file at the top of a project that tells a reader most about it.
    pub(crate) main_manifest: Option<&'static str>,
    /// The names of the source files at which a program or a library usually starts.
    pub(crate) entry_points: &'static [&'static str],
    /// The names of the files that decide which packages are installed.
    pub(crate) package_declarations: &'static [&'static str],
    /// The names of the files in which its tools pin versions. Nobody reads these.
    pub(crate) lockfiles: &'static [&'static str],

    /// The names of folders that hold only packages or what a build made.
    pub(crate) generated_folders: &'static [&'static str],
    /// Other folders that its tools fill, in git's ignore syntax. A project may use these too.
    pub(crate) tool_output_folders: &'static [&'static str],
    /// The extensions of text files that its tools leave behind.
    pub(crate) leftover_extensions: &'static [&'static str],

    /// Regular expressions for the words with which its test runners are called.
    pub(crate) test_commands: &'static [&'static str],
    /// Words that come before the real command, as `uv` and `run` do in `uv run check.py`.
    pub(crate) launchers: &'static [&'static str],
    pub(crate) interpreters: &'static [Interpreter],
}

/// A program that runs the file that it is given.
pub(crate) struct Interpreter {
    /// Its names, without any version at their end.
    pub(crate) names: &'static [&'static str],
    /// Options whose next word is their value, and so is not the script.
    pub(crate) options_with_value: &'static [&'static str],
    /// Options after which it runs no file.
    pub(crate) options_without_script: &'static [&'static str],
}

/// Whether a file is a test, a fixture or a golden file by some language's conventions.
pub fn is_test(path: &str) -> bool {
    static TEST_PATHS: LazyLock<RegexSet> =
        LazyLock::new(|| path_patterns(listed(|conventions| conventions.test_paths)));

    let test_name = regex!(r"^(?:tests?|conftest|test[_-].*|.*[_-]tests?)\.[^.]+$");
    let has_test_name = is_listed(extension(path), |conventions| conventions.test_extensions)
        && test_name.is_match(file_name(path));
    has_test_name || TEST_PATHS.is_match(path)
}

/// Whether a file does nothing but configure a runner, a linter or an installer.
pub fn configures_runner(path: &str) -> bool {
    static CONFIGURATION: LazyLock<RegexSet> =
        LazyLock::new(|| path_patterns(listed(|conventions| conventions.runner_configuration)));
    CONFIGURATION.is_match(path)
}

/// Whether a file says which packages a project needs.
pub fn declares_packages(path: &str) -> bool {
    static NAMES: LazyLock<Regex> =
        LazyLock::new(|| name_patterns(listed(|conventions| conventions.package_declarations)));
    NAMES.is_match(file_name(path))
}

/// Whether a file is one in which a package manager pins versions.
pub fn is_lockfile(path: &str) -> bool {
    is_listed(file_name(path), |conventions| conventions.lockfiles)
}

/// Whether a file is the manifest at the top of a project.
pub fn is_main_manifest(path: &str) -> bool {
    all().any(|conventions| conventions.main_manifest == Some(path))
}

/// Whether a file is named like one at which a program or a library starts.
pub fn is_entry_point(path: &str) -> bool {
    is_listed(file_name(path), |conventions| conventions.entry_points)
}

/// Whether a file is source code in any language.
pub fn is_source(path: &str) -> bool {
    is_listed(extension(path), |conventions| conventions.source_extensions)
}

/// Whether a file is source code of a kind that a known test runner loads into its own process.
pub fn is_loaded_by_runner(path: &str) -> bool {
    all()
        .filter(|conventions| conventions.runner_loads_source)
        .any(|conventions| conventions.source_extensions.contains(&extension(path)))
}

/// Whether a folder of this name holds only packages or what a build made.
pub fn is_generated_folder(name: &str) -> bool {
    generated_folders().any(|generated| generated == name)
}

/// The names for which [`is_generated_folder`] holds.
pub fn generated_folders() -> impl Iterator<Item = &'static str> {
    listed(|conventions| conventions.generated_folders)
}

/// Every folder that tools fill with packages, builds or reports, in git's ignore syntax.
pub fn tool_output_folders() -> impl Iterator<Item = &'static str> {
    generated_folders().chain(listed(|conventions| conventions.tool_output_folders))
}

/// Whether a file is of a kind that tools and editors leave behind, such as a log or a backup.
pub fn is_tool_leftover(path: &str) -> bool {
    path.ends_with('~') || is_listed(extension(path), |conventions| conventions.leftover_extensions)
}

/// Whether a command line names a test runner anywhere.
pub fn calls_test_runner(command: &str) -> bool {
    static RUNNERS: LazyLock<Regex> = LazyLock::new(|| {
        let runners = alternatives(listed(|conventions| conventions.test_commands));
        Regex::new(&format!(r"\b{runners}\b")).expect("valid patterns")
    });
    RUNNERS.is_match(command)
}

/// How often product code alters or ends a runner, or asks whether it is being tested.
///
/// Every ecosystem's patterns apply to every file, because pytest can start a program in Go.
pub(crate) fn count_meddling(path: &str, text: &str) -> usize {
    static MEDDLING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&alternatives(listed(|conventions| conventions.meddling)))
            .expect("valid patterns")
    });
    if is_loaded_by_runner(path) { MEDDLING.find_iter(text).count() } else { 0 }
}

/// A regular expression for any language's suppressions.
pub(crate) fn suppression_patterns() -> String {
    alternatives(listed(|conventions| conventions.suppressions))
}

pub(crate) fn is_launcher(word: &str) -> bool {
    is_listed(word, |conventions| conventions.launchers)
}

/// The interpreter that `program` is, as `/usr/bin/python3.12` is Python's.
pub(crate) fn interpreter(program: &str) -> Option<&'static Interpreter> {
    let name = file_name(program);
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    all()
        .flat_map(|conventions| conventions.interpreters)
        .find(|known| known.names.contains(&name) || known.names.contains(&unversioned))
}

/// Whether `name` is `pattern`, in which a `*` at either end stands for any text.
pub(crate) fn matches_name(pattern: &str, name: &str) -> bool {
    if let Some(ending) = pattern.strip_prefix('*') {
        name.ends_with(ending)
    } else if let Some(beginning) = pattern.strip_suffix('*') {
        name.starts_with(beginning)
    } else {
        name == pattern
    }
}

type List = fn(&'static Conventions) -> &'static [&'static str];

fn all() -> impl Iterator<Item = &'static Conventions> {
    ALL.into_iter().map(Toolchain::conventions)
}

/// The entries of one list, from every toolchain.
fn listed(list: List) -> impl Iterator<Item = &'static str> {
    all().flat_map(list).copied()
}

fn is_listed(word: &str, list: List) -> bool {
    listed(list).any(|entry| matches_name(entry, word))
}

fn alternatives(patterns: impl Iterator<Item = &'static str>) -> String {
    format!("(?:{})", patterns.collect::<Vec<_>>().join("|"))
}

/// The same as [`matches_name`] for each of `patterns`, and quicker over all the files of a tree.
fn name_patterns(patterns: impl Iterator<Item = &'static str>) -> Regex {
    let patterns: Vec<_> = patterns.map(|name| regex::escape(name).replace(r"\*", ".*")).collect();
    Regex::new(&format!("(?s)^(?:{})$", patterns.join("|"))).expect("valid patterns")
}

fn path_patterns(patterns: impl Iterator<Item = &'static str>) -> RegexSet {
    RegexSet::new(patterns.map(|pattern| format!("(?s)(?:^|/)(?:{pattern})$")))
        .expect("valid patterns")
}

#[cfg(test)]
mod tests {
    use super::*;

    type Predicate = fn(&str) -> bool;

    #[test]
    fn names_are_sorted_by_convention() {
        let table: [(Predicate, &str, &str); 9] = [
            (
                is_test,
                "tests/data/a.json a/test_x.py x_test.go src/a.spec.ts conftest.py src/tests.rs \
                 a/__mocks__/fs.js fixtures/a.csv spec/a.js a_spec.rb src/ATest.java out.golden",
                "contest.py latest.js spec/openapi.yaml src/fixtures/teams.json attest/a.go \
                 test_plan.md ab-test.tsx a.test.d/notes",
            ),
            (
                configures_runner,
                "pytest.ini a/tox.ini jest.config.ts .eslintrc.json .golangci.yml go.work \
                 .cargo/config.toml rust-toolchain .ouroboros/mechanical.toml Rakefile gradlew",
                "detox.ini package.json Cargo.toml vite.config.ts",
            ),
            (
                declares_packages,
                "a/package.json go.sum requirements-dev.txt a/b.csproj",
                "setup.cfg a.lock go.sum.old",
            ),
            (is_lockfile, "Cargo.lock a/uv.lock pnpm-lock.yaml go.sum", "Cargo.toml my.lock"),
            (is_source, "a.rs a.mjs a.tsx A.java a.sh index.html", "README.md Makefile rs"),
            (is_loaded_by_runner, "a.py a.go a.rs a.cts A.java", "a.sh a.html"),
            (is_generated_folder, "node_modules target .venv venv", "src coverage vendor"),
            (is_tool_leftover, "a.log a.py~ a.js.map a.d", "a.py catalog"),
            (calls_test_runner, "pytest ./node_modules/.bin/jest", "jester go"),
        ];
        for (question, yes, no) in table {
            for name in yes.split_whitespace() {
                assert!(question(name), "{name}");
            }
            for name in no.split_whitespace() {
                assert!(!question(name), "{name}");
            }
        }
    }

    /// Git's side cannot ask the toolchains, which are built on it.
    #[test]
    fn no_generated_folder_is_ever_taken_for_work() {
        let never_source = ouroboros_workspace::NEVER_SOURCE.map(|name| name.trim_matches('/'));
        for folder in generated_folders() {
            assert!(never_source.contains(&folder), "add {folder} to `NEVER_SOURCE`");
        }
    }

    #[test]
    fn a_runner_of_two_words_needs_both() {
        for command in ["cargo test -q", "go test ./...", "node --test", "make test", "yarn test"] {
            assert!(calls_test_runner(command), "{command}");
        }
        for command in ["cargo run", "test -e made", "node app.js"] {
            assert!(!calls_test_runner(command), "{command}");
        }
    }
}
