//! The commands that a user's agent runs.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};

use super::input::BrownfieldCommand;
use super::shared::AgentArgs;

#[derive(Subcommand)]
pub(crate) enum McpCommand {
    /// Offer the loop as MCP tools
    #[command(disable_help_flag = true)]
    Serve(Box<ServeArgs>),
    /// List the tools
    Info {
        /// As the manual's page
        #[arg(long)]
        markdown: bool,
    },
    /// Start the server as a host would, and check that it answers
    #[command(alias = "doctor-runtime")]
    Doctor,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum ServeTransport {
    Stdio,
    #[value(alias = "http")]
    StreamableHttp,
    #[value(hide = true)]
    Sse,
}

#[derive(Args)]
pub(crate) struct ServeArgs {
    /// How clients reach it
    #[arg(long, short, default_value = "stdio")]
    pub(crate) transport: ServeTransport,
    /// The address to listen on, over HTTP
    #[arg(long, short = 'h', default_value = "127.0.0.1")]
    pub(crate) host: String,
    /// 0 takes any that is free
    #[arg(long, short, default_value_t = 8080)]
    pub(crate) port: u16,
    /// What HTTP clients must send [default: `OUROBOROS_MCP_AUTH_TOKEN`, or a new one]
    #[arg(long, value_name = "TOKEN")]
    pub(crate) auth_token: Option<String>,
    /// Let it listen on an address that other machines can reach
    #[arg(long)]
    pub(crate) allow_remote: bool,
    /// A name under which clients reach it
    #[arg(long, value_name = "HOST")]
    pub(crate) allowed_host: Vec<String>,
    /// A web page that may call it
    #[arg(long, value_name = "ORIGIN")]
    pub(crate) allowed_origin: Vec<String>,
    /// Keep every path inside this folder [default over HTTP: this one]
    #[arg(long, value_name = "DIR")]
    pub(crate) workspace_root: Vec<PathBuf>,
    #[arg(long, hide = true)]
    pub(crate) db: Option<PathBuf>,
    // Python Ouroboros has this flag. `no_effect` says that it is not read.
    #[arg(long, hide = true)]
    idle_timeout: Option<String>,
    #[command(flatten)]
    pub(crate) agents: AgentArgs,
    // As in Python Ouroboros, `-h` is the host here, so help has only its long flag.
    /// Print help
    #[arg(long, action = clap::ArgAction::Help)]
    help: Option<bool>,
}

#[derive(Args)]
pub(crate) struct DispatchArgs {
    /// The line as it was typed
    pub(crate) text: String,
    /// The project's folder
    #[arg(long, value_name = "DIR")]
    pub(crate) cwd: Option<PathBuf>,
    /// Leave long work running in the background
    #[arg(long)]
    pub(crate) detach: bool,
    #[command(flatten)]
    pub(crate) agents: AgentArgs,
}

#[derive(Args)]
pub(crate) struct SetupArgs {
    #[command(subcommand)]
    pub(crate) command: Option<SetupCommand>,
    /// Only this agent. Plain `setup` also makes it the one that does the work
    #[arg(long, short, value_name = "NAME", global = true)]
    pub(crate) runtime: Option<String>,
    /// Do not ask
    #[arg(long, visible_alias = "yes", short = 'y', global = true)]
    pub(crate) non_interactive: bool,
    /// Only show what would be written
    #[arg(long, short = 'n', global = true)]
    pub(crate) dry_run: bool,
    /// Replace what Python Ouroboros installed. `setup undo` puts that back
    #[arg(long, global = true)]
    pub(crate) take_over: bool,
    // Python Ouroboros has these two flags. `no_effect` says that they are not read.
    #[arg(long, hide = true)]
    opencode_mode: Option<String>,
    #[arg(long, hide = true)]
    mcp_mode: Option<String>,
}

#[derive(Subcommand)]
pub(crate) enum SetupCommand {
    /// Update what was installed, and keep what you have edited
    Refresh,
    /// Take Ouroboros out of the agents again
    Undo,
    /// List the models of your Copilot plan
    Models,
    #[command(flatten)]
    Registry(BrownfieldCommand),
}

#[derive(Args)]
pub(crate) struct UninstallArgs {
    /// Do not ask
    #[arg(long, short)]
    pub(crate) yes: bool,
    /// Only show what would be removed
    #[arg(long, short = 'n')]
    pub(crate) dry_run: bool,
    /// Keep the journal, and what runs have left
    #[arg(long)]
    pub(crate) keep_data: bool,
}
