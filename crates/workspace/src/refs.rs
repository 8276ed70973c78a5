//! Branches and other refs.

use ouroboros_core::id::CommitId;

use crate::git::EMAIL;
use crate::{Repository, Result};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ref {
    /// In full, such as `refs/heads/main`.
    pub name: String,
    pub commit: CommitId,
    /// Whether we made that commit, and not the user.
    pub is_our_commit: bool,
    /// Whether any worktree has it checked out.
    pub is_checked_out: bool,
}

impl Repository {
    /// The refs that have one of these names, or lie beneath one.
    pub fn refs(&self, names: &[&str]) -> Result<Vec<Ref>> {
        let format = "--format=%(refname) %(objectname) \
            %(if)%(worktreepath)%(then)used%(else)free%(end) %(committeremail:trim)";
        let listed = self.git("for-each-ref").args([format]).args(names).text()?;
        let read = |line: &str| {
            let [name, commit, usage, email] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            let (is_our_commit, is_checked_out) = (email == EMAIL, usage == "used");
            Some(Ref {
                name: name.into(),
                commit: CommitId::new(commit),
                is_our_commit,
                is_checked_out,
            })
        };
        Ok(listed.lines().filter_map(read).collect())
    }

    /// The names of the refs beneath `prefix` that HEAD descends from. An unborn HEAD has none.
    pub fn merged_refs(&self, prefix: &str) -> Vec<String> {
        let listed = self.git("for-each-ref --format=%(refname) --merged HEAD").args([prefix]);
        // Git fails on an unborn HEAD.
        listed.text().unwrap_or_default().lines().map(String::from).collect()
    }

    /// The branch that `revision` names, here or on a remote, without the remote's name.
    pub fn branch_named_by(&self, revision: &str) -> Option<String> {
        let ask = self.git("rev-parse --verify --symbolic-full-name --end-of-options");
        // Git fails on an unborn HEAD, and that has no commit to go on from.
        let full = ask.args([revision]).text().ok()?;
        let of_remote = || Some(full.strip_prefix("refs/remotes/")?.split_once('/')?.1);
        full.strip_prefix("refs/heads/").or_else(of_remote).map(String::from)
    }

    /// Whether git would take `name` for a branch.
    pub fn is_branch_name(&self, name: &str) -> bool {
        let is_well_formed = self.git("check-ref-format").args([format!("refs/heads/{name}")]);
        !name.starts_with('-') && name != "HEAD" && is_well_formed.run().is_ok()
    }

    /// The ref with exactly this full name.
    pub fn find_ref(&self, name: &str) -> Result<Option<Ref>> {
        Ok(self.refs(&[name])?.into_iter().find(|found| found.name == name))
    }

    /// For a ref that only we write.
    pub fn set_ref(&self, name: &str, commit: &CommitId) -> Result<()> {
        self.git("update-ref").args([name, commit.as_str()]).run()
    }

    /// Fails if somebody has moved the ref, or made it, since it was seen at `from`.
    pub fn move_ref(&self, name: &str, from: Option<&CommitId>, to: &CommitId) -> Result<()> {
        self.git("update-ref").args([name, to, from.map_or("", CommitId::as_str)]).run()
    }

    /// Deletes all of them, or none if one has moved since it was listed.
    pub fn delete_refs(&self, refs: &[Ref]) -> Result<()> {
        let lines = refs.iter().map(|Ref { name, commit, .. }| format!("delete {name} {commit}\n"));
        self.git("update-ref --stdin").input(lines.collect::<Vec<_>>().concat()).run()
    }
}
