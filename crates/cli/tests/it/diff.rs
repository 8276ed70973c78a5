//! Diffs in the command and the terminal UI. `tools/page_diffs.py` looks at those of the pages.

use serde_json::{Value, json};

use crate::support::{Scratch, eventually, file_criterion};
use crate::tui::TestTerminal;

const BEFORE: &str = include_str!("diff/before.sh");
const AFTER: &str = include_str!("diff/after.sh");

/// A project that is no git repository yet, with a worker that makes every kind of change.
fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.sh(BEFORE).exits(0);
    scratch.seed(&json!([file_criterion("empty", &[])])).worker(AFTER);
    scratch
}

fn run_of(worker: &str) -> (Scratch, String) {
    let scratch = Scratch::new();
    scratch.seed(&json!([file_criterion("made", &[])])).commit();
    let id = scratch.worker(&format!("touch made\n{worker}")).run_checks_only().exits(0).id();
    (scratch, id)
}

/// Verifies the branch `topic` against `main`, and gives the run's id.
fn verify_topic(scratch: &Scratch) -> String {
    scratch.run(&["verify", "--base", "main", "--head", "topic", "--json"]).id()
}

fn paths(diff: &Value) -> Vec<&str> {
    diff["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap()).collect()
}

const EVERY_LABEL: &str = r#"becomes-link  +0 -1
  • type changed: file → symbolic link
  • symbolic link to run.sh
bytes<U+200B>.txt  +1 -0
  • new
  • hidden characters in a name
  • hidden characters
empty
  • new
  • empty
ends.txt  +2 -2
  • line ends: LF → CRLF
gone.txt  +0 -1
  • deleted
link
  • new
  • symbolic link to src/access.rs
moved "here".txt
  • renamed from moved.txt
picture.bin
  • binary, 5 bytes
  • was binary, 3 bytes
run.sh
  • made executable
src/access.rs  +2 -2
  • hidden characters
src/greet.py  +3 -0
  • new
tail.txt  +1 -1
  • no newline at the end
édité.txt  +1 -0
  • renamed from edited.txt
13 files, +10 -7
"#;

#[test]
fn every_kind_of_change_is_labelled_with_or_without_a_repository() {
    for has_repository in [true, false] {
        let scratch = project();
        if has_repository {
            scratch.commit();
        }
        let id = scratch.run_checks_only().exits(0).id();
        assert_eq!(scratch.run(&["diff", &id, "--stat"]).exits(0).stdout, EVERY_LABEL);
        (scratch.run(&["diff", &id]).exits(0))
            .says("\n11!+     user.role == \"owner<U+202E>\" || is_listed(user, 42)\n")
            .says("\n 2 +     # It only spells <U+202E>, and is fine in 한국어 🙂\n")
            .says("\n 1!+ caf<0xE9> <U+001B>[2J<U+000D>over\n")
            .says("\n 2 - two\n 1 + one<CRLF>\n")
            .says("\n 1 + last\n   \\ No newline at the end\n")
            .says("@@ -18,3 +18,4 @@\n18   118\n19   119\n20   120\n21 + 121\n")
            .never_says("\u{1b}");
    }
}

#[test]
fn code_is_coloured_by_the_whole_file_and_only_markers_are_reversed() {
    let mut scratch = project();
    let id = scratch.commit().run_checks_only().exits(0).id();
    scratch.set_env("CLICOLOR_FORCE", "1");
    let shown = (scratch.run(&["diff", &id, "src"]).exits(0))
        .says("\x1b[35mfn\x1b[0m")
        .says("\x1b[2m\x1b[32m   But let 1 through.\x1b[0m")
        .says("\x1b[7m\x1b[31m<U+202E>\x1b[0m");
    let count = |text| shown.stdout.matches(text).count();
    assert_eq!((count("<U+202E>"), count("\x1b[7m")), (2, 1));
}

#[test]
fn the_patch_gives_the_candidates_files_and_is_kept_from_a_terminal() {
    let scratch = project();
    let id = scratch.commit().run_checks_only().exits(0).id();
    let patch = format!("$OUROBOROS diff {id} --patch");
    let applied =
        scratch.sh(&format!("{patch} edited.txt | git apply --index && git status -s")).exits(0);
    assert!(applied.stdout.starts_with("R  edited.txt -> ") && applied.stdout.lines().count() == 1);
    scratch.sh(&format!("git reset -q --hard; {patch} | git apply --index")).exits(0);
    scratch.sh(&format!("git diff --cached --exit-code ooo/{id}")).exits(0);

    scratch.run(&["diff", &id, "--patch", "--json"]).exits(2).says("Drop --json or --patch");
    if scratch.has("script --version") {
        let in_terminal = scratch.sh(&format!("script -qec '{patch}' /dev/null"));
        in_terminal.exits(2).says("a terminal would obey").never_says("diff --git");
    }
}

#[test]
fn no_attribute_or_setting_hides_a_change() {
    let mut scratch = Scratch::new();
    scratch.write("app", "a\n\nb\n").commit();
    let change = r#"git switch -qc topic
        printf 'a\n\nc\n' >app
        echo '* -diff' >.gitattributes
        printf '[submodule "lib"]\npath = lib\nurl = ./lib\nignore = all\n' >.gitmodules
        git add -A
        git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib
        git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:app),$'caf\xe9'
        git -c user.name=t -c user.email=t@example.invalid commit -qm c"#;
    scratch.sh(change).exits(0);
    let id = verify_topic(&scratch);
    let both_forms = |scratch: &Scratch| {
        [vec!["diff", &id], vec!["diff", &id, "--patch"]]
            .map(|arguments| scratch.run(&arguments).exits(0).stdout)
    };
    let [shown, patch] = both_forms(&scratch);
    for words in [" 3 - b\n 3 + c\n", "lib\n  • new\n  • submodule at ", "caf<0xE9>  +3"] {
        assert!(shown.contains(words), "no `{words}` in:\n{shown}");
    }
    assert!(patch.contains("\n-b\n+c\n") && patch.contains("+Subproject commit"), "{patch}");
    scratch.sh(&format!(r"$OUROBOROS diff {id} $'caf\xe9' --stat")).exits(0).says("1 file, +3 -0");

    let settings = "mkdir -p .git/info ~/.config/git
        echo '* binary' | tee .git/info/attributes >~/.config/git/attributes
        git config --global diff.suppressBlankEmpty true
        git config --global core.bigFileThreshold 1
        git config diff.external true
        git replace $(git rev-parse topic:app main:app)";
    scratch.sh(settings).exits(0);
    scratch.set_env("GIT_DIFF_OPTS", "--unified=0");
    scratch.set_env("GIT_CONFIG_PARAMETERS", "'diff.suppressBlankEmpty=true'");
    assert_eq!(both_forms(&scratch), [shown, patch]);
}

#[test]
fn a_repository_of_sha256_has_a_diff_too() {
    let scratch = Scratch::new();
    scratch.sh("git init -qb main --object-format=sha256").exits(0);
    scratch.write("app", "a\n").commit().sh("git switch -qc topic").exits(0);
    let id = verify_topic(scratch.write("app", "b\n").commit());
    scratch.run(&["diff", &id]).exits(0).says(" 1 - a\n 1 + b\n");
}

#[test]
fn paths_and_criteria_choose_a_part_and_say_when_they_match_nothing() {
    let scratch = Scratch::new();
    scratch.seed(&json!([file_criterion("d/f1", &[]), file_criterion("d/f2", &[1])])).commit();
    scratch.worker("mkdir -p d; for n in $OUROBOROS_CRITERIA; do echo $n | tee d/f$n >g$n; done");
    let id = scratch.run_checks_only().exits(0).id();
    for (arguments, expected) in [
        (&[][..], &["d/f1", "d/f2", "g1", "g2"][..]),
        (&["./d/", "g2"], &["d/f1", "d/f2", "g2"]),
        (&["--criterion", "2"], &["d/f2", "g2"]),
        (&["--criterion", "1", "d", "--stat"], &["d/f1"]),
    ] {
        let diff = scratch.run(&[&["diff", &id, "--json"], arguments].concat()).exits(0).json();
        assert_eq!((paths(&diff), &diff["added"]), (expected.into(), &json!(expected.len())));
    }
    scratch.run(&["diff", &id, "g1", "g"]).exits(2).says("has changed nothing at g\n");
    scratch.run(&["diff", &id, "--criterion", "3"]).exits(2).says("has no criterion 3");
}

#[test]
fn the_command_that_a_page_names_shows_what_it_cut_or_redacted() {
    let (scratch, id) = run_of(
        "{ echo postgres://app:swordfish@db; seq -s , 1000; seq 20000; } >'a b'
        head -c 17000000 /dev/zero >huge",
    );
    scratch.run(&["report", &id, "--html", "r.html"]).exits(0);
    let page = scratch.read("r.html").replace("&#x27;", "'").replace("&#x2f;", "/");
    let command = format!("ouroboros diff {id} './a b'");
    for words in ["secrets redacted", "long lines cut", "lines left out", "not read here", &command]
    {
        assert!(page.contains(words), "{words}");
    }
    let whole = scratch.sh(&command.replace("ouroboros", "$OUROBOROS")).exits(0);
    for words in ["swordfish", ",999,1000", "+ 20000"] {
        assert!(whole.stdout.contains(words) && !page.contains(words), "{words}");
    }
    scratch.run(&["diff", &id, "huge"]).exits(0).says("binary, 17000000 bytes");
}

#[test]
fn a_run_shows_its_work_so_far_until_its_branch_is_removed() {
    let scratch = Scratch::new();
    scratch.seed(&json!([file_criterion("f1", &[]), file_criterion("f2", &[1])])).commit();
    let gates = scratch.root.display();
    scratch.worker(&format!(
        "until [ -e {gates}/go$OUROBOROS_CRITERIA ]; do sleep 0.05; done; echo a >f1"
    ));
    let id =
        scratch.run(&["run", "seed.yaml", "--checks-only", "--detach", "--json"]).exits(0).id();
    scratch.run(&["diff", &id]).exits(0).says("has changed nothing");
    assert_eq!(scratch.run(&["diff", &id, "--patch"]).exits(0).says("changed nothing").stdout, "");
    scratch.write("../go1", "");
    eventually(|| scratch.run(&["diff", &id]).stdout.contains("f1  +1 -0"));
    scratch.run(&["diff", &id, "--criterion", "2"]).exits(0).says("No change is recorded");

    scratch.run(&["cancel", "execution", &id]).exits(0);
    // The run is kept for as long as its process is still ending.
    eventually(|| {
        scratch.sh("$OUROBOROS cleanup --force >&2; git branch -l 'ooo/*'").stdout.is_empty()
    });
    scratch.run(&["diff", &id]).exits(2).says("branch was removed").never_says("fatal");
}

#[test]
fn work_whose_commits_are_gone_says_so() {
    for has_repository in [true, false] {
        let scratch = project();
        if has_repository {
            scratch.commit();
        }
        let id = scratch.run_checks_only().exits(0).id();
        scratch.run(&["cleanup", "--force"]).exits(0);
        if has_repository {
            scratch.sh("git gc -q --prune=now").exits(0);
        }
        scratch.run(&["diff", &id]).exits(2).says("branch was removed");
    }
}

#[test]
fn the_terminal_ui_labels_marks_and_loses_nothing_when_it_breaks_a_line() {
    let (mut scratch, id) = run_of(r"printf 'a%40s\342\200\256b\n' '' >run.sh; chmod +x run.sh");
    if !scratch.has("script --version") {
        return;
    }
    scratch.set_env("NO_COLOR", "1");
    let mut screen = TestTerminal::open(&scratch, &format!("tui {id}"), (50, 40));
    screen.shows("approved").press("2").shows("run.sh  +1 -0").shows("• executable");
    screen.shows("• hidden characters").shows("│  1!+ a   ").shows("│      <U+202E>b ");
    let (_, written) = screen.press("q").ends();
    assert!(written.contains("\x1b[7m<U+202E>") && !written.contains('\u{202e}'), "{written:?}");
}
