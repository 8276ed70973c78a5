//! The commands that lead to a Seed.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use ouroboros_engine::CloseInterview;

use super::shared::{AgentArgs, LimitArgs, seconds};

#[derive(Subcommand)]
pub(crate) enum InterviewCommand {
    /// Start or resume an interview; the word may be left out
    Start(Box<InterviewArgs>),
    /// List the interviews
    List,
}

#[derive(Args)]
pub(crate) struct InterviewArgs {
    /// What you want built
    #[arg(group = "origin")]
    pub(crate) request: Option<String>,
    /// Start from a brief in this file, or from a PM Seed
    #[arg(long, group = "origin")]
    pub(crate) file: Option<PathBuf>,
    /// Start from a GitHub issue: 12, owner/name#12, or its address
    #[arg(long, group = "origin")]
    pub(crate) issue: Option<String>,
    /// Go on with an earlier interview
    #[arg(long, short, value_name = "ID", group = "origin")]
    pub(crate) resume: Option<String>,
    /// Show the questions that wait, and exit
    #[arg(long)]
    pub(crate) round: bool,
    // `dispatch` sets this, so that the next steps are shown as they are typed in a chat.
    #[arg(long, hide = true)]
    pub(crate) in_chat: bool,
    /// Answer the next question, show those that follow, and exit. Also /1, /decide or /later
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, requires = "resume")]
    pub(crate) answer: Vec<String>,
    /// Change answer N, show the questions that follow, and exit
    #[arg(long, value_name = "N=TEXT", value_parser = numbered, requires = "resume")]
    pub(crate) revise: Vec<(usize, String)>,
    /// Take all answers from a file, one a line or as a YAML or JSON list, and finish
    #[arg(long, value_name = "FILE", conflicts_with_all = ["round", "answer", "revise"])]
    pub(crate) answers: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) closing: ClosingArgs,
}

#[derive(Args)]
pub(crate) struct ClosingArgs {
    /// Write the Seed although the ambiguity is above 0.2
    #[arg(long)]
    pub(crate) force: bool,
    /// The Seed's goal, in your own words
    #[arg(long, value_name = "TEXT")]
    pub(crate) goal: Option<String>,
    #[command(flatten)]
    pub(crate) agents: AgentArgs,
}

impl ClosingArgs {
    pub(crate) fn request(&self) -> CloseInterview {
        CloseInterview { goal: self.goal.clone(), force: self.force }
    }
}

fn numbered(typed: &str) -> Result<(usize, String), &'static str> {
    let hint = "write it like 2='the new text'";
    let (number, text) = typed.split_once('=').ok_or(hint)?;
    Ok((number.trim().parse().or(Err(hint))?, text.into()))
}

#[derive(Subcommand)]
pub(crate) enum SeedCommand {
    /// Load and grade a Seed, with no model call
    Check {
        file: PathBuf,
        /// The project's folder [default: as for `run`]
        #[arg(long, value_name = "DIR")]
        project_dir: Option<PathBuf>,
    },
    /// Make a Seed from a Spec Kit, OpenSpec or Kiro specification, with no model call
    #[expect(clippy::doc_markdown, reason = "it is help text")]
    Import {
        /// Its file or its folder
        path: PathBuf,
        /// Also write the Seed to this new file
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Make a child of a Seed, with the reason
    Amend(Box<AmendArgs>),
    /// Show how a Seed differs from another, or from its parent
    Diff { seed: PathBuf, other: Option<PathBuf> },
    /// Print a Seed in full, its checks included
    Show { seed: PathBuf },
    /// List the Seeds in the state folder, newest first
    List,
}

#[derive(Args)]
pub(crate) struct AmendArgs {
    /// The parent's file or id; or the run whose work the child is to go on from, such as `last`
    pub(crate) seed: PathBuf,
    /// Why it changes
    #[arg(long)]
    pub(crate) reason: String,
    /// Take the child from an edited copy
    #[arg(long, value_name = "FILE")]
    pub(crate) from: Option<PathBuf>,
    /// Replace the goal
    #[arg(long, value_name = "TEXT")]
    pub(crate) goal: Option<String>,
    /// Reword criterion N. Its command stays
    #[arg(long, value_name = "N=TEXT", value_parser = numbered)]
    pub(crate) criterion: Vec<(usize, String)>,
    /// Add a criterion
    #[arg(long, value_name = "TEXT")]
    pub(crate) add_criterion: Vec<String>,
    /// Take out criterion N
    #[arg(long, value_name = "N")]
    pub(crate) remove_criterion: Vec<usize>,
    /// Add a constraint
    #[arg(long, value_name = "TEXT")]
    pub(crate) add_constraint: Vec<String>,
    /// Take out constraint N
    #[arg(long, value_name = "N")]
    pub(crate) remove_constraint: Vec<usize>,
}

#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "flags")]
pub(crate) struct AutoArgs {
    /// What you want built
    #[arg(required_unless_present_any = ["resume", "status", "issue"], conflicts_with = "resume")]
    pub(crate) goal: Option<String>,
    /// Start from a GitHub issue: 12, owner/name#12, or its address
    #[arg(long, conflicts_with_all = ["resume", "status"])]
    pub(crate) issue: Option<String>,
    /// End by opening a pull request, without asking. Work that is not approved goes as a draft
    #[arg(long)]
    pub(crate) pr: bool,
    /// Go on with an earlier one
    #[arg(long, value_name = "ID")]
    pub(crate) resume: Option<String>,
    /// Answer the next question that it waits on
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, requires = "resume")]
    pub(crate) answer: Vec<String>,
    /// Only show where it stands; without `--resume`, list them all
    #[arg(long, conflicts_with_all = ["goal", "answer"])]
    pub(crate) status: bool,
    /// The most rounds of questions [default: 12]
    #[arg(long, value_name = "N")]
    pub(crate) max_interview_rounds: Option<usize>,
    /// The most times that the Seed is written again [default: 5]
    #[arg(long, value_name = "N")]
    pub(crate) max_repair_rounds: Option<usize>,
    /// Stop at the graded Seed. Once it has stopped there, `--resume` runs it
    #[arg(long)]
    pub(crate) skip_run: bool,
    /// Go on in the background, and return at once
    #[arg(long, visible_alias = "detach")]
    pub(crate) no_wait: bool,
    /// Show every decision, not only the guesses
    #[arg(long)]
    pub(crate) show_ledger: bool,
    /// The same as `--max-time`
    #[arg(long, value_name = "TIME", value_parser = seconds, conflicts_with = "max_time")]
    pub(crate) timeout: Option<u64>,
    /// Show no progress
    #[arg(long, short)]
    pub(crate) quiet: bool,
    /// A program that answers for you: JSON in, the answer out. No shell is used
    #[arg(long, value_name = "COMMAND")]
    pub(crate) requester_command: Option<String>,
    /// How long it has for each answer [default: 300]
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    pub(crate) requester_timeout: Option<u64>,
    /// Bring the work into your files if it is approved
    #[arg(long)]
    pub(crate) apply: bool,
    /// End at the first verdict
    #[arg(long)]
    pub(crate) no_auto_evolve: bool,
    /// The project's folder [default: this one]
    #[arg(long, value_name = "DIR")]
    pub(crate) project_dir: Option<PathBuf>,
    // Python Ouroboros has this flag. `no_effect` says that it is not read.
    #[arg(long, hide = true)]
    complete_product: bool,
    // These flags of Python Ouroboros are all refused alike, with or without a value.
    #[arg(long, hide = true, num_args = 0..=1, default_missing_value = "")]
    #[arg(aliases = ["attach-job", "attach-session", "attach-source"])]
    #[arg(aliases = ["reconcile-run", "reconcile-source"])]
    pub(crate) attach_execution: Vec<String>,
    #[command(flatten)]
    pub(crate) limits: LimitArgs,
    #[command(flatten)]
    pub(crate) agents: AgentArgs,
}

#[derive(Args)]
pub(crate) struct PublishArgs {
    /// A Seed's or a PM Seed's file or id [default: the newest Seed]
    pub(crate) seed: Option<PathBuf>,
    /// The repository, as OWNER/NAME [default: this folder's]
    #[arg(long, short = 'R')]
    pub(crate) repo: Option<String>,
    /// Show every issue in full, and contact nobody
    #[arg(long, short = 'n')]
    pub(crate) dry_run: bool,
    /// Publish without asking
    #[arg(long, short)]
    pub(crate) yes: bool,
}

#[derive(Subcommand)]
pub(crate) enum BrownfieldCommand {
    /// Register each git repository within three levels of a folder
    Scan {
        /// Where to look
        #[arg(default_value = ".")]
        root: PathBuf,
    },
    /// Register one folder
    Register {
        /// The repository's folder
        path: PathBuf,
        /// What to call it [default: the folder's name]
        #[arg(long)]
        name: Option<String>,
        /// What it is, for the interviewer
        #[arg(long)]
        desc: Option<String>,
        /// Use it in every interview
        #[arg(long)]
        default: bool,
    },
    /// List them
    List,
    /// Choose those that every interview draws on, by number, name or path
    Default {
        /// Their numbers, names or paths
        #[arg(required_unless_present = "none", value_delimiter = ',')]
        repositories: Vec<String>,
        /// Choose none
        #[arg(long, conflicts_with = "repositories")]
        none: bool,
    },
    /// Take one off the list
    Remove {
        /// Its number, name or path
        repository: String,
    },
}
