//! Repositories as users have them, and what a run may and may not do to one.

use serde_json::json;

use crate::attempts::Stopped;
use crate::run::counting;
use crate::support::{Scratch, file_criterion};

/// Every file of the repository, with a sum of its content.
const GIT_FOLDER: &str = "find .git -type f -exec cksum {} + | sort";

fn with_lfs(worker: &str) -> Option<Scratch> {
    let scratch = counting(worker);
    let setup = "git lfs install && git lfs track '*.bin' && seq 9000 | tee kept.bin >edited.bin";
    scratch.has("git lfs version").then(|| {
        scratch.sh(setup).exits(0);
        scratch.commit();
        scratch
    })
}

#[test]
fn under_lfs_a_worker_can_restore_a_file_and_the_user_gets_no_pointer() {
    let worker = "echo try >>kept.bin; git checkout -- kept.bin; echo 2 >n; echo more >>edited.bin";
    let Some(scratch) = with_lfs(worker) else { return };
    let ran = scratch.run(&["run", "seed.yaml", "--checks-only", "--apply", "--json"]).exits(0);
    assert_eq!(ran.json()["changed_files"], json!(["edited.bin", "n"]));
    scratch.sh("seq 9000 | cmp kept.bin && { seq 9000; echo more; } | cmp edited.bin").exits(0);
}

#[test]
fn a_pointer_whose_file_was_never_fetched_can_be_moved() {
    let Some(scratch) = with_lfs("echo 2 >n; mv kept.bin moved.bin") else { return };
    scratch.sh("rm -r .git/lfs *.bin; GIT_LFS_SKIP_SMUDGE=1 git checkout -q .").exits(0);
    let pointer = scratch.read("kept.bin");
    scratch.run(&["run", "seed.yaml", "--checks-only", "--apply"]).exits(0);
    assert_eq!(scratch.read("moved.bin"), pointer);
}

#[test]
fn a_dry_run_writes_nothing_to_the_repository() {
    let Some(scratch) = with_lfs("") else { return };
    let before = scratch.write("new", "untracked").write("new.bin", "too").sh(GIT_FOLDER).stdout;
    scratch.run(&["run", "seed.yaml", "--checks-only", "--dry-run"]).exits(0);
    assert_eq!(scratch.sh(GIT_FOLDER).stdout, before);
    assert_eq!(scratch.sh("ls ../tmp").stdout, "");
}

#[test]
fn a_blobless_clone_fetches_once() {
    let scratch = counting("test -e out/40 && echo 2 >n");
    scratch.sh("mkdir out; for n in $(seq 40); do echo file $n >out/$n; done").exits(0);
    let script = "git config uploadpack.allowFilter true
        git clone -q --filter=blob:none --sparse file://$PWD ../clone; cd ../clone
        packs() { ls .git/objects/pack/*.pack | wc -l; }; before=$(packs)
        $OUROBOROS run seed.yaml --checks-only --apply >&2; echo $? $(($(packs) - before)) $(ls)";
    assert_eq!(scratch.commit().sh(script).stdout, "0 1 n seed.yaml\n");
}

#[test]
fn what_could_only_go_wrong_is_refused_before_any_work() {
    let two_repositories =
        "rm -rf .git n; git init -q cellar; git init -q pantry; touch {cellar,pantry}/f";
    let old_git = r#"mkdir ../bin; printf '#!/bin/sh\ncase "$*" in *version) echo git version 2.34.1;; *) exec %s "$@";; esac' $(which git) >../bin/git
        chmod +x ../bin/git; PATH=$(realpath ../bin):$PATH"#;
    let foreign = if cfg!(target_os = "linux") { "seatbelt" } else { "landlock" };
    let sandbox = format!("$OUROBOROS config set checks.sandbox {foreign}");
    for (setup, status, words) in [
        ("git branch ooo", 2, "git branch -m ooo NAME"),
        (two_repositories, 2, "only other repositories: cellar, pantry"),
        (&sandbox, 2, "config set checks.sandbox auto"),
        (old_git, 1, "Install git 2.38"),
    ] {
        for flag in ["", "--dry-run"] {
            let scratch = counting("echo 2 >n");
            let ran =
                scratch.sh(&format!("{setup}\n$OUROBOROS run seed.yaml --checks-only {flag}"));
            ran.exits(status).says(words);
            assert_eq!(scratch.run(&["status", "executions", "--json"]).json(), json!([]));
        }
    }
}

#[test]
fn a_resume_is_refused_if_the_named_sandbox_has_gone() {
    let Stopped { scratch, id, .. } = Stopped::by("TERM", "none");
    let foreign = if cfg!(target_os = "linux") { "seatbelt" } else { "landlock" };
    scratch.configure("checks.sandbox", foreign).run(&["resume", &id]).exits(2).says(foreign);
}

#[test]
fn a_resume_neither_drops_a_commit_of_the_users_nor_moves_a_branch_that_is_checked_out() {
    let Stopped { scratch, id, .. } = Stopped::by("TERM", "auto");
    scratch.sh(&format!("git worktree add -q ../linked ooo/{id}")).exits(0);
    scratch.run(&["resume", &id]).exits(4).says("is checked out");
    let commit = "git -C ../linked -c user.name=t -c user.email=t@t commit -qm mine --allow-empty";
    scratch.sh(&format!("{commit} && git worktree remove ../linked")).exits(0);
    scratch.run(&["resume", &id]).exits(4).says("has commits of yours");

    scratch.sh(&format!("git branch -m ooo/{id} mine")).exits(0);
    scratch.run(&["resume", &id]).exits(0).says("Spent    2 calls");
    assert_eq!(
        scratch.sh(&format!("git log -1 --format=%s mine; git show ooo/{id}:n")).stdout,
        "mine\n2\n"
    );
}

#[test]
fn a_branch_that_is_checked_out_during_an_attempt_stays_and_the_attempt_does_too() {
    let scratch = Scratch::new();
    scratch
        .seed(&json!([file_criterion("made", &[])]))
        .commit()
        .configure("checks.sandbox", "none");
    // With no sandbox, the worker can stand in for a user who looks at the branch meanwhile.
    let look = "git switch -q $(git branch --format='%(refname:short)' --list 'ooo/*')";
    scratch.worker(&format!("touch made; cd '{}'; {look}", scratch.project.display()));
    let id = scratch.run_checks_only().exits(4).says("is checked out").id();
    assert_eq!(scratch.sh("git status -s; git switch -q main").stdout, "");
    scratch.run(&["resume", &id]).exits(0).says("Spent    1 call");
}
