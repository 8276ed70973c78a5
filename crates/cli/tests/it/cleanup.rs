//! Cleanup keeps what can be resumed or exists nowhere else, and frees all the rest.

use serde_json::json;

use crate::attempts::Stopped;
use crate::run::counting;
use crate::support::{Scratch, file_criterion};

const AS_USER: &str = "git -c user.name=t -c user.email=t@example.invalid";

fn refs(scratch: &Scratch) -> String {
    scratch.sh("git for-each-ref --format='%(refname)'").exits(0).stdout
}

#[test]
fn cleanup_never_discards_unapplied_work_unasked() {
    let scratch = counting("echo 2 >n");
    let [unapplied, applied] = [(); 2].map(|()| scratch.run_checks_only().exits(0).id());
    scratch.run(&["apply", &applied]).exits(0);
    let refs = || refs(&scratch);
    let runs = || scratch.run(&["status", "executions", "--json"]).json().as_array().unwrap().len();

    scratch
        .run(&["cleanup", "--dry-run", "--force", "--older-than", "0"])
        .exits(0)
        .says("would remove its branch, files for --undo, history");
    assert!(refs().contains(&applied) && runs() == 2);
    scratch.run(&["cleanup", "--older-than", "1"]).exits(0).says("kept: its work is not applied");
    assert!(refs().contains(&unapplied) && !refs().contains(&applied) && runs() == 2);
    scratch.run(&["cleanup", "--older-than", "0"]).exits(0);
    assert_eq!(runs(), 1);
    scratch.run(&["cleanup", "--force"]).exits(0);
    assert_eq!(refs(), "refs/heads/main\n");
}

#[test]
fn what_the_user_has_done_since_decides_what_stays() {
    let commit_on_branch = format!("git switch -q ooo/$ID; {AS_USER} commit -qm m --allow-empty");
    let commit_and_leave = format!("{commit_on_branch}; git switch -q main");
    let merge = format!("{commit_and_leave}; git merge -q ooo/$ID");
    for (since, flag, kept) in [
        ("git branch -D ooo/$ID", "", None),
        ("git branch -m ooo/$ID mine", "", None),
        (&merge, "", None),
        ("$OUROBOROS apply $ID; $OUROBOROS apply --undo", "", Some("its work is not applied")),
        ("$OUROBOROS apply $ID; git checkout n", "", Some("its work is not applied")),
        ("git switch -q ooo/$ID", "--force", Some("its branch is checked out")),
        (&commit_and_leave, "--force", Some("its branch has commits of yours")),
    ] {
        let scratch = counting("echo 2 >n");
        let id = scratch.run_checks_only().exits(0).id();
        scratch.sh(&format!("set -e; ID={id}; {since}")).exits(0);
        let cleaned = scratch.sh(&format!("$OUROBOROS cleanup {flag}")).exits(0);
        assert_eq!(refs(&scratch).contains(&id), kept.is_some(), "{since}");
        cleaned.says(kept.unwrap_or("removed its branch"));
    }
}

#[test]
fn the_only_copy_of_a_file_that_an_apply_removed_stays() {
    let scratch = counting("echo 2 >n; rm notes");
    let id = scratch.write("notes", "never committed").run_checks_only().exits(0).id();
    scratch.run(&["apply", &id]).exits(0).says("no commit of yours holds: notes");
    scratch.run(&["cleanup", "--older-than", "0"]).exits(0).says("the only copy");
    scratch.run(&["apply", "--undo"]).exits(0);
    assert_eq!(scratch.read("notes"), "never committed");
}

#[test]
fn a_run_that_can_be_resumed_keeps_its_attempts_and_loses_its_temporary_folders() {
    for how in ["cancel", "KILL"] {
        let Stopped { scratch, id, .. } = Stopped::by(how, "none");
        let state = || {
            scratch
                .sh("find ~/.ouroboros ../tmp .git -name 'journal.*' -o -type f -ls | sort")
                .stdout
        };
        let before = state();
        scratch.run(&["cleanup", "--dry-run", "--force"]).exits(0).says("would remove");
        assert_eq!(state(), before);

        scratch.run(&["cleanup", "--older-than", "0"]).exits(0).says("kept: it can be resumed");
        assert_eq!(scratch.sh("ls ../tmp; ls ~/.ouroboros/work/* | grep -v attempt").stdout, "");
        scratch.sh("git gc -q --prune=now").exits(0);
        scratch.run(&["resume", &id]).exits(0);
    }
}

#[test]
fn a_folder_that_a_check_made_read_only_does_not_stay() {
    let scratch = Scratch::new();
    if !scratch.can_drop_privileges() {
        return;
    }
    let check =
        "mkdir -p $TMPDIR/ro ro; touch $TMPDIR/ro/f ro/f; chmod 555 $TMPDIR/ro ro; test -e made";
    scratch.seed(&json!([{"description": "It is made", "verify_command": check}]));
    scratch.worker("touch made").configure("checks.sandbox", "none");
    scratch.sh_unprivileged("$OUROBOROS run seed.yaml --checks-only").exits(0);
    assert_eq!(scratch.sh("find ../tmp ~/.ouroboros/work -mindepth 1").stdout, "");
}

#[test]
fn a_history_is_freed_as_its_runs_go() {
    let scratch = Scratch::new();
    scratch.seed(&json!([file_criterion("made", &[])])).worker("touch made");
    scratch.sh("head -c 2000000 /dev/urandom >big").exits(0);
    let first = scratch.run_checks_only().exits(0).id();
    scratch.sh("rm big").exits(0);
    let second = scratch.run_checks_only().exits(0).id();
    let kilobytes = || {
        scratch.sh("du -sk ~/.ouroboros/history | cut -f1").stdout.trim().parse::<u32>().unwrap()
    };
    assert!(kilobytes() > 1_900);

    scratch.run(&["apply", &first]).exits(0);
    scratch.run(&["cleanup"]).exits(0);
    assert!(kilobytes() < 500);
    scratch.run(&["replay", &second]).exits(0);
    scratch.run(&["cleanup", "--force"]).exits(0);
    assert_eq!(scratch.sh("ls ~/.ouroboros/history").stdout, "");
    scratch.run(&["apply", &second]).exits(1).says("Start a new run");
}

#[test]
fn the_refs_of_a_run_in_a_worktree_go_after_the_worktree_has() {
    let scratch = counting("echo 2 >n");
    let script = "git worktree add -q --detach ../linked
        $OUROBOROS run ../linked/seed.yaml --checks-only && git worktree remove ../linked";
    scratch.sh(script).exits(0);
    scratch.run(&["cleanup"]).exits(0).says("kept: its work is not applied");
    scratch.run(&["cleanup", "--force"]).exits(0);
    assert_eq!(refs(&scratch), "refs/heads/main\n");
}
