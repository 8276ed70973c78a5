//! Applying and undoing, with real kills, full disks and rights. The workspace's tests have the
//! rules.

use serde_json::json;

use crate::run::counting;
use crate::server::Server;
use crate::support::{PROGRAM, Ran, Scratch, eventually, file_criterion};

/// Each file's name, mode and content.
const FILES: &str =
    "find . -name .git -prune -o -type f -printf '%m ' -exec cksum {} ';' -o -print | sort";

/// An approved run that changes many files, the first of which the user has edited since.
fn many_changes() -> (Scratch, String) {
    let scratch = counting("echo 2 >n; sed -i 1s/^/W/ f*");
    scratch.sh("for n in $(seq 1000 1399); do seq 5 >f$n; done").exits(0);
    let id = scratch.commit().run_checks_only().exits(0).id();
    scratch.sh("echo mine >>f1000").exits(0);
    (scratch, id)
}

/// Sends `signal` to an apply once it has written its first file.
fn stop_apply(scratch: &Scratch, id: &str, signal: &str) -> Ran {
    loop {
        let mut applying = scratch.program_to_signal().args(["apply", id]).spawn().unwrap();
        let pid = applying.id();
        let freeze = format!(
            "until [[ $(<f1000) = W* ]] || ! kill -0 {pid}; do :; done
             kill -STOP {pid}; [[ $(<f1300) != W* ]]"
        );
        let is_midway = scratch.sh(&freeze).status == 0;
        if is_midway {
            scratch.sh(&format!("kill -{signal} {pid}; kill -CONT {pid}"));
            return Ran::of(applying);
        }
        // It was too quick for us on a busy machine.
        applying.kill().unwrap();
        applying.wait().unwrap();
        scratch.run(&["apply", id, "--undo"]).exits(0);
    }
}

#[test]
fn a_killed_apply_is_finished_or_undone_by_the_next_call() {
    let (scratch, id) = many_changes();
    let files = || scratch.sh(FILES).stdout;
    let before = files();
    scratch.run(&["apply", &id]).exits(0).says("401 files").says("--undo");
    let after = files();
    assert_eq!(scratch.read("f1000"), "W1\n2\n3\n4\n5\nmine\n");
    scratch.run(&["apply", "--undo"]).exits(0).says("Put back 401 files");

    stop_apply(&scratch, &id, "KILL");
    scratch.run_checks_only().exits(2).says("has written only some of its files");
    scratch.run(&["cleanup", "--force"]).exits(0).says("kept: its apply was killed");
    scratch.run(&["apply", &id]).exits(0).says("had been killed");
    assert_eq!(files(), after);
    scratch.run(&["apply", &id, "--undo"]).exits(0);

    stop_apply(&scratch, &id, "KILL");
    scratch.run(&["apply", "--undo"]).exits(0);
    assert_eq!(files(), before);
    scratch.run(&["apply", "--undo"]).exits(0).says("is left to undo");
    assert_eq!(scratch.run(&["status", "execution", &id, "--json"]).json()["applied"], false);

    stop_apply(&scratch, &id, "HUP").exits(0);
    assert_eq!(files(), after);
    scratch.run(&["apply", "--undo"]).exits(0);
    stop_apply(&scratch, &id, "INT");
    assert!([&before, &after].contains(&&files()));
}

#[test]
fn what_a_reset_takes_after_a_killed_apply_is_still_there() {
    let (scratch, id) = many_changes();
    stop_apply(&scratch, &id, "KILL");
    scratch.sh("git reset -q --hard").exits(0);
    let said = scratch.run(&["apply", "--undo"]).exits(0).says("so they stay: f1000.").stdout;
    let folder = said.lines().find_map(|line| line.strip_prefix("What they held before is in "));
    assert_eq!(scratch.read(format!("{}/f1000", folder.unwrap())), "1\n2\n3\n4\n5\nmine\n");
}

#[test]
fn two_applies_at_once_take_turns() {
    let (scratch, id) = many_changes();
    let other = scratch.worker("echo 2 >n; sed -i '3s/$/X/' f*").run_checks_only().exits(0).id();
    let start = |id| scratch.command(PROGRAM).args(["apply", id]).spawn().unwrap();
    for applying in [start(&id), start(&other), start(&id)] {
        Ran::of(applying).exits(0);
    }
    assert_eq!(scratch.sh("cat f* | sort -u | xargs").stdout, "2 3X 4 5 W1 mine\n");
}

#[test]
fn a_full_disk_leaves_every_file_as_it_was() {
    // With git the new files are staged on the project's own disk, and without it on another.
    for prepare in ["", "rm -rf .git"] {
        let scratch = counting("echo 2 >n; sed -i 1s/^/W/ a; seq 200000 >z");
        if !scratch.has("unshare -rm mount -t tmpfs none ~") {
            return;
        }
        let script = format!(
            "set -e; seq 5 >a; {prepare}
             cp -a . ../copy; mount -t tmpfs -o size=8m none $PWD; cd $PWD; cp -a ../copy/. .
             id=$($OUROBOROS run seed.yaml --checks-only --json | grep -om1 'orch_[0-9a-f]*')
             echo mine >>a; head -c $(($(df --output=avail -k . | tail -1) - 500))k /dev/zero >.env
             before=$({FILES}); $OUROBOROS apply $id && exit 9; [ \"$({FILES})\" = \"$before\" ]
             rm .env; $OUROBOROS apply $id; grep W1 a; grep mine a"
        );
        let ran = scratch.write("../script", script).sh("unshare -rm bash ../script");
        ran.exits(0).says("Free some space");
    }
}

#[test]
fn a_folder_that_cannot_be_written_leaves_every_file_as_it_was() {
    let scratch = counting("echo 2 >n; rm a; echo 2 >z/f");
    if !scratch.can_drop_privileges() {
        return;
    }
    let id = scratch.write("a", "1").write("z/f", "1").run_checks_only().exits(0).id();
    for call in [format!("apply {id}"), format!("apply {id} --undo")] {
        let before = scratch.sh(FILES).stdout;
        let refused = scratch.sh_unprivileged(&format!("chmod 555 z; $OUROBOROS {call}"));
        refused.exits(1).says("Your files are as they were. Give yourself access");
        assert_eq!(scratch.sh(FILES).stdout, before);
        scratch.sh_unprivileged(&format!("chmod 755 z; $OUROBOROS {call}")).exits(0);
    }
}

#[test]
fn a_conflict_under_the_flag_changes_neither_the_state_nor_the_kept_generation() {
    let (edited, wait) = std::sync::mpsc::channel::<()>();
    let wait = std::sync::Mutex::new(wait);
    let server = Server::start(move |_, _| (200, json!(wait.lock().unwrap().recv().is_ok())));
    let worker = "echo 0 >n; [ $OUROBOROS_GENERATION = 2 ] && tell working && echo 2 >n";
    let scratch = counting(&(server.tell() + worker));
    scratch.configure("execution.ac_retry_attempts", "0");
    let running = crate::crash::start(&scratch, &["--checks-only", "--apply"]);
    eventually(|| !server.told().is_empty());
    scratch.write("n", "mine\n");
    drop(edited);

    let ran = Ran::of(running).exits(1).says("conflicts: n");
    let standing = || {
        let report = scratch.run(&["status", "execution", &ran.id(), "--json"]).json();
        json!(["state", "verdict", "kept_generation", "applied"].map(|field| &report[field]))
    };
    assert_eq!(standing(), json!(["completed", "approved", 2, false]));
    scratch.run(&["apply", &ran.id()]).exits(1);
    assert_eq!(standing(), json!(["completed", "approved", 2, false]));
    scratch.write("n", "1\n").run(&["resume", &ran.id()]).exits(0);
    assert_eq!(standing(), json!(["completed", "approved", 2, true]));
    assert_eq!(scratch.read("n"), "2\n");
}

#[test]
fn applying_again_after_more_work_brings_only_what_is_new() {
    let scratch = Scratch::new();
    scratch.seed(&json!([file_criterion("f1", &[]), file_criterion("f2", &[])])).commit();
    scratch.worker(
        "[ $OUROBOROS_CRITERIA = $OUROBOROS_GENERATION ] && echo work >f$OUROBOROS_CRITERIA",
    );
    let id = scratch.run_checks_only().exits(1).id();
    scratch.run(&["apply", &id, "--force"]).exits(0);
    scratch.write("f1", "mine\n").run(&["evolve", &id]).exits(0).says("ouroboros apply");
    assert_eq!(scratch.run(&["apply", &id, "--json"]).exits(0).json()["files"], json!(["f2"]));
    scratch.run(&["apply", "--undo"]).exits(0);
    assert_eq!(scratch.run(&["apply", &id, "--json"]).exits(0).json()["files"], json!(["f2"]));
    assert_eq!(scratch.read("f1") + &scratch.read("f2"), "mine\nwork\n");
}

#[test]
fn an_undo_in_a_copy_of_the_project_leaves_the_original_alone() {
    let scratch = counting("echo 2 >n");
    scratch.run(&["run", "seed.yaml", "--checks-only", "--apply"]).exits(0);
    scratch.sh("cp -a . ../copy; cd ../copy; $OUROBOROS apply --undo").exits(0);
    assert_eq!(scratch.read("n") + &scratch.read("../copy/n"), "2\n1\n");
}

#[test]
fn an_apply_is_undone_in_a_folder_that_has_been_given_a_repository_since() {
    let scratch = counting("echo 2 >n");
    scratch
        .sh("rm -rf .git; $OUROBOROS run seed.yaml --checks-only --apply && git init -q")
        .exits(0);
    scratch.run(&["apply", "--undo"]).exits(0);
    assert_eq!(scratch.read("n"), "1\n");
}

#[test]
fn a_killed_apply_of_format_1_is_taken_back() {
    let scratch = counting("");
    let record = include_str!("../../testdata/apply-record-1.json");
    scratch.write(".git/ouroboros/pending.json", record);
    scratch.write(".git/ouroboros/orch_0123456789ab/1/1", "1\n");
    scratch.sh("echo 2 >n; mkdir d; ln -s ../n d/link").exits(0);
    scratch.run(&["apply", "--undo"]).exits(0);
    assert_eq!(scratch.sh("git status -s; ls").stdout, "n\nseed.yaml\n");
}
