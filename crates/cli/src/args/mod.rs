//! The command line.

mod chat;
mod evolve;
mod input;
mod line;
mod run;
mod upkeep;
mod view;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use ouroboros_core::limits::Limits;

pub(crate) use self::chat::*;
pub(crate) use self::evolve::*;
pub(crate) use self::input::*;
pub(crate) use self::line::parse;
pub(crate) use self::run::*;
pub(crate) use self::upkeep::*;
pub(crate) use self::view::*;

/// From a vague request to verified code.
#[derive(Parser)]
#[command(name = "ouroboros", version, after_help = AFTER_HELP)]
pub(crate) struct Arguments {
    /// Print the result as one JSON value
    #[arg(long, global = true)]
    pub(crate) json: bool,
    #[command(subcommand)]
    pub(crate) command: Command,
}

const AFTER_HELP: &str = "Start with `ouroboros demo`, or with `ouroboros interview \"what you want\"`.\n\n\
    Exit status: 0 approved or done, 1 rejected or failed, 2 bad input, 3 unverified, 4 paused, 130 interrupted.";

#[derive(Subcommand)]
#[expect(clippy::large_enum_variant, reason = "there is one, once")]
pub(crate) enum Command {
    /// Watch the whole loop on a small project, with a scripted model: no key, no network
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
    /// Go from one sentence to a verdict, unattended, with every guess listed
    Auto(Box<AutoArgs>),
    /// Write the Seed of an interview; check, import, amend or show one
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
        /// The id of an interview, of `auto` or of a Seed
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
    /// Make one more generation of a Seed: Wonder, Reflect, build and judge
    Evolve(EvolveArgs),
    /// Make generations until the work is approved, or there is a reason to stop
    Ralph(EvolveArgs),
    /// Look at a run's generations, or go back to one
    Lineage {
        #[command(subcommand)]
        command: Option<LineageCommand>,
    },
    /// Look at a problem or a decision as each of five personas would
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
    /// Write a run as one web page, or as a pull request's description
    Report(ReportArgs),
    /// Watch runs in a browser
    Dashboard(DashboardArgs),
    /// Let a run's calls in flight end, and then pause it
    Pause { id: String },
    /// Stop a run from another terminal
    #[command(subcommand)]
    Cancel(CancelCommand),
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
    /// Judge a run's candidate again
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
    /// Record that you checked a criterion, or a change to the tests, yourself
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
    /// Bring a run's work into your files
    Apply {
        /// With `--undo` it may be left out, for the last apply in this folder
        #[arg(required_unless_present = "undo")]
        id: Option<String>,
        /// Even if it is not approved
        #[arg(long)]
        force: bool,
        /// Put back what the last apply replaced
        #[arg(long, conflicts_with = "force")]
        undo: bool,
    },
    /// Show the checks that a run is judged by, the hidden ones too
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
    /// Show runs, and whether everything is set up
    #[command(subcommand)]
    Status(StatusCommand),
    /// Show the lint, build and test commands that a project is checked with
    Detect {
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// Save them as .ouroboros/mechanical.toml, to be edited
        #[arg(long)]
        write: bool,
        /// Save them, even over an existing file
        #[arg(long, short)]
        force: bool,
    },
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
    },
    /// Take Ouroboros out of every agent, and remove its settings and data
    Uninstall(UninstallArgs),
    /// Serve your agent over MCP, so that `ooo …` works in its chat
    #[command(subcommand)]
    Mcp(McpCommand),
    /// Do what a line typed in a chat says, or exit with 78 if it is not ours
    Dispatch(DispatchArgs),
    /// Take attempts and checks from a pool's queue
    Worker(WorkerArgs),
    /// Install, trust and run plugins
    #[command(subcommand)]
    Plugin(PluginCommand),
    /// Replace this program with the latest release
    Update(UpdateArgs),
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages to a folder
    ManPages { folder: PathBuf },
    #[command(hide = true)]
    Reference { page: Reference },
    #[command(name = ouroboros_checks::browser::COMMAND, hide = true)]
    BrowserCheck,
}

#[derive(Args, Default)]
pub(crate) struct AgentArgs {
    /// The agent that does the work, such as claude or codex. `ouroboros doctor` lists them
    #[arg(long, value_name = "NAME")]
    pub(crate) runtime: Option<String>,
    /// What asks, writes checks and judges: an agent's name, or `api`
    #[arg(long, value_name = "NAME")]
    pub(crate) llm_backend: Option<String>,
    /// The model for every role
    #[arg(long, short)]
    pub(crate) model: Option<String>,
    /// MCP servers whose tools workers get [default: `mcp_servers.yaml` in the state folder]
    #[arg(long, value_name = "FILE")]
    pub(crate) mcp_config: Option<PathBuf>,
    /// Where attempts and checks run: local, or temporal
    #[arg(long, value_name = "NAME", help_heading = "Pool")]
    pub(crate) executor: Option<String>,
    /// The git repository through which a pool's code travels
    #[arg(long, value_name = "URL", help_heading = "Pool")]
    pub(crate) remote: Option<String>,
    /// The pool's task queue [default: ouroboros]
    #[arg(long, value_name = "NAME", help_heading = "Pool")]
    pub(crate) queue: Option<String>,
    #[arg(long, hide = true, overrides_with = "no_pin_models")]
    pub(crate) pin_models: bool,
    #[arg(long, hide = true)]
    pub(crate) no_pin_models: bool,
}

impl AgentArgs {
    /// Each flag that was given, by its name.
    pub(crate) fn overrides(&self) -> Overrides {
        let mcp_config = self.mcp_config.as_ref().and_then(|path| std::path::absolute(path).ok());
        let flags = [
            ("--runtime", self.runtime.clone()),
            ("--llm-backend", self.llm_backend.clone()),
            ("--model", self.model.clone()),
            ("--executor", self.executor.clone()),
            ("--remote", self.remote.clone()),
            ("--queue", self.queue.clone()),
            (
                "--pin-models",
                (self.pin_models || self.no_pin_models).then(|| self.pin_models.to_string()),
            ),
            ("--mcp-config", mcp_config.map(|path| path.display().to_string())),
        ];
        flags.into_iter().filter_map(|(flag, value)| Some((flag.into(), value?))).collect()
    }
}

pub(crate) type Overrides = std::collections::BTreeMap<String, String>;

#[derive(Args, Clone, Copy)]
#[expect(clippy::struct_field_names, reason = "they are the flags' names")]
pub(crate) struct LimitArgs {
    /// Pause after this much time in all, like 90s, 30m or 2h
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    max_time: Option<u64>,
    /// Pause once this many tokens are spent
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_tokens: Option<u64>,
    /// Pause once this many US dollars are spent
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_cost: Option<f64>,
}

impl From<LimitArgs> for Limits {
    fn from(flags: LimitArgs) -> Self {
        Self { seconds: flags.max_time, tokens: flags.max_tokens, cost_usd: flags.max_cost }
    }
}

fn seconds(text: &str) -> Result<u64, &'static str> {
    let spelled = || text.parse::<jiff::SignedDuration>().ok()?.as_secs().try_into().ok();
    let seconds = text.parse().ok().or_else(spelled);
    seconds.filter(|seconds| (1..1 << 40).contains(seconds)).ok_or("write it like 90s, 30m or 2h")
}

pub(crate) fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse().ok();
    amount.filter(|amount: &f64| amount.is_finite() && *amount > 0.0).ok_or("write it like 2.50")
}
