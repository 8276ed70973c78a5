//! The work as a commit of the user's.

use serde_json::json;

use crate::follow_ups::{approved, library, output};
use crate::support::{Scratch, eventually, file_criterion};

/// All that a refusal must leave as it was.
pub(crate) const STATE: &str =
    "git for-each-ref refs/heads; git ls-files -s; git status --short; git worktree list
    cat *.sh notes.txt";

fn with_approved_work() -> (Scratch, String) {
    let scratch = library("");
    let id = approved(&scratch, &["run", "seed.yaml"]);
    (scratch, id)
}

pub(crate) fn hook(scratch: &Scratch, path: &str, script: &str) {
    scratch
        .write(path, format!("#!/bin/bash\n{script}\n"))
        .sh(&format!("chmod +x {path}"))
        .exits(0);
}

#[test]
fn a_commit_takes_nothing_of_the_users_staged_or_not() {
    let scratch = library("");
    scratch.write("long.txt", "a\n").commit().sh("git rm -q --cached notes.txt seed.yaml").exits(0);
    scratch.sh("git commit -qm 'lib: untrack'; echo b >> long.txt").exits(0);
    let id = approved(&scratch, &["run", "seed.yaml"]);
    let own_edits = "sed -i '1i # staged' test.sh; git add test.sh; sed -i '1i # unstaged' test.sh";
    scratch.sh(own_edits).exits(0);

    let committed = scratch.run(&["apply", &id, "--commit", "-m", "Double it"]).exits(0);
    committed.says("Committed 2 files").says("on main").says("long.txt, notes.txt");
    let added = |diff: &str| output(&scratch, &format!("git {diff} -U0 test.sh | grep '^+[^+]'"));
    assert_eq!(added("diff HEAD^ HEAD"), "+test \"$(twice 2)\" = 4");
    assert_eq!((added("diff --cached"), added("diff")), ("+# staged".into(), "+# unstaged".into()));
    assert_eq!(
        output(&scratch, "git status --short"),
        " M long.txt\nMM test.sh\n?? notes.txt\n?? seed.yaml"
    );
    assert_eq!(output(&scratch, "git reflog -1 --format='%gn %gs'"), "Ann commit: Double it");
}

#[test]
fn a_branch_leaves_the_files_alone_and_replaces_only_our_own_commit() {
    let (scratch, first) = with_approved_work();
    let before = output(&scratch, "git status --short; cat *.sh");
    scratch.run(&["apply", &first, "--branch", "topic/double"]).exits(0).says("on topic/double");
    let revised = approved(&scratch, &["revise", &first, "Call it double"]);
    scratch.run(&["apply", &revised, "--branch", "topic/double"]).exits(0);

    assert_eq!(output(&scratch, "git status --short; cat *.sh"), before);
    assert_eq!(output(&scratch, "git log --format=%an main..topic/double"), "Ann");
    assert_eq!(output(&scratch, "git diff --name-only main topic/double"), "lib.sh\ntest.sh");
    scratch.sh("git show topic/double:lib.sh").says("double()");

    scratch.sh("git branch mine $(git commit-tree -m mine -p topic/double HEAD^{tree})").exits(0);
    for (name, words) in
        [("mine", "exists already"), ("main", "checked out"), ("a..b", "no branch named")]
    {
        scratch.run(&["apply", &revised, "--branch", name]).exits(2).says(words);
    }
    scratch
        .run(&["apply", &first, "--branch", "old"])
        .exits(0)
        .says(&format!("{revised} has gone on"));
}

#[test]
fn whatever_refuses_a_commit_leaves_files_index_and_branches_as_they_were() {
    for (obstacle, words) in [
        ("hook pre-commit 'echo spoiled | tee lib.sh; git add lib.sh; exit 1'", "pre-commit hook"),
        ("hook commit-msg 'echo No ticket >&2; exit 1'", "No ticket"),
        ("hook reference-transaction 'test $1 != prepared || ! grep -q refs/heads/main'", "hook"),
        ("git config commit.gpgsign true; git config gpg.program false", "can sign"),
        ("git config --unset user.email; git config user.useConfigOnly true", "user.email"),
        ("touch .git/index.lock", "holds a lock"),
        ("git rev-parse HEAD > .git/MERGE_HEAD", "merge is under way"),
        ("echo mine >> lib.sh; git add lib.sh; git restore -s HEAD lib.sh", "only your index"),
        ("echo mine >> lib.sh", "ouroboros rebase"),
    ] {
        let (scratch, id) = with_approved_work();
        let define = r#"hook() { printf '#!/bin/bash\n%s\n' "$2" > .git/hooks/$1; chmod +x .git/hooks/$1; }"#;
        scratch.sh(&format!("{define}; {obstacle}")).exits(0);
        let before = output(&scratch, STATE);
        scratch.run(&["apply", &id, "--commit"]).exits(1).says(words);
        assert_eq!(output(&scratch, STATE), before, "{obstacle}");

        if words.contains("commit hook") {
            scratch.run(&["apply", &id, "--branch", "topic"]).exits(1).says("spoiled");
            assert_eq!(output(&scratch, STATE), before, "{obstacle}");
        }
    }
}

#[test]
fn hooks_have_their_tools_and_the_branch_and_may_change_the_commit() {
    for ref_format in ["files", "reftable"] {
        let (scratch, id) = with_approved_work();
        let migrate = format!("rm -r .git/logs; git refs migrate --ref-format={ref_format}");
        if ref_format != "files" && scratch.sh(&migrate).status != 0 {
            continue;
        }
        scratch
            .write(".git/info/exclude", "tools/\n")
            .sh("git config core.hooksPath tools/hooks")
            .exits(0);
        hook(&scratch, "tools/format", "sed -i '1i # formatted' $1");
        let format = "test \"$(git diff --cached --name-only | xargs)\" = 'lib.sh test.sh' &&
            test ! -e notes.txt && tools/format lib.sh && git add -A";
        hook(&scratch, "tools/hooks/pre-commit", format);
        let ticket = "sed -i \"1s,^,[$(git branch --show-current)] ,\" $1";
        hook(&scratch, "tools/hooks/prepare-commit-msg", ticket);
        hook(&scratch, "tools/hooks/post-commit", "git rev-parse HEAD > ../committed");

        scratch.run(&["apply", &id, "--branch", "AB-1"]).exits(0).says("[AB-1] lib: add");
        let committed = scratch.run(&["apply", &id, "--commit"]).exits(0).says("[main] lib: add");
        committed.says("Your hooks have changed lib.sh").says("Committed 2 files");
        assert!(scratch.read("lib.sh").starts_with("# formatted\n"));
        assert_eq!(output(&scratch, "git status --short"), "?? notes.txt\n?? seed.yaml");
        assert_eq!(scratch.read("../committed").trim(), output(&scratch, "git rev-parse HEAD"));
    }
}

/// Husky keeps its scripts so, and lint-staged takes a warning of git for the name of a file.
#[test]
fn git_warns_no_hook_of_a_folder_that_ignores_itself() {
    let (scratch, id) = with_approved_work();
    scratch.write("hooks/.gitignore", "*\n").sh("git config core.hooksPath hooks").exits(0);
    hook(&scratch, "hooks/pre-commit", "test \"$(git status --short 2>&1 | wc -l)\" = 2");
    scratch.run(&["apply", &id, "--commit"]).exits(0).says("Committed 2 files");
}

#[test]
fn the_commit_is_signed_with_the_users_key() {
    let (scratch, id) = with_approved_work();
    let sign =
        "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo \"signed with ${@: -1}\"";
    hook(&scratch, "../sign", sign);
    let settings = "git config commit.gpgsign true; git config user.signingkey anns-key
        git config gpg.program $PWD/../sign";
    scratch.sh(settings).exits(0);
    scratch.run(&["apply", &id, "--commit"]).exits(0);
    scratch.sh("git cat-file commit HEAD").says("gpgsig signed with anns-key");
}

#[test]
fn a_commit_that_is_killed_at_any_step_is_finished_by_the_same_command() {
    // Each hook hangs once: before the commit, after the files, and after HEAD has moved.
    for (name, condition) in [
        ("pre-commit", "true"),
        ("post-index-change", "test ${GIT_INDEX_FILE:-none} = none"),
        ("post-commit", "true"),
    ] {
        let (scratch, id) = with_approved_work();
        let reached = scratch.root.join("reached");
        let at = reached.display();
        let script = format!(
            "{condition} && mkdir {at} && while test ! -e {at}/go; do sleep 0.05; done; true"
        );
        hook(&scratch, &format!(".git/hooks/{name}"), &script);

        let mut running =
            scratch.program_to_signal().args(["apply", &id, "--commit"]).spawn().unwrap();
        eventually(|| reached.exists());
        running.kill().unwrap();
        running.wait().unwrap();
        scratch.write(reached.join("go"), "").run(&["apply", &id, "--commit"]).exits(0);
        let state = output(&scratch, "git log --format=%s; git status --short");
        assert_eq!(
            state, "lib: add a way to double\nlib: add sums\n?? notes.txt\n?? seed.yaml",
            "{name}"
        );
    }
}

#[test]
fn work_that_needs_uncommitted_changes_says_so() {
    for (work, words) in [
        ("echo '. ./helper' > main", "criterion 1 fails"),
        ("echo 'exit 0' | tee main >> helper", "further"),
    ] {
        let scratch = Scratch::new();
        scratch.seed(&json!([{"description": "It runs", "verify_command": "bash main"}])).commit();
        scratch.sh("git config user.name Ann; git config user.email ann@example.invalid").exits(0);
        let id = scratch.write("helper", "true\n").worker(work).run_checks_only().exits(0).id();
        for flags in [&["--commit"][..], &["--branch", "topic"]] {
            let refused = scratch.run(&[&["apply", &id], flags].concat()).exits(1);
            refused.says("not committed (helper)").says(words);
        }
        assert_eq!(output(&scratch, "git status --short"), "?? helper");

        scratch.commit().run(&["apply", &id, "--commit"]).exits(0).says("do the task");
        assert_eq!(output(&scratch, "git status --short; bash main"), "");
    }
}

#[test]
fn the_first_commit_of_a_repository_can_be_the_work_and_a_folder_without_git_is_told_so() {
    let scratch = Scratch::new();
    scratch.seed(&json!([file_criterion("a", &[])])).worker("touch a");
    let without_git = scratch.run_checks_only().exits(0).id();
    scratch.run(&["apply", &without_git, "--commit"]).exits(2).says("no git repository");

    scratch
        .sh("git init -qb main; git config user.name Ann; git config user.email a@example.invalid")
        .exits(0);
    hook(&scratch, ".git/hooks/pre-commit", "git diff --cached --name-only | grep -x a");
    scratch.run(&["apply", &scratch.run_checks_only().exits(0).id(), "--commit"]).exits(0);
    assert_eq!(output(&scratch, "git ls-files; git status --short"), "a\n?? seed.yaml");
}

#[test]
fn only_the_authored_files_that_pass_the_projects_lint_are_kept() {
    for flags in [&[][..], &["--commit"]] {
        let scratch = library("");
        let lint = "lint = \"! grep -l TODO *.sh\"\ntest = \"bash test.sh\"\n";
        scratch
            .write(".ouroboros/mechanical.toml", lint)
            .sh("git commit -qam 'lib: lint'")
            .exits(0);
        let file = |path: &str, remark: &str| {
            let content =
                format!(". ./lib.sh # {remark}\ndeclare -F twice && test \"$(twice 5)\" = 10\n");
            json!({"path": path, "content": content, "command": format!("bash {path}")})
        };
        let files = [file("tidy.sh", "fine"), file("untidy.sh", "TODO")];
        let terms =
            json!({"number": 1, "interface": ["lib.sh defines twice"], "test_files": files});
        scratch.reply("check-author", &json!({"criteria": [terms]}));
        let id = approved(&scratch, &["run", "seed.yaml"]);

        let applied =
            scratch.run(&[&["apply", &id, "--keep-checks", "--json"], flags].concat()).exits(0);
        let applied = applied.says("untidy.sh is not kept").says("lint check fails").json();
        assert_eq!(
            (&applied["kept_checks"], &applied["is_checked_tree"]),
            (&json!(["tidy.sh"]), &json!(true))
        );
        scratch.run(&["apply", &id]).exits(0);
        scratch.sh("bash tidy.sh && test ! -e untidy.sh").exits(0);
        assert_eq!(output(&scratch, "git ls-files tidy.sh").is_empty(), flags.is_empty());
    }
}

#[test]
fn the_prefix_of_a_branch_is_a_setting_that_each_run_keeps() {
    let scratch = Scratch::new();
    scratch.seed(&json!([file_criterion("a", &[])])).commit().worker("touch a");
    scratch.sh("git branch ooo").exits(0);
    scratch
        .configure("git.branch_prefix", "no such~")
        .run_checks_only()
        .exits(2)
        .says("git takes no");

    let ran = scratch.configure("git.branch_prefix", "ann/wip-").run_checks_only().exits(0);
    let branch = format!("ann/wip-{}", ran.id());
    assert_eq!(ran.json()["branch"], branch);
    scratch.configure("git.branch_prefix", "other/").run(&["apply", &branch]).exits(0);
    scratch.sh(&format!("git branch kept/{} {branch}", ran.id())).exits(0);
    scratch.run(&["cleanup"]).exits(0);
    let branches = output(&scratch, "git branch --format='%(refname:short)'");
    assert_eq!(branches, format!("kept/{}\nmain\nooo", ran.id()));
}
