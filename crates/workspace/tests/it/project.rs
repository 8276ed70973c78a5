//! A user's project, a worker's change to it, and what is on its disk.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use ouroboros_core::id::CommitId;
use ouroboros_workspace::{
    AppliedFiles, BasePack, Checkout, FilesLock, Repository, Result, TempFolder, WorkToApply, name,
};
use tempfile::TempDir;

pub(crate) const RUN: &str = "run";
pub(crate) const COMMIT: &str = "git init -q; git add -A; git commit -qm m";
/// A filter that keeps lines with `KEY=` out of commits.
pub(crate) const STRIP_KEYS: &str = "git init -q; echo '*.cfg filter=strip' >.gitattributes
    git config filter.strip.clean \"sed '/^KEY=/d'\"; git config filter.strip.smudge cat";

pub(crate) struct TestProject {
    scratch: TempDir,
    pub(crate) folder: PathBuf,
    pub(crate) repository: Repository,
}

/// The commit that a worker began from, and the one that it made.
pub(crate) struct TestWork {
    pub(crate) base: CommitId,
    pub(crate) candidate: CommitId,
}

/// Every file, link and folder but `.git`, with its mode and its content or target.
pub(crate) type Disk = BTreeMap<String, (String, String)>;

#[track_caller]
pub(crate) fn sh(folder: &Path, script: &str) -> String {
    let mut shell = Command::new("bash");
    shell.args(["-ec", script]).current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
    for role in ["AUTHOR", "COMMITTER"] {
        shell.env(format!("GIT_{role}_NAME"), "t").env(format!("GIT_{role}_EMAIL"), "t@t");
    }
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    name::from_bytes(&output.stdout)
}

pub(crate) fn wait<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

impl TestProject {
    pub(crate) fn new(script: &str) -> Self {
        Self::made_by(|folder| drop(sh(folder, script)))
    }

    pub(crate) fn made_by(make: impl FnOnce(&Path)) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("my project");
        fs_err::create_dir(&folder).unwrap();
        make(&folder);
        let state = scratch.path().join("state");
        let history = (!Repository::tracks(&folder).unwrap()).then(|| state.join("history"));
        let repository = Repository::open_or_begin(&folder, history.as_deref(), &state).unwrap();
        Self { scratch, folder, repository }
    }

    #[track_caller]
    pub(crate) fn sh(&self, script: &str) -> String {
        sh(&self.folder, script)
    }

    /// What `script` makes of the user's files, in a checkout without the file `seed`.
    pub(crate) fn work(&self, script: &str) -> TestWork {
        let base = self.repository.snapshot().unwrap().commit;
        TestWork { candidate: self.change(&base, |folder| drop(sh(folder, script))), base }
    }

    /// The commit of what `edit` makes of a checkout of `commit`.
    pub(crate) fn change(&self, commit: &CommitId, edit: impl FnOnce(&Path)) -> CommitId {
        let tree = self.repository.tree(commit).unwrap();
        let (place, withheld) = (TempFolder::new_in(self.scratch.path()).unwrap(), ["seed".into()]);
        let pack = Arc::new(BasePack::new(tree.clone(), self.scratch.path().into()));
        let checkout =
            Checkout::create(&self.repository, &tree, &withheld, None, pack, place.path());
        edit(wait(checkout).unwrap().path());
        // As after a crash, so that nothing is known of it but what is on disk.
        let checkout = wait(Checkout::reopen(&self.repository, place.path())).unwrap();
        let tree = wait(checkout.capture(&[])).unwrap().tree;
        self.repository.commit(&tree, Some(commit), "TestWork").unwrap()
    }

    pub(crate) fn changed_paths(&self, work: &TestWork) -> Vec<String> {
        let changes = self.repository.changes(&work.base, &work.candidate).unwrap();
        changes.into_iter().map(|change| change.path).collect()
    }

    pub(crate) fn lock(&self) -> FilesLock {
        wait(self.repository.lock_files()).unwrap()
    }

    pub(crate) fn apply(&self, work: &TestWork) -> Result<AppliedFiles> {
        self.apply_with(&self.lock(), work)
    }

    pub(crate) fn apply_with(&self, lock: &FilesLock, work: &TestWork) -> Result<AppliedFiles> {
        wait(lock.roll_back_interrupted())?;
        wait(lock.apply(WorkToApply {
            run: RUN.into(),
            base: work.base.clone(),
            candidate: work.candidate.clone(),
            additions: vec![],
            applied_before: self.repository.last_apply(RUN)?.and_then(|last| last.holds),
        }))
    }

    pub(crate) fn undo(&self) -> Result<Vec<String>> {
        undo_with(&self.lock())
    }

    pub(crate) fn disk(&self) -> Disk {
        let (mut disk, mut pending) = (Disk::new(), vec![self.folder.clone()]);
        while let Some(folder) = pending.pop() {
            for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
                let name = path.strip_prefix(&self.folder).unwrap().as_os_str().as_encoded_bytes();
                let about = path.symlink_metadata().unwrap();
                let content = match path.read_link() {
                    _ if name == b".git" => continue,
                    Ok(target) => target.into_os_string().into_encoded_bytes(),
                    _ if about.is_file() => fs_err::read(&path).unwrap(),
                    _ => vec![],
                };
                let mode = format!("{:o}", about.permissions().mode());
                disk.insert(name::from_bytes(name), (mode, name::from_bytes(&content)));
                pending.extend(about.is_dir().then_some(path));
            }
        }
        disk
    }
}

pub(crate) fn undo_with(lock: &FilesLock) -> Result<Vec<String>> {
    wait(lock.roll_back_interrupted())?;
    wait(lock.undo(RUN))
}
