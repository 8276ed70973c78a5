//! The command line.

mod chat;
mod evolve;
mod input;
mod view;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use ouroboros_core::limits::Limits;

pub(crate) use self::chat::*;
pub(crate) use self::evolve::*;
pub(crate) use self::input::*;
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
pub(crate) enum Command {
    /// Watch the whole loop on a small project, with a scripted model: no key, no network
    Demo {
        /// Work in this new folder and keep it
        #[arg(long, value_name = "DIR")]
        keep: Option<PathBuf>,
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
        /// Also remove work that was never applied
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
        id: String,
        /// Even if it is not approved
        #[arg(long)]
        force: bool,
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
}

impl AgentArgs {
    /// Each flag that was given, by its name.
    pub(crate) fn overrides(&self) -> Overrides {
        let mcp_config = self.mcp_config.as_ref().and_then(|path| std::path::absolute(path).ok());
        let flags = [
            ("--runtime", self.runtime.clone()),
            ("--llm-backend", self.llm_backend.clone()),
            ("--model", self.model.clone()),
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

#[derive(Subcommand)]
pub(crate) enum JobCommand {
    /// Show where it stands
    Status { id: String },
    /// Wait for its end, and exit as `run` would have
    Wait {
        id: String,
        /// Give up after this long, with exit status 4
        #[arg(long, value_name = "N")]
        timeout_seconds: Option<u64>,
    },
    /// Show its verdict, and exit as `run` would have
    Result { id: String },
    /// Show its journal, hidden checks included
    Events {
        id: String,
        /// Leave out this many from the start
        #[arg(long, value_name = "N", default_value_t = 0)]
        since: usize,
        /// Show at most this many
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
}

#[derive(Subcommand)]
pub(crate) enum CancelCommand {
    /// Stop a run and its agents; without an id, list what is running
    Execution {
        id: Option<String>,
        /// Every run that is running
        #[arg(long, short, conflicts_with = "id")]
        all: bool,
        /// Why, for the record
        #[arg(long, short, default_value = "the user asked for it")]
        reason: String,
    },
}

#[derive(Subcommand)]
pub(crate) enum RunCommand {
    /// The same as `run`
    #[command(hide = true)]
    Workflow(RunArgs),
    /// The same as `resume`
    #[command(hide = true)]
    Resume(ResumeArgs),
}

#[derive(Args)]
pub(crate) struct RunArgs {
    /// A Seed's file, or the id of one that an interview wrote
    #[arg(required_unless_present = "resume")]
    pub(crate) seed: Option<PathBuf>,
    /// Show the plan and spend nothing
    #[arg(long, short = 'n', conflicts_with = "detach")]
    pub(crate) dry_run: bool,
    /// End at the first verdict
    #[arg(long)]
    pub(crate) no_auto_evolve: bool,
    /// The same as `ouroboros resume ID`
    #[arg(long, short, value_name = "ID", conflicts_with_all = ["dry_run", "detach"])]
    pub(crate) resume: Option<String>,
    #[command(flatten)]
    pub(crate) work: WorkArgs,
}

/// How a Seed is built and judged.
#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "flags")]
pub(crate) struct WorkArgs {
    /// The project's folder [default: the Seed's folder, or this one for a Seed from an interview]
    #[arg(long, value_name = "DIR")]
    pub(crate) project_dir: Option<PathBuf>,
    /// Call no model but the worker: the Seed's own checks decide
    #[arg(long)]
    pub(crate) checks_only: bool,
    /// Refuse a judge's word, a worker's own tests, old failures and a missing sandbox
    #[arg(long)]
    pub(crate) strict: bool,
    /// Bring the work into your files if it is approved
    #[arg(long)]
    pub(crate) apply: bool,
    /// How many units to work on at once
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    pub(crate) jobs: Option<u8>,
    /// The same as `--jobs 1`
    #[arg(long, short, conflicts_with = "jobs")]
    pub(crate) sequential: bool,
    /// Run in the background, and return at once
    #[arg(long)]
    pub(crate) detach: bool,
    #[command(flatten)]
    pub(crate) limits: LimitArgs,
    #[command(flatten)]
    pub(crate) agents: AgentArgs,
}

#[derive(Args)]
pub(crate) struct ResumeArgs {
    pub(crate) id: Option<String>,
    /// Leave the terminal's session, so that closing it ends nothing
    #[arg(long, hide = true)]
    pub(crate) as_job: bool,
    #[command(flatten)]
    pub(crate) limits: LimitArgs,
    #[command(flatten)]
    pub(crate) agents: AgentArgs,
}

#[derive(Args)]
pub(crate) struct VerifyArgs {
    /// The branch or commit that the change is meant for
    #[arg(long, value_name = "REF", required_unless_present = "receipt")]
    pub(crate) base: Option<String>,
    /// The change [default: your files as they are]
    #[arg(long, value_name = "REF")]
    pub(crate) head: Option<String>,
    /// Also decide this Seed's criteria, by its own checks
    #[arg(long, value_name = "FILE")]
    pub(crate) seed: Option<PathBuf>,
    /// Refuse new tests as sole proof, old failures and a missing sandbox
    #[arg(long)]
    pub(crate) strict: bool,
    #[arg(long, value_name = "FILE", help = "Write the result as JUnit XML")]
    pub(crate) junit: Option<PathBuf>,
    /// Write the result as Markdown
    #[arg(long, value_name = "FILE")]
    pub(crate) markdown: Option<PathBuf>,
    /// Run this receipt's checks in a fresh clone, and say whether its verdict holds
    #[arg(long, value_name = "FILE", conflicts_with_all = ["base", "head", "seed", "strict", "junit", "markdown"])]
    pub(crate) receipt: Option<PathBuf>,
    /// The project's folder
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub(crate) project_dir: PathBuf,
}

#[derive(Args)]
pub(crate) struct QaArgs {
    /// A file, or the text itself
    pub(crate) artifact: String,
    /// What it must be like to pass
    #[arg(
        long,
        short,
        default_value = "It is correct, complete and clear, and does what it sets out to do."
    )]
    pub(crate) quality_bar: String,
    /// What kind of thing it is
    #[arg(long, short = 't', default_value = "code")]
    pub(crate) artifact_type: String,
    /// A file or a text to compare it with
    #[arg(long, short)]
    pub(crate) reference: Option<String>,
    /// The lowest score that passes
    #[arg(long, default_value_t = ouroboros_core::qa::PASS, value_parser = fraction)]
    pub(crate) pass_threshold: f64,
    /// Record it with an earlier check of the same artifact
    #[arg(long, value_name = "ID")]
    pub(crate) qa_session_id: Option<String>,
    /// A Seed, as a file or a text, that it should satisfy
    #[arg(long, value_name = "SEED")]
    pub(crate) seed_content: Option<String>,
    #[command(flatten)]
    pub(crate) agents: AgentArgs,
}

fn fraction(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| (0.0..=1.0).contains(number)).ok_or("it must be from 0 to 1")
}

#[derive(Subcommand)]
pub(crate) enum StatusCommand {
    /// List the runs, newest first
    Executions {
        /// How many
        #[arg(long, short = 'n', default_value_t = 10)]
        limit: usize,
        /// All of them
        #[arg(long, short)]
        all: bool,
    },
    /// Show one run
    Execution {
        id: String,
        /// Show what each check printed, the hidden ones too
        #[arg(long, group = "view")]
        checks: bool,
        /// Show its journal, hidden checks included
        #[arg(long, short, group = "view")]
        events: bool,
        /// Show each attempt's tier, and tokens and cost by role, unit and tier
        #[arg(long, group = "view")]
        spend: bool,
        /// Print it as an OpenTelemetry trace
        #[arg(long, group = "view")]
        otlp: bool,
    },
    /// Sum up a project's runs and what they spent
    Project {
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

#[derive(Subcommand)]
pub(crate) enum ConfigCommand {
    /// Show each setting, and where its value comes from
    Show { section: Option<String> },
    /// Change a setting
    Set {
        key: String,
        /// A list is written like `[a, b]`
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Show or choose the agent, for work and for model calls
    Backend { name: Option<String> },
    /// Check the configuration's files
    Validate,
    /// Write a configuration that explains each setting
    Init,
}
