//! The command line.

mod chat;
mod diff;
mod evolve;
mod handover;
mod help;
mod ids;
mod input;
mod line;
mod no_effect;
mod run;
mod shared;
mod upkeep;
mod view;

use std::path::PathBuf;

use clap::{Parser, Subcommand};

pub(crate) use self::chat::*;
pub(crate) use self::diff::*;
pub(crate) use self::evolve::*;
pub(crate) use self::handover::*;
pub(crate) use self::input::*;
pub(crate) use self::line::{definition, parse};
pub(crate) use self::run::*;
pub(crate) use self::shared::*;
pub(crate) use self::upkeep::*;
pub(crate) use self::view::*;

/// From a vague request to verified code.
#[derive(Parser)]
#[command(name = "ouroboros", version)]
pub(crate) struct CommandLine {
    /// Print the result as one JSON value
    #[arg(long, global = true, display_order = 900)]
    pub(crate) json: bool,
    /// Also show tiers, hashes, scores and the other workings
    #[arg(long, short, global = true, display_order = 901)]
    pub(crate) verbose: bool,
    #[command(subcommand)]
    pub(crate) command: CliCommand,
}

#[derive(Subcommand)]
#[expect(clippy::large_enum_variant, reason = "the program makes one value of it")]
pub(crate) enum CliCommand {
    /// Watch the whole loop on a small project: no key, no network
    Demo {
        /// Work in this new folder and keep it
        #[arg(long, value_name = "DIR")]
        keep: Option<PathBuf>,
        /// Only lay it out in this new folder, to go through it by hand
        #[arg(long, value_name = "DIR", conflicts_with = "keep")]
        prepare: Option<PathBuf>,
    },
    /// Answer questions until the request is clear, and get a Seed
    #[command(visible_alias = "init", args_conflicts_with_subcommands = true)]
    Interview {
        #[command(subcommand)]
        command: Option<InterviewCommand>,
        #[command(flatten)]
        start: InterviewArgs,
    },
    /// Go from one sentence to checked work, with every guess listed
    Auto(Box<AutoArgs>),
    /// Write an interview's Seed; check, show, import or amend one
    #[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
    Seed {
        #[command(subcommand)]
        command: Option<SeedCommand>,
        #[arg(required = true)]
        interview_id: Option<String>,
        #[command(flatten)]
        closing: ClosingArgs,
    },
    /// Show each decision behind a Seed, and where it came from
    Ledger {
        /// The id of an interview, of `auto` or of a Seed, or `last`
        id: String,
    },
    /// Answer questions about a product, and get its requirements
    Pm {
        #[command(flatten)]
        start: InterviewArgs,
        /// Also write the requirements to this new file, or to pm.md in this folder
        #[arg(long, short, value_name = "PATH")]
        output: Option<PathBuf>,
    },
    /// Put a Seed on GitHub as an Epic and its Tasks
    Publish(PublishArgs),
    /// Choose other repositories for interviews to draw on
    Brownfield {
        #[command(subcommand)]
        command: Option<BrownfieldCommand>,
    },
    /// Have your agent build a Seed on a branch, and judge the result
    #[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
    Run {
        #[command(subcommand)]
        command: Option<RunCommand>,
        #[command(flatten)]
        run: RunArgs,
    },
    /// Learn from what failed, and build and judge once more
    Evolve(EvolveArgs),
    /// Keep trying until the work is approved, or gets no further
    Ralph(EvolveArgs),
    /// Look at a run's generations, or go back to one
    Lineage {
        #[command(subcommand)]
        command: Option<LineageCommand>,
    },
    /// Look at a problem as each of five personas would
    Unstuck(UnstuckArgs),
    /// Show the prompts that models are given
    Agents {
        #[command(subcommand)]
        command: Option<AgentsCommand>,
    },
    /// Go on with a run that stopped; without an id, list those that did
    Resume(ResumeArgs),
    /// Follow a run that was started with `--detach`
    #[command(subcommand)]
    Job(JobCommand),
    /// Watch and steer runs in the terminal
    #[command(visible_alias = "monitor")]
    Tui(TuiArgs),
    /// Write a run as a web page or a pull request's description
    Report(ReportArgs),
    /// Watch runs in a browser
    Dashboard(DashboardArgs),
    /// Let a run's calls in flight end, and then pause it
    Pause { id: String },
    /// Stop a run from another terminal
    Cancel {
        #[command(subcommand)]
        command: Option<CancelCommand>,
        id: Option<String>,
    },
    /// Reach a run's verdict again from its journal, running nothing
    Replay { id: String },
    /// Remove the branches and checkouts of runs that are over
    Cleanup {
        /// Only say what would be removed
        #[arg(long)]
        dry_run: bool,
        /// Also remove work that was never applied, and runs that can be resumed
        #[arg(long, short)]
        force: bool,
        /// Also forget the runs that ended at least this many days ago
        #[arg(long, value_name = "DAYS")]
        older_than: Option<u16>,
    },
    /// Judge a run's work again
    Evaluate {
        id: String,
        /// Ask several seats to vote, whatever the judge says
        #[arg(long)]
        consensus: bool,
        /// Reach the consensus by argument: an advocate, a devil's advocate and a chair
        #[arg(long)]
        deliberative: bool,
        #[command(flatten)]
        agents: AgentArgs,
    },
    /// Say that you have checked a criterion or a changed test
    Accept {
        id: String,
        /// Criterion numbers
        #[arg(required_unless_present = "test_change", value_delimiter = ',')]
        criteria: Vec<usize>,
        /// A test file whose change is right
        #[arg(long, value_name = "PATH")]
        test_change: Vec<String>,
        /// What you did to check it
        #[arg(long)]
        note: Option<String>,
    },
    /// Show what a run has changed
    Diff(DiffArgs),
    /// Say what to change, and have that built and judged
    Revise(Box<ReviseArgs>),
    /// Move a run's work onto newer code, and judge it again
    Rebase(Box<RebaseArgs>),
    /// Bring a run's work into your files, or commit it
    Apply(ApplyArgs),
    /// Push a run's work, and open or update its pull request
    Pr(PullRequestArgs),
    /// Show the checks that a run is judged by, hidden ones too
    Contract { id: String },
    /// Judge any branch with no model, or run a receipt's checks again
    Verify(VerifyArgs),
    /// Write a verdict with all that is needed to reach it again
    Receipt {
        id: String,
        /// Write it to this file instead of standard output
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Check a file or a text against a quality bar
    Qa(QaArgs),
    /// Show this project's runs and what to do next, or one run
    Status(StatusArgs),
    /// Show the commands that a project is checked with
    Detect(DetectArgs),
    /// Show or change the settings
    Config {
        #[command(subcommand)]
        command: Option<ConfigCommand>,
    },
    /// Install Ouroboros into the agents on this machine
    Setup(SetupArgs),
    /// Check each agent: found, version, server, skills and sandbox
    Doctor {
        /// The same check
        #[arg(hide = true, value_parser = ["install"])]
        what: Option<String>,
        /// Print the manual's table of hosts instead
        #[arg(long)]
        markdown: bool,
        /// Have the chosen agent do one tiny attempt and one role call. This costs a few cents
        #[arg(long = "try", conflicts_with = "markdown")]
        try_agents: bool,
        /// With --try: the agent that does the work, in place of the configured one
        #[arg(long, value_name = "NAME", requires = "try_agents")]
        runtime: Option<String>,
    },
    /// Take Ouroboros out of every agent, and remove its data
    Uninstall(UninstallArgs),
    /// Serve your agent over MCP, so that `ooo …` works in its chat
    #[command(subcommand)]
    Mcp(McpCommand),
    /// Do what a line from a chat says, or else exit with 78
    Dispatch(DispatchArgs),
    /// Take attempts and checks from a pool's queue
    Worker(WorkerArgs),
    /// Install, trust and run plugins
    #[command(subcommand)]
    Plugin(PluginCommand),
    /// Replace this program with the latest release
    Update(UpdateArgs),
    /// Print the completions for a shell
    Completions {
        /// The shell that is to load them
        shell: clap_complete::Shell,
    },
    /// Write the man pages to a folder
    ManPages {
        /// Where to write them
        folder: PathBuf,
    },
    #[command(hide = true)]
    Reference { page: ReferencePage },
    #[command(name = ouroboros_checks::browser::COMMAND, hide = true)]
    BrowserCheck,
    #[command(name = ouroboros_checks::server::COMMAND, hide = true)]
    StartServer,
    #[command(name = ouroboros_checks::services::COMMAND, hide = true)]
    StartServices,
}
