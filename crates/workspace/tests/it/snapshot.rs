use ouroboros_core::id::TreeOrCommit;
use ouroboros_workspace::TreeEntry;

use crate::project::{COMMIT, TestProject};

fn paths(project: &TestProject, tree: &impl TreeOrCommit) -> Vec<String> {
    project.repository.files(tree).unwrap().keys().cloned().collect()
}

#[test]
fn a_snapshot_has_uncommitted_work_and_disturbs_nothing() {
    let project = TestProject::new(&format!(
        "echo a >a; echo b >b; echo log >.gitignore; {COMMIT}
         rm b; echo new >new; echo x >log; echo KEY=1 >.env; echo s >staged; git add staged"
    ));
    let status = project.sh("git status --short --branch");
    let base = project.repository.snapshot().unwrap().commit;
    assert_eq!(paths(&project, &base), [".gitignore", "a", "new", "staged"]);
    assert_eq!(project.sh("git status --short --branch"), status);
}

#[test]
fn edits_that_git_was_told_not_to_see_are_in_it_and_so_is_what_is_sparse() {
    let project = TestProject::new(&format!(
        "for f in skipped assumed both sparse; do echo old >$f; done; {COMMIT}
         git update-index --skip-worktree skipped both sparse
         git update-index --assume-unchanged assumed both
         rm sparse; for f in skipped assumed both; do echo mine >$f; done"
    ));
    let base = project.repository.snapshot().unwrap().commit;
    let show = format!("git show {base}:{{skipped,assumed,both,sparse}}");
    assert_eq!(project.sh(&show), "mine\nmine\nmine\nold\n");
    assert_eq!(project.sh("git ls-files -v"), "h assumed\ns both\nS skipped\nS sparse\n");
}

#[test]
fn a_blob_that_is_missing_is_explained_and_the_next_is_still_read() {
    let project = TestProject::new(r"printf 'a\n\0b' >binary; touch empty");
    let repository = &project.repository;
    let files = repository.files(&repository.snapshot().unwrap().commit).unwrap();
    let missing = TreeEntry { object: "1".repeat(40), ..files["empty"].clone() };
    for _ in 0..2 {
        assert_eq!(repository.read(&files["empty"]).unwrap(), b"");
        assert_eq!(repository.read(&files["binary"]).unwrap(), b"a\n\0b");
        let error = repository.read(&missing).unwrap_err().to_string();
        assert!(error.contains("no longer in the repository"), "{error}");
    }
}

#[test]
fn what_git_cannot_store_is_named_and_stops_nothing() {
    let project = TestProject::new(&format!(
        "echo a >a; echo p >pipe; {COMMIT}; echo b >a; rm pipe; mkfifo pipe; git init -q inner"
    ));
    let snapshot = project.repository.snapshot().unwrap();
    assert_eq!([snapshot.unreadable, snapshot.repositories], [["pipe"], ["inner"]]);
    assert_eq!(project.sh(&format!("git show {}:{{a,pipe}}", snapshot.commit)), "b\np\n");
}
