//! Going on from judged work: revisions, rebases and amendments.

use serde_json::{Value, json};

use crate::briefs::{Prompts, assert_holds};
use crate::crash::newest;
use crate::server::Server;
use crate::support::{Ran, Scratch, content_judge, eventually, file_criterion, say};

const MOVE_MAIN: &str =
    "sed -i 's/^# Sums/# Sums of whole numbers/' lib.sh; git commit -qam 'lib: say more'";

/// The worker adds `twice` and its test, renames it if it is told to, and resolves a conflict by
/// keeping both sides.
const LIBRARY_WORKER: &str = r#"
if grep -q '^<<<<<<<' lib.sh; then
  sed -i '/^[<=>]\{7\}/d; /^# Sums and doubles/d; s/^# Sums of whole numbers/&, and doubles/' lib.sh
elif grep -q 'it double' <<<"$PROMPT"; then
  sed -i s/twice/double/g lib.sh test.sh
else
  sed -i 's/^# Sums/# Sums and doubles/' lib.sh
  echo 'twice() { echo $(($1 * 2)); }' >> lib.sh
  echo 'test "$(twice 2)" = 4' >> test.sh
fi"#;

/// A repository of a user who has a name, a log with a manner, and notes that git does not track.
pub(crate) fn library(before_each: &str) -> Scratch {
    let scratch = Scratch::new();
    let check = |name: &str| {
        let case = |given: u32| {
            let command = format!(". ./lib.sh; declare -F {name} >/dev/null && {name} {given}");
            json!({"command": command, "stdout": (given * 2).to_string()})
        };
        json!([case(21), case(210)])
    };
    let checks = |name: &str| {
        let interface = [format!("lib.sh defines {name}")];
        say(&json!({"criteria": [{"number": 1, "interface": interface, "cases": check(name)}]}))
    };
    let rename =
        json!({"added_constraints": ["The name is double"], "outdated": {"names": ["twice"]}});
    let message = json!({"subject": "lib: add a way to double", "body": "Callers did it by hand."});
    scratch
        .write("lib.sh", "# Sums\n\nadd() { echo $(($1 + $2)); }\n")
        .write("test.sh", "set -e\n. ./lib.sh\ntest \"$(add 1 2)\" = 3\n")
        .write(".ouroboros/mechanical.toml", "test = \"bash test.sh\"\n")
        .sh("git init -qb main; git config user.name Ann; git config user.email ann@example.invalid
             git add -A; git commit -qm 'lib: add sums'")
        .exits(0);
    scratch.write("notes.txt", "mine").seed(&json!(["A function doubles a number"]));
    scratch.worker(&format!("{before_each}{LIBRARY_WORKER}"));
    let by_name = format!(
        "if grep -q 'is double' <<<\"$PROMPT\"; then {} else {} fi",
        checks("double"),
        checks("twice")
    );
    for (role, script) in [
        ("check-author", by_name),
        ("reviser", say(&rename)),
        ("judge", say(&content_judge(1))),
        ("voter", say(&json!({"approve": true, "reason": "It does."}))),
        ("commit-writer", say(&message)),
    ] {
        scratch.role(role, &format!("{before_each}\n{script}"));
    }
    scratch
}

pub(crate) fn approved(scratch: &Scratch, command: &[&str]) -> String {
    scratch.run(&[command, &["--json"]].concat()).exits(0).id()
}

pub(crate) fn output(scratch: &Scratch, script: &str) -> String {
    scratch.sh(script).exits(0).stdout.trim_end().into()
}

/// Two criteria with commands of their own, whose worker makes a file for each.
fn two_files(on_revision: &str) -> (Scratch, String) {
    let scratch = Scratch::new();
    scratch.seed(&json!([file_criterion("1", &[]), file_criterion("2", &[])])).commit();
    scratch.worker(&format!(
        "if grep -q amended <<<\"$PROMPT\"; then {on_revision}; else echo a > $OUROBOROS_CRITERIA; fi"
    ));
    let id = scratch.run_checks_only().exits(0).id();
    (scratch, id)
}

#[track_caller]
fn assert_one_clean_commit(scratch: &Scratch) {
    let log = output(scratch, "git log --format='%an %cn %s'");
    assert_eq!(
        log,
        "Ann Ann lib: add a way to double\nAnn Ann lib: say more\nAnn Ann lib: add sums"
    );
    assert_eq!(output(scratch, "git status --short"), "?? notes.txt\n?? seed.yaml");
    assert_eq!(output(scratch, "git show --format= --name-only"), "lib.sh\ntest.sh");
    let library = scratch.read("lib.sh");
    assert_holds(&library, &["whole numbers, and doubles", "double()"], &["twice", "<<<"]);
    scratch.sh("bash test.sh && grep -q double test.sh").exits(0);
}

#[test]
fn approved_work_is_revised_rebased_over_a_conflict_and_committed() {
    let scratch = library("");
    let prompts = Prompts::of(&scratch);
    let first = approved(&scratch, &["run", "seed.yaml"]);
    let revised = scratch.run(&["revise", &first, "Call it double", "--json"]).exits(0);
    let revised = revised.says("Added (constraints): The name is double");
    assert_eq!((revised.evidence(), &revised.json()["generations"]), ("proved".into(), &json!(1)));
    let told = ["The reason: Call it double", "lib.sh defines double", "earlier work"];
    assert_holds(&prompts.to("worker")[1], &told, &["defines twice", "double 21"]);
    assert_holds(&prompts.to("reviser")[0], &["lib.sh defines twice", "+twice()"], &["21"]);
    assert_holds(&prompts.to("judge")[1], &["Call it double"], &[]);

    scratch.sh(MOVE_MAIN).exits(0);
    for flags in [&[][..], &["--commit"]] {
        let refused = scratch.run(&[&["apply", &revised.id()], flags].concat()).exits(1);
        refused.says("lib.sh").says(&format!("ouroboros rebase {}", revised.id()));
    }
    let rebased = approved(&scratch, &["rebase", &revised.id()]);
    let calls = ["worker", "check-author", "judge", "voter"].map(|role| prompts.to(role).len());
    assert_eq!(calls, [3, 2, 3, 3], "only the revision is voted on");

    let committed = scratch.run(&["apply", &rebased, "--commit", "--json"]).exits(0).json();
    assert_eq!(committed["is_checked_tree"], true);
    assert_one_clean_commit(&scratch);
    assert_eq!(
        output(&scratch, "git log -1 --format='%(trailers:key=Ouroboros-Run,valueonly)'"),
        rebased
    );
    assert_holds(&prompts.to("commit-writer")[0], &["lib: say more", "+double()"], &["21"]);
    for id in [&revised.id(), &rebased] {
        scratch.run(&["replay", id]).exits(0);
    }

    scratch.run(&["status", "execution", &rebased]).says("approved").says("It was committed");
    scratch.run(&["apply", &rebased, "--commit"]).exits(0).says("committed already");
    scratch.run(&["apply", &rebased, "--undo"]).exits(2).says("git revert");
    scratch.run(&["cleanup"]).exits(0);
    assert_eq!(output(&scratch, "git for-each-ref --format='%(refname)'"), "refs/heads/main");
}

#[test]
fn a_kill_in_any_call_of_the_way_repeats_only_that_call() {
    // Every second call hangs until it is killed, so each is cut off once.
    let server = Server::start(|_, earlier| {
        if earlier % 2 == 0 {
            std::thread::sleep(std::time::Duration::from_mins(10));
        }
        (200, Value::Null)
    });
    let scratch = library(&format!("{}tell $OUROBOROS_ROLE\n", server.tell()));
    scratch.configure("consensus.models", "command");
    let through_kills = |command: &[&str]| {
        let mut next: Vec<String> = command.iter().map(ToString::to_string).collect();
        loop {
            let calls = server.told().len();
            let mut running = scratch.program_to_signal().args(&next).spawn().unwrap();
            let hangs = || server.told().len() > calls && server.told().len() % 2 == 1;
            eventually(|| hangs() || running.try_wait().unwrap().is_some());
            let id = newest(&scratch)["session_id"].as_str().unwrap().to_owned();
            if !hangs() {
                Ran::of(running).exits(0);
                return id;
            }
            running.kill().unwrap();
            running.wait().unwrap();
            eventually(|| scratch.processes().is_empty());
            // A follow-up goes on both by its id and by the very same command.
            if command[0] == "run" || (command[0] != "apply" && calls % 4 == 3) {
                next = vec!["resume".into(), id];
            }
        }
    };

    let first = through_kills(&["run", "seed.yaml"]);
    let revised = through_kills(&["revise", &first, "Call it double"]);
    scratch.sh(MOVE_MAIN).exits(0);
    let rebased = through_kills(&["rebase", &revised]);
    through_kills(&["apply", &rebased, "--commit"]);

    assert_one_clean_commit(&scratch);
    let calls: Vec<_> = server.told().into_iter().step_by(2).collect();
    let expected = "check-author worker judge reviser check-author worker judge voter \
                    worker judge commit-writer";
    assert_eq!(calls.join(" "), expected);
    let runs = scratch.run(&["status", "executions", "--json"]).json();
    assert_eq!(runs.as_array().unwrap().len(), 3);
}

#[test]
fn an_unclear_revision_asks_and_names_the_criterion_that_it_goes_against() {
    let scratch = library("");
    let first = approved(&scratch, &["run", "seed.yaml"]);
    let answered = scratch.read("../roles/reviser");
    let question = say(&json!({"question": "Rename it, or drop it?", "contradicts": [1]}));
    let script =
        format!("if grep -q 'They answered' <<<\"$PROMPT\"; then {answered} else {question} fi");
    scratch.role("reviser", &script);

    let paused = scratch.run(&["revise", &first, "No twice", "--json"]).exits(4);
    let paused = paused.never_says("Go on with `ouroboros resume");
    let id = paused.says("contradicts criterion 1: A function").says("or drop it?").id();
    scratch.run(&["status"]).says("or drop it?").says(&format!("revise {id} \"your answer\""));
    scratch.run(&["resume", &id]).exits(4).says("or drop it?");
    assert_eq!(approved(&scratch, &["revise", &id, "Call it double"]), id);
    assert_eq!(newest(&scratch)["spend"]["by_role"]["reviser"]["calls"], 2);
}

#[test]
fn with_checks_only_the_worker_gets_the_words_however_they_were_saved() {
    let words = "Say \"b\", café\n- and {{ no }} more";
    let utf16 = format!("\u{feff}{words}\n").replace('\n', "\r\n");
    let utf16: Vec<_> = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let (scratch, first) = two_files("echo b > 1");
    let prompts = Prompts::of(&scratch);
    scratch.write("../words.txt", utf16);

    scratch.run(&["revise", &first, "--file", "../words.txt", "--dry-run"]).exits(0).says("café");
    let revised = scratch.run(&["revise", &first, "--file", "../words.txt", "--json"]).exits(0);
    assert_eq!(revised.evidence(), "proved proved");
    let [prompt] = &prompts.to("worker")[..] else { panic!("not one worker") };
    assert_holds(prompt, &[words], &["test -e"]);

    scratch.run(&["apply", &revised.id()]).exits(0);
    assert_eq!(scratch.read("1") + &scratch.read("2"), "b\na\n");
    scratch.run(&["revise", &first, " "]).exits(2).says("is empty");
    scratch.run(&["revise", &first, &"long ".repeat(5_000)]).exits(2).says("the limit is");
}

#[test]
fn a_revision_that_is_ignored_or_breaks_a_criterion_is_not_approved() {
    for (worker, status, words) in
        [("true", 3, "revision has changed nothing"), ("rm -f 2", 1, "contradicts criterion 2")]
    {
        let (scratch, first) = two_files(worker);
        scratch.run(&["revise", &first, "Drop 2", "--no-auto-evolve"]).exits(status).says(words);
    }
}

#[test]
fn a_revision_goes_on_from_wherever_the_work_has_been_taken() {
    const COMMIT: &str = "git add -A; git commit -qm mine";
    for (taken, evidence, commits) in [
        ("true".into(), "proved proved", "2"),
        ("$OUROBOROS apply $ID".into(), "proved proved", "2"),
        ("$OUROBOROS apply $ID; git clean -qf".into(), "proved proved", "2"),
        ("$OUROBOROS apply $ID --commit".into(), "held held", "3"),
        ("git merge -q ooo/$ID".into(), "held held", "4"),
        (format!("$OUROBOROS apply $ID; echo more >> 2; {COMMIT}"), "held held", "3"),
        (
            format!(
                "$OUROBOROS apply $ID; {COMMIT}; $OUROBOROS cleanup
                 git reflog expire --expire=now --all; git gc -q --prune=now"
            ),
            "held held",
            "3",
        ),
    ] {
        let (scratch, first) = two_files("echo b > 1");
        let identity = "git config user.name Ann; git config user.email ann@example.invalid";
        scratch.sh(&format!("set -e; {identity}; ID={first}; {taken}")).exits(0);
        let revised = scratch.run(&["revise", &first, "Say b", "--json"]).exits(0);
        assert_eq!(revised.evidence(), evidence, "{taken}");

        scratch.run(&["apply", &revised.id(), "--commit"]).exits(0);
        assert_eq!(output(&scratch, "git status --short; cat 1; head -1 2"), "b\na", "{taken}");
        assert_eq!(output(&scratch, "git rev-list --count HEAD"), commits, "{taken}");
    }
}

#[test]
fn a_rebase_without_a_conflict_calls_no_worker_whatever_it_finds() {
    let (scratch, first) = two_files("true");
    let prompts = Prompts::of(&scratch);
    assert_eq!(
        scratch.run(&["rebase", &first, "--json"]).exits(0).says("Nothing was moved").id(),
        first
    );
    scratch.run(&["rebase", &first, "--onto", "nowhere"]).exits(2).says("no commit `nowhere`");

    scratch.write("other", "").commit();
    let applied = scratch.run(&["apply", &first, "--json"]).exits(0).says("ouroboros rebase");
    assert_eq!(applied.json()["is_checked_tree"], false);
    let rebased = scratch.run(&["rebase", &first, "--json"]).exits(0);
    assert_eq!(
        (rebased.evidence(), &rebased.json()["applied"]),
        ("proved proved".into(), &json!(true))
    );
    scratch.run(&["apply", &rebased.id()]).exits(0).never_says("ouroboros rebase");

    // On this branch the project's own test refuses the work, with no line in conflict.
    scratch.sh("git clean -qf; git switch -qc strict").exits(0);
    scratch.write(".ouroboros/mechanical.toml", "test = \"test ! -e 2\"\n").commit();
    scratch.sh("git switch -q main").exits(0);
    scratch.run(&["rebase", &first, "--onto", "strict"]).exits(1);
    assert_eq!(prompts.to("worker"), [""; 0]);
}

#[test]
fn a_conflict_that_is_never_resolved_refuses_the_rebase_and_costs_no_work() {
    let (scratch, first) = two_files("true");
    scratch.write("1", "theirs\n").commit().worker("true");
    scratch.run(&["rebase", &first]).exits(1).says("conflicts with the");
    assert_eq!(output(&scratch, &format!("git show ooo/{first}:1")), "a");
}

#[test]
fn the_run_of_an_amended_seed_never_drops_earlier_work_in_silence() {
    let resolve = "if grep -q '^<<<' 1; then echo both > 1; else echo b > 3; fi";
    for change in [["--add-constraint", "Be brief"], ["--remove-criterion", "2"]] {
        let (scratch, first) = two_files(resolve);
        scratch.write("1", "theirs\n").commit();
        let amend =
            [&["seed", "amend", &first, "--reason", "Less", "--json"], &change[..]].concat();
        let child = scratch.run(&amend).exits(0).json()["seed_id"].as_str().unwrap().to_owned();

        // Criterion 1 passes on the new base already, so nothing proves it.
        let ran = scratch.run(&["run", &child, "--checks-only", "--json"]).exits(3);
        let id = ran.says("conflicts with the new base").id();
        assert_eq!(output(&scratch, &format!("git show ooo/{id}:{{1,2,3}}")), "both\na\nb");

        scratch.write("../elsewhere/file", "");
        let elsewhere = ["run", &child, "--checks-only", "--project-dir", "../elsewhere"];
        scratch.run(&elsewhere).says("Starting afresh");
    }
}
