//! Arguments of the commands that start, follow and judge work.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use ouroboros_core::qa;
use ouroboros_engine::{DEFAULT_CANCEL_REASON, RunChoices};

use super::shared::{AgentArgs, LimitArgs};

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
        #[arg(long, short, default_value = DEFAULT_CANCEL_REASON)]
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
    /// A Seed's file or id, or `last` for this project's latest Seed
    #[arg(required_unless_present = "resume")]
    pub(crate) seed: Option<PathBuf>,
    /// Show the plan and spend nothing
    #[arg(long, short = 'n', conflicts_with = "detach")]
    pub(crate) dry_run: bool,
    /// End at the first verdict, and do not try again if it is a rejection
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
    /// The project's folder [default: the earlier run's, the Seed file's, or this one]
    #[arg(long, value_name = "DIR")]
    pub(crate) project_dir: Option<PathBuf>,
    /// Call no model but the worker: the Seed's own checks decide
    // Two flags of Python Ouroboros become this one, so it may be given twice.
    #[arg(long, overrides_with = "checks_only")]
    pub(crate) checks_only: bool,
    /// Refuse a judge's word, a worker's own tests, old failures and a missing sandbox
    #[arg(long)]
    pub(crate) strict: bool,
    /// Bring the work into your files if it is approved
    #[arg(long)]
    pub(crate) apply: bool,
    /// How many workers to run at once
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub(crate) jobs: Option<u16>,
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

impl WorkArgs {
    pub(crate) fn choices(&self) -> RunChoices {
        RunChoices {
            checks_only: self.checks_only.then_some(true),
            strict: self.strict,
            apply: self.apply,
            jobs: if self.sequential { Some(1) } else { self.jobs.map(usize::from) },
            auto_evolve: None,
            limits: self.limits.into(),
            overrides: self.agents.overrides(),
        }
    }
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
    /// Use this file in place of the base's .ouroboros/mechanical.toml
    #[arg(long, value_name = "FILE")]
    pub(crate) checks: Option<PathBuf>,
    /// Refuse new tests as sole proof, old failures and a missing sandbox
    #[arg(long)]
    pub(crate) strict: bool,
    /// Write the result as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub(crate) junit: Option<PathBuf>,
    /// Write the result as Markdown
    #[arg(long, value_name = "FILE")]
    pub(crate) markdown: Option<PathBuf>,
    /// Run this receipt's checks in a fresh clone, and say whether its verdict holds
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["base", "head", "seed", "checks", "strict", "junit", "markdown"])]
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
    #[arg(long, short = 't', default_value = qa::DEFAULT_KIND)]
    pub(crate) artifact_type: String,
    /// A file or a text to compare it with
    #[arg(long, short)]
    pub(crate) reference: Option<String>,
    /// The lowest score that passes
    #[arg(long, default_value_t = qa::PASS, value_parser = fraction)]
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

#[derive(Args)]
pub(crate) struct WorkerArgs {
    /// How many tasks to do at once
    #[arg(long, value_name = "N", default_value_t = 2)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    pub(crate) slots: u16,
    /// What verdicts call this machine [default: a new name]
    #[arg(long)]
    pub(crate) name: Option<String>,
    #[command(flatten)]
    pub(crate) agents: AgentArgs,
}
