//! Arguments of the commands that take judged work the rest of the way.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use ouroboros_engine::Wording;

use super::run::WorkArgs;

#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "flags")]
pub(crate) struct ReviseArgs {
    /// The run whose work is to change, or a revision that has asked you something, or `last`
    pub(crate) id: String,
    /// What to change
    #[arg(required_unless_present_any = ["file", "from_pr"], conflicts_with = "file")]
    pub(crate) text: Option<String>,
    /// Take the words from this file
    #[arg(long, value_name = "FILE")]
    pub(crate) file: Option<PathBuf>,
    /// Take the open review comments of its pull request, after showing them
    #[arg(long)]
    pub(crate) from_pr: bool,
    /// Take those comments without asking
    #[arg(long, short)]
    pub(crate) yes: bool,
    /// Show the words and the Seed that they would change, and spend nothing
    #[arg(long, short = 'n', conflicts_with = "detach")]
    pub(crate) dry_run: bool,
    /// End at the first verdict
    #[arg(long)]
    pub(crate) no_auto_evolve: bool,
    #[command(flatten)]
    pub(crate) work: WorkArgs,
}

#[derive(Args)]
pub(crate) struct RebaseArgs {
    pub(crate) id: String,
    /// A branch or a commit [default: your files as they are]
    #[arg(long, value_name = "REF")]
    pub(crate) onto: Option<String>,
    // A rebase always ends at its first verdict. Whoever has typed this for `run` types it here too.
    #[arg(long, hide = true)]
    no_auto_evolve: bool,
    #[command(flatten)]
    pub(crate) work: WorkArgs,
}

#[derive(Args)]
#[command(group = ArgGroup::new("committing"))]
#[expect(clippy::struct_excessive_bools, reason = "flags")]
pub(crate) struct ApplyArgs {
    /// A run's id, or `last`. With `--undo` it may be left out, for the last apply in this folder
    #[arg(required_unless_present = "undo")]
    pub(crate) id: Option<String>,
    /// Commit it too, as you, and nothing else of yours
    #[arg(long, group = "committing")]
    pub(crate) commit: bool,
    /// Commit it on this new branch instead, and leave your files alone
    #[arg(long, short, value_name = "NAME", group = "committing")]
    pub(crate) branch: Option<String>,
    /// The commit's message [default: one in the manner of your log]
    #[arg(long, short, value_name = "TEXT", requires = "committing")]
    pub(crate) message: Option<String>,
    /// Add the check author's test files too, if they pass the project's checks
    #[arg(long)]
    pub(crate) keep_checks: bool,
    /// Even if it is not approved, or fails without your uncommitted changes
    #[arg(long)]
    pub(crate) force: bool,
    /// Put back what the last apply replaced
    #[arg(long, conflicts_with_all = ["force", "committing", "keep_checks"])]
    pub(crate) undo: bool,
}

#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "flags")]
pub(crate) struct PullRequestArgs {
    pub(crate) id: String,
    /// The branch to push [default: that of `apply --branch`, or one named after the goal]
    #[arg(long, short, value_name = "NAME")]
    pub(crate) branch: Option<String>,
    /// The branch that it is to go into [default: the one that the run began on]
    #[arg(long, value_name = "NAME")]
    pub(crate) base: Option<String>,
    /// The git remote to push to [default: origin]
    #[arg(long, value_name = "NAME")]
    pub(crate) remote: Option<String>,
    /// The repository to open it in, as OWNER/NAME [default: the project's]
    #[arg(long, short = 'R')]
    pub(crate) repo: Option<String>,
    /// The commit's message, whose first line is the title [default: one in the manner of your log]
    #[arg(long, short, value_name = "TEXT")]
    pub(crate) message: Option<String>,
    /// Add the check author's test files too, if they pass the project's checks
    #[arg(long)]
    pub(crate) keep_checks: bool,
    /// As a draft, even if the work is approved
    #[arg(long)]
    pub(crate) draft: bool,
    /// Even if it fails without your uncommitted changes
    #[arg(long)]
    pub(crate) force: bool,
    /// Show all that would be sent, and contact nobody
    #[arg(long, short = 'n')]
    pub(crate) dry_run: bool,
    /// Send it without asking
    #[arg(long, short)]
    pub(crate) yes: bool,
}

/// At the command line there is time for a model, unless the user has given the `message`.
pub(crate) fn wording(message: Option<String>) -> Wording {
    message.map_or(Wording::ByModel, Wording::Given)
}
