//! Arguments of the command that shows a run's change.

use clap::Args;

#[derive(Args)]
pub(crate) struct DiffArgs {
    pub(crate) id: String,
}
