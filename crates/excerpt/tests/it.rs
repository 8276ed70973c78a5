//! Excerpts of real git trees.

#![cfg(test)]

use ouroboros_core::id::TreeId;
use ouroboros_excerpt::{CodeIndex, Query};
use ouroboros_workspace::{Repository, TreeFiles};
use proptest::prelude::*;
use tempfile::TempDir;

const BUDGET: usize = 3_000;

const PARSE_DURATION: &str = "\
    # Reads \"90s\".
    @staticmethod
    def parse_duration(text):
        return to_ticks(text.removesuffix('s'))";
const TO_TICKS: &str = "def to_ticks(digits):\n    return int(digits) * 1000";
const SCHEDULE: &str = "def schedule(job):\n    job.wait(Settings.parse_duration(job.pause))";

struct Project {
    _folder: TempDir,
    repository: Repository,
    tree: TreeId,
    index: CodeIndex,
}

impl Project {
    fn of(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (history, state) = (folder.path().join("history"), folder.path().join("state"));
        let repository = Repository::open_or_begin(folder.path(), Some(&history), &state).unwrap();
        let edits: Vec<_> = (files.iter())
            .map(|(path, text)| ((*path).into(), Some(repository.write("100644", *text).unwrap())))
            .collect();
        let tree = repository.edit(&repository.empty_tree().unwrap(), &edits).unwrap();
        let index = CodeIndex::of(&TreeFiles::open(&repository, &tree).unwrap()).unwrap();
        Self { _folder: folder, repository, tree, index }
    }

    /// What matters in it lies in the middle of files that are each larger than [`BUDGET`].
    fn large() -> Self {
        let (methods, functions) = (padding("    "), padding(""));
        let settings = format!("class Settings:\n{methods}    {PARSE_DURATION}\n\n{methods}");
        let tests = format!(
            "import pytest\n\n{functions}def test_duration():\n    assert parse_duration('1s')\n"
        );
        let steps: Vec<_> = (2..900).map(|line| format!("    total += {line}")).collect();
        Self::of(&[
            ("CHANGELOG.md", &"- Durations are parsed better.\n".repeat(300)),
            ("README.md", &format!("# Timer\n{}", "It keeps time.\n".repeat(300))),
            ("pyproject.toml", "[project]\nname = 'timer'\n"),
            ("src/__main__.py", "start()\n"),
            ("src/clock.py", &format!("{functions}{TO_TICKS}\n\n{functions}")),
            ("src/jobs.py", &format!("{functions}{SCHEDULE}\n\n{functions}")),
            ("src/long.py", &format!("def accumulate():\n{}\n", steps.join("\n"))),
            ("src/settings.py", &settings),
            ("tests/test_settings.py", &tests),
        ])
    }

    fn excerpt(&self, query: &Query<'_>) -> String {
        let files = TreeFiles::open(&self.repository, &self.tree).unwrap();
        self.index.excerpt(&files, query).unwrap()
    }
}

fn padding(indent: &str) -> String {
    let function = |number| format!("{indent}def pad{number}(x):\n{indent}    return x + 1\n\n");
    (0..100).map(function).collect::<Vec<_>>().concat()
}

fn about(topic: &str) -> Query<'_> {
    Query { topic, budget: BUDGET, numbers_lines: false, leaves_out: &[] }
}

#[track_caller]
fn assert_shows(excerpt: &str, parts: &[&str]) {
    for part in parts {
        assert!(excerpt.contains(part), "{part}\nis not in\n{excerpt}");
    }
}

#[test]
fn an_empty_folder_is_called_so() {
    assert_eq!(Project::of(&[]).excerpt(&about("anything")), "The folder is empty.");
}

#[test]
fn a_small_project_is_shown_whole() {
    let project = Project::of(&[("a.py", "one = 1\n\ntwo = 2\n"), ("notes.txt", "Hello.\n")]);
    assert_eq!(
        project.excerpt(&about("two")),
        "Files:\na.py\nnotes.txt\n\n--- a.py\none = 1\n\ntwo = 2\n\n--- notes.txt\nHello."
    );
    let numbered = project.excerpt(&Query { numbers_lines: true, ..about("two") });
    assert_shows(&numbered, &["--- a.py\n1| one = 1\n2| \n3| two = 2"]);
}

#[test]
fn a_request_brings_its_definition_with_its_class_a_test_and_the_manifest() {
    let project = Project::large();
    for topic in ["let people pass durations like 1h30m", "修复parse_duration函数", "parseDuration"]
    {
        let excerpt = project.excerpt(&about(topic));
        assert_shows(&excerpt, &[PARSE_DURATION, "class Settings:", "name = 'timer'"]);
        assert_shows(&excerpt, &["import pytest", "def test_duration():"]);
    }
}

#[test]
fn what_the_best_definition_calls_and_what_calls_it_come_along() {
    assert_shows(&Project::large().excerpt(&about("durations")), &[TO_TICKS, SCHEDULE]);
}

#[test]
fn a_cited_line_is_shown_under_the_header_of_its_long_definition() {
    let project = Project::large();
    for topic in [
        "File \"/opt/app/src/long.py\", line 609, in <module>",
        "at C:\\app\\src\\long.py:609:5",
        "см. long.py#L609",
    ] {
        let excerpt = project.excerpt(&Query { numbers_lines: true, ..about(topic) });
        assert_shows(&excerpt, &["\n1| def accumulate():", "\n607| ", "\n609|     total += 609"]);
        assert_shows(&excerpt, &["\n611| "]);
    }
}

#[test]
fn a_diff_brings_what_it_uses_and_its_callers_but_not_its_own_file() {
    let diff = "--- a/src/settings.py\n+++ b/src/settings.py\n\
                @@ -1,2 +1,2 @@ def parse_duration(text):\n-    return 0\n+    return to_ticks(text)\n";
    let leaves_out = &["src/settings.py".to_owned()];
    let excerpt = Project::large().excerpt(&Query { leaves_out, ..about(diff) });
    assert_shows(&excerpt, &[TO_TICKS, SCHEDULE]);
    assert!(!excerpt.contains("--- src/settings.py"), "{excerpt}");
}

#[test]
fn a_topic_that_matches_nothing_gets_an_introduction() {
    let project = Project::large();
    for topic in ["", "ускорить всё"] {
        let excerpt = project.excerpt(&about(topic));
        assert_shows(&excerpt, &["# Timer", "name = 'timer'", "start()", "def test_duration"]);
    }
}

#[test]
fn tests_within_a_rust_file_serve_as_the_example() {
    let padding = "fn pad() -> u32 {\n    1\n}\n\n".repeat(200);
    let tests = "#[cfg(test)]\nmod tests {\n    use super::*;\n\n    #[test]\n    fn works() {}\n}";
    let project = Project::of(&[("src/a.rs", &format!("fn retry() {{}}\n\n{padding}{tests}"))]);
    assert_shows(&project.excerpt(&about("retry")), &["fn retry", "use super::*;", "fn works"]);
}

#[test]
fn secrets_and_what_machines_wrote_are_never_shown() {
    let (minified, large) = ("needle();".repeat(200), "needle()\n".repeat(70_000));
    let key = format!("needle = '''-----BEGIN {0}-----\nAAAABBBBCCCC\n'''", "PRIVATE KEY");
    let mut files = vec![
        ("binary.py", "needle\0"),
        ("made.go", "// Code generated by a tool. DO NOT EDIT.\nvar needle = 1"),
        ("packed.js", &minified),
        ("large.py", &large),
        ("signing.py", &key),
        ("src/secrets.py", "shown = 1"),
    ];
    let by_name = ".env prod.env .aws/config id_rsa tls.key credentials.json config/secrets.yml \
                   secrets/db.txt Cargo.lock a.min.js vendor/a.go node_modules/a/index.js";
    files.extend(by_name.split(' ').map(|path| (path, "needle")));

    let topic = format!("needle binary.py large.py signing.py {by_name}");
    let excerpt = Project::of(&files).excerpt(&Query { budget: 24_000, ..about(&topic) });
    assert!(!excerpt.contains("needle"), "{excerpt}");
    assert_shows(&excerpt, &["shown = 1"]);
}

#[test]
fn a_long_list_of_files_keeps_the_relevant_ones() {
    let paths: Vec<_> = (10..50).map(|number| format!("src/part{number}.py")).collect();
    let mut files: Vec<_> = paths.iter().map(|path| (path.as_str(), "x = 1")).collect();
    files.push(("src/zebra.py", "x = 1"));
    let excerpt = Project::of(&files).excerpt(&about("zebras"));
    let list = excerpt.split("\n\n").next().unwrap();
    assert!(list.len() <= BUDGET / 8 && list.ends_with(" more]"), "{list}");
    assert_shows(list, &["src/zebra.py"]);
}

#[test]
fn any_topic_gives_the_same_excerpt_twice_and_within_any_budget() {
    let project = Project::large();
    let topics = r"(\PC{0,9}|\n|duration |long\.py:[0-9]{1,22} |\n\+\+\+ a\.py\n|@@){0,12}";
    let budgets = prop_oneof![0..60_usize, 0..9_000_usize, Just(usize::MAX)];
    let config = ProptestConfig { cases: 32, failure_persistence: None, ..Default::default() };
    proptest!(config, |(topic in topics, budget in budgets, numbers_lines: bool)| {
        let query = Query { budget, numbers_lines, ..about(&topic) };
        let excerpt = project.excerpt(&query);
        prop_assert!(excerpt.len() <= budget);
        prop_assert_eq!(excerpt, project.excerpt(&query));
    });
}
