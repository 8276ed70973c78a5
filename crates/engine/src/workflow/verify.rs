//! Judges a change that somebody else made, with no model and no worker.

use ouroboros_core::candidate::{Candidate, Contribution};
use ouroboros_core::event::Base;
use ouroboros_core::limits::Limits;
use ouroboros_workspace::Repository;

use crate::durable::keys;
use crate::names::{RUN_PREFIX, new_session_id};
use crate::workflow::run::Beginning;
use crate::{Engine, Error, Report, Result, RunRequest};

impl Engine {
    /// Evaluates what `head` adds to `base`. Without a `head`, that is the files as they are now.
    ///
    /// `overrides` is a text that stands in place of the base's `mechanical.toml`.
    pub async fn verify(
        &self,
        mut request: RunRequest,
        base: &str,
        head: Option<&str>,
        overrides: Option<String>,
    ) -> Result<Report> {
        self.require_named_sandbox()?;
        request.folder = self.folders.project(&request.folder)?;
        request.options.checks_only = true;
        if !Repository::tracks(&request.folder)? {
            let cause = format!("{} is not in a git repository", request.folder.display());
            return Err(Error::input(cause, "Run this where the branch is."));
        }
        let repository = Repository::open(&request.folder, None, &self.folders.state)?;
        let fetch = "Check the name. In a shallow clone, fetch it first: `git fetch --unshallow`.";
        let resolve = |name: &str| {
            repository
                .resolve(name)
                .map_err(|_| Error::input(format!("git knows no commit `{name}`"), fetch))
        };
        let commit = match head {
            Some(head) => resolve(head)?,
            None => self.snapshot(&repository).await?.commit,
        };
        // What the base branch gained since is not this change's doing.
        let fork = repository.merge_base(&resolve(base)?, &commit);
        let fork = fork.map_err(|_| {
            Error::input(format!("`{base}` has no history in common with the change"), fetch)
        })?;

        let criteria = request.seed.criteria().map(|(number, _)| number).collect();
        let contributions = vec![Contribution { criteria, from: fork.clone(), to: commit.clone() }];
        let id = new_session_id(RUN_PREFIX);
        let base = Base { overrides, ..Base::at(fork) };
        let beginning = Beginning::at(base, &commit);
        let session = self.create_run(&id, request, None, &repository, beginning).await?;
        let branch = head.unwrap_or("HEAD").into();
        session.commit(
            &keys::CANDIDATE,
            Candidate { commit, branch, contributions, undone: vec![], revealed: vec![] },
        )?;
        self.finish_run(session, Limits::default()).await
    }
}
