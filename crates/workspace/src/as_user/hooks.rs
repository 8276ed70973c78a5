//! The user's commit hooks, run in a copy of the files that are to be committed.
//!
//! So a hook sees nothing else of the user's, and one that rewrites a file and then refuses has
//! changed none of theirs. The copy is a linked work tree that the repository has no record of.

use std::path::{Path, PathBuf};

use ouroboros_core::id::TreeId;

use super::NewCommit;
use crate::folder::TempFolder;
use crate::git::Git;
use crate::index::{Index, KEEP_LFS_POINTERS};
use crate::{Ref, Repository, Result, in_background, name, platform};

const HOOKS: [&str; 3] = ["pre-commit", "prepare-commit-msg", "commit-msg"];
/// Git warns of a link by one of these names, and tools that read its output then fail.
const NEVER_READ_THROUGH_A_LINK: [&str; 2] = [".gitignore", ".gitattributes"];

pub(super) struct HookRun {
    /// The user's own, even where their setting names a folder that the work has changed.
    hooks: PathBuf,
    index: Index,
    git_dir: PathBuf,
    /// A branch that is there only so that hooks can ask for its name.
    borrowed_branch: Option<Ref>,
    _folder: TempFolder,
}

impl HookRun {
    /// Nothing, if the user has no such hook.
    pub(super) async fn prepare(
        repository: &Repository,
        new: &NewCommit<'_>,
    ) -> Result<Option<Self>> {
        let ask = repository.users_git("rev-parse --path-format=absolute --git-path hooks");
        let hooks = PathBuf::from(ask.ask_user().await?);
        if !HOOKS.iter().any(|hook| hooks.join(hook).is_file()) {
            return Ok(None);
        }

        let folder = TempFolder::new()?;
        let (files, git_dir) = (folder.path().join("files"), folder.path().join("git"));
        for path in [&files, &git_dir.join("refs"), &git_dir.join("reftable")] {
            fs_err::create_dir_all(path)?;
        }
        let line = |start: &str, path: &Path| {
            [start.as_bytes(), path.as_os_str().as_encoded_bytes()].concat()
        };
        fs_err::write(files.join(".git"), line("gitdir: ", &git_dir))?;
        fs_err::write(git_dir.join("commondir"), line("", repository.storage()))?;
        fs_err::write(git_dir.join("HEAD"), "ref: refs/heads/unborn-for-hooks\n")?;

        let index = Index::over(repository, files, git_dir.join("index"))?;
        let (filled, tree) = (index.clone().with_settings(&[KEEP_LFS_POINTERS]), new.tree.clone());
        in_background(move || {
            filled.git("read-tree").args([tree]).run()?;
            filled.git("checkout-index --all --index").run()?;
            link_ignored_files(&filled.repository, &filled.work_tree)
        })
        .await?;

        let mut run = Self { hooks, index, git_dir, borrowed_branch: None, _folder: folder };
        run.point_head_at(new)?;
        Ok(Some(run))
    }

    /// Returns the files and the message as the hooks have left them.
    pub(super) async fn run(self, message: &str) -> Result<(TreeId, String)> {
        let file = self.git_dir.join("COMMIT_EDITMSG");
        fs_err::write(&file, message)?;
        let arguments = [vec![], vec![file.as_path(), Path::new("message")], vec![file.as_path()]];

        let setting = [format!("core.hooksPath={}", self.hooks.display())];
        for (hook, arguments) in HOOKS.into_iter().zip(arguments) {
            let git = Git::as_user(&self.index.work_tree, &setting, "hook run --ignore-missing");
            let git = git.env("GIT_INDEX_FILE", &self.index.file).env("GIT_EDITOR", ":");
            git.args([hook, "--"]).args(arguments).ask_user().await.map_err(|error| {
                let hint = if hook == HOOKS[0] {
                    "Have the work changed with `ouroboros revise`, or apply it without a commit \
                     and correct it yourself."
                } else {
                    "Give a message that it takes with `--message`."
                };
                error.refusal(&format!("your {hook} hook has refused the commit"), hint)
            })?;
        }
        let message = self.index.git("stripspace").input(fs_err::read(&file)?).text()?;
        Ok((self.index.write_tree()?, message + "\n"))
    }

    /// Hooks compare the files with HEAD, and some refuse a branch or copy a ticket from its name.
    fn point_head_at(&mut self, new: &NewCommit<'_>) -> Result<()> {
        let repository = &self.index.repository;
        let git = |words| Git::new(&self.index.work_tree, words);
        if let Some(name) = new.branch.map(|branch| format!("refs/heads/{branch}")) {
            if let (None, Some(parent)) = (repository.find_ref(&name)?, new.parent) {
                repository.move_ref(&name, None, parent)?;
                self.borrowed_branch = repository.find_ref(&name)?;
            }
            if repository.find_ref(&name)?.as_ref().map(|tip| &tip.commit) == new.parent {
                return git("symbolic-ref HEAD").args([name]).run();
            }
        }
        new.parent.map_or(Ok(()), |parent| git("update-ref --no-deref HEAD").args([parent]).run())
    }
}

impl Drop for HookRun {
    fn drop(&mut self) {
        if let Some(branch) = self.borrowed_branch.take()
            && let Err(error) = self.index.repository.delete_refs(&[branch])
        {
            tracing::warn!(%error, "a branch that was made for the hooks is left");
        }
    }
}

/// Hooks call tools that git ignores, such as those in `node_modules`. An ignored folder becomes a
/// folder of links, because a pattern that ends in `/` would not match a link to it.
fn link_ignored_files(repository: &Repository, copy: &Path) -> Result<()> {
    let ignored = repository.git("ls-files -z --others --ignored --exclude-standard --directory");
    let mut names = Vec::new();
    for listed in ignored.records()? {
        let path = name::to_path(&listed);
        if listed.ends_with('/') {
            let entries = repository.root().join(&path).read_dir().into_iter().flatten().flatten();
            names.extend(entries.map(|entry| path.join(entry.file_name())));
        } else {
            names.push(path);
        }
    }

    for name in names {
        let link = copy.join(&name);
        let mut places = link.ancestors().take_while(|place| *place != copy);
        // Nothing is made through a link, which the work may have pointed anywhere.
        if places.all(|place| !place.is_symlink() && !place.is_file()) && !link.exists() {
            fs_err::create_dir_all(link.parent().unwrap_or(copy))?;
            let original = repository.root().join(&name);
            if original.is_file()
                && NEVER_READ_THROUGH_A_LINK.iter().any(|file| name.ends_with(file))
            {
                fs_err::copy(original, link)?;
            } else {
                platform::symlink(&original, &link)?;
            }
        }
    }
    Ok(())
}
