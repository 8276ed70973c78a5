//! Arguments of the commands that show the work.

use std::path::PathBuf;

use clap::{Args, Subcommand};

#[derive(Args)]
pub(crate) struct TuiArgs {
    /// A run or an interview to open, or `last`
    #[arg(value_name = "ID", num_args = 0..=2)]
    pub(crate) words: Vec<String>,
    #[arg(long, hide = true)]
    pub(crate) db_path: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct ReportArgs {
    pub(crate) id: String,
    /// Write one self-contained page
    #[arg(long, value_name = "FILE")]
    pub(crate) html: Option<PathBuf>,
    /// Print a pull request's description, or write it to a file. This is the default
    #[arg(long, value_name = "FILE")]
    #[expect(clippy::option_option, reason = "the flag's value may be left out")]
    pub(crate) markdown: Option<Option<PathBuf>>,
    /// Include verify commands, expected outputs and held-out cases
    #[arg(long)]
    pub(crate) show_checks: bool,
}

#[derive(Args, Clone, Copy)]
pub(crate) struct DashboardArgs {
    /// 0 takes any that is free
    #[arg(long, short, default_value_t = 0)]
    pub(crate) port: u16,
    /// Include verify commands, expected outputs and held-out cases
    #[arg(long)]
    pub(crate) show_checks: bool,
}

#[derive(Args)]
pub(crate) struct StatusArgs {
    #[command(subcommand)]
    pub(crate) command: Option<StatusCommand>,
    pub(crate) id: Option<String>,
    #[command(flatten)]
    pub(crate) view: RunView,
}

#[derive(Subcommand)]
pub(crate) enum StatusCommand {
    /// List the runs of every project, newest first
    Executions {
        /// How many
        #[arg(long, short = 'n', default_value_t = 10)]
        limit: usize,
        /// All of them
        #[arg(long, short)]
        all: bool,
        /// Those of Python Ouroboros instead
        #[arg(long)]
        original: bool,
    },
    /// The same as `status ID`
    #[command(alias = "run")]
    Execution {
        id: String,
        #[command(flatten)]
        view: RunView,
    },
    /// Sum up a project's runs and what they spent
    Project {
        /// The project's folder
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
    /// Show where an `auto` stands
    Auto { id: String },
    /// Show how far a run's work has moved from its Seed
    Drift { id: String },
    /// Show which agent, model and sandbox would be used
    Health,
}

/// What to show of one run, in place of its summary.
#[derive(Args, Clone, Copy)]
#[group(requires = "id", multiple = false)]
#[expect(clippy::struct_excessive_bools, reason = "flags")]
pub(crate) struct RunView {
    /// Show what each check expected and what happened, the hidden ones too
    #[arg(long)]
    pub(crate) checks: bool,
    /// Show its journal, hidden checks included
    #[arg(long, short)]
    pub(crate) events: bool,
    /// Show each attempt's tier, and tokens and cost by role, unit and tier
    #[arg(long)]
    pub(crate) spend: bool,
    /// Print it as an OpenTelemetry trace
    #[arg(long)]
    pub(crate) otlp: bool,
}

#[derive(Args)]
pub(crate) struct DetectArgs {
    /// The project's folder
    #[arg(default_value = ".")]
    pub(crate) dir: PathBuf,
    /// Save them as .ouroboros/mechanical.toml, to be edited
    #[arg(long)]
    pub(crate) write: bool,
    /// Have a model read the CI files and the README, try what it proposes, and save that
    #[arg(long)]
    pub(crate) ask: bool,
    /// Save them, even over an existing file
    #[arg(long, short)]
    pub(crate) force: bool,
}
