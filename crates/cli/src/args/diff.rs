//! Arguments of the command that shows a run's change.

use std::path::PathBuf;

use clap::Args;

#[derive(Args)]
pub(crate) struct DiffArgs {
    pub(crate) id: String,
    /// Show only these files or folders, named from the top of the project
    #[arg(value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,
    /// Show only the files, with their labels and counts
    #[arg(long)]
    pub(crate) stat: bool,
    /// Show only the work that was done for this criterion
    #[arg(long, value_name = "N")]
    pub(crate) criterion: Option<usize>,
    /// Show only what a revision has changed in the earlier run's work
    #[arg(long, conflicts_with = "criterion")]
    pub(crate) new: bool,
    /// Write git's own patch, binary files included, to a file or to `git apply`
    #[arg(long, conflicts_with = "stat")]
    pub(crate) patch: bool,
}
