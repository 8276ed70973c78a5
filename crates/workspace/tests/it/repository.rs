use std::path::{Path, PathBuf};
use std::process::Command;

use ouroboros_workspace::{Checkout, Error, Repository};
use tempfile::TempDir;

struct Project {
    scratch: TempDir,
    folder: PathBuf,
    repository: Repository,
}

fn sh(folder: &Path, script: &str) -> String {
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

const COMMIT: &str = "git init -q; git add -A; git -c user.name=t -c user.email=t@t commit -qm m";

impl Project {
    fn new(script: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("my project");
        fs_err::create_dir(&folder).unwrap();
        sh(&folder, script);
        let state = scratch.path().join("state");
        let history = (!Repository::tracks(&folder).unwrap()).then(|| state.join("history"));
        let repository = Repository::open(&folder, history.as_deref(), &state).unwrap();
        Self { scratch, folder, repository }
    }

    /// The base, and the tree that `script` makes of it in a checkout without the file `seed`.
    fn work(&self, script: &str) -> (String, String) {
        let base = self.repository.snapshot().unwrap();
        let checkout =
            Checkout::create(&self.repository, &base, &["seed".into()], None, self.scratch.path());
        let checkout = checkout.unwrap();
        sh(checkout.path(), script);
        (base, checkout.capture(&[]).unwrap())
    }

    fn paths(&self, tree: &str) -> Vec<String> {
        self.repository.files(tree).unwrap().keys().cloned().collect()
    }
}

#[test]
fn a_snapshot_has_uncommitted_work_and_disturbs_nothing() {
    let project = Project::new(&format!(
        "echo a >a; echo b >b; echo log >.gitignore; {COMMIT}
         rm b; echo new >new; echo x >log; echo KEY=1 >.env; echo s >staged; git add staged"
    ));
    let status = sh(&project.folder, "git status --short --branch");
    let base = project.repository.snapshot().unwrap();
    assert_eq!(project.paths(&base), [".gitignore", "a", "new", "staged"]);
    assert_eq!(sh(&project.folder, "git status --short --branch"), status);
}

#[test]
fn a_checkout_has_neither_the_seed_nor_the_history() {
    let project = Project::new(&format!("echo secret >seed; echo a >a; {COMMIT}"));
    let (base, tree) = project.work(
        "test ! -e seed; git fsck; test -z \"$(git status -s)\"; test -z \"$(git log --all -p | grep secret)\"; echo forged >seed
         mkdir app; cd app; git init -q; echo x >made",
    );
    let changes = project.repository.changes(&base, &tree).unwrap();
    assert_eq!(changes.iter().map(|change| &change.path).collect::<Vec<_>>(), ["app/made"]);
}

#[test]
fn apply_merges_with_later_edits_and_can_be_repeated() {
    let project = Project::new("seq 9 >n; echo x >gone");
    let (base, tree) = project.work("seq 10 >n; rm gone; mkdir d; echo y >d/new");
    sh(&project.folder, "seq 0 9 >n");
    assert_eq!(project.repository.apply(&base, &tree).unwrap(), ["d/new", "gone", "n"]);
    assert_eq!(
        sh(&project.folder, "cat n d/new; ls -A"),
        sh(&project.folder, "seq 0 10; printf 'y\nd\nn\n'")
    );
    assert!(project.repository.apply(&base, &tree).unwrap().is_empty());
}

#[test]
fn a_conflict_names_its_file_and_writes_nothing() {
    for (work, meanwhile, file) in [
        ("echo theirs >a", "echo ours >a", "a"),
        ("rm a", "echo ours >a", "a"),
        ("echo theirs >b", "echo ours >b; echo b >.gitignore", "b"),
        ("mkdir b; echo theirs >b/c", "echo ours >b", "b"),
    ] {
        let project = Project::new(&format!("echo a >a; {COMMIT}"));
        let (base, tree) = project.work(&format!("{work}; echo other >other"));
        sh(&project.folder, meanwhile);
        let refused = project.repository.apply(&base, &tree);
        assert!(matches!(&refused, Err(Error::Conflict(files)) if files == &[file]), "{refused:?}");
        assert_eq!(sh(&project.folder, &format!("test ! -e other; cat {file}")), "ours\n");
    }
}
