//! How a host's program is called.

use std::path::Path;

use ouroboros_workspace::Env;

use super::files::{HostFiles, resolve_place};
use crate::mcp::UserMcpServer;
use crate::stream::Dialect;

/// All that is needed to call one host. A row states what differs from [`Self::ANY_ACP`].
#[derive(Debug)]
pub struct Driver {
    /// The call with all of its tools, as a worker, the check author and the arbiter have them.
    pub working: Invocation,
    /// The call in which it can only read and search, and takes as little as it can of its
    /// instructions, hooks and servers from its folder. Without one, a role that should read gets
    /// only the excerpt.
    pub reading: Option<Invocation>,
    /// The call with its tools off. A host that has no way to do that makes no model calls.
    pub asking: Option<Invocation>,
    pub(crate) model: ModelChoice,
    /// Makes the arguments that give it MCP servers for one call. Over ACP none are needed, since
    /// the servers are part of the session.
    pub(crate) server_arguments: Option<ServerArguments>,
    /// The arguments that turn its own sandbox on, for when ours is not in force. Here and in
    /// `confined_by_us`, a word like `NAME=value` sets a variable.
    pub(crate) self_confined: &'static [&'static str],
    /// The same for a call that may only read.
    pub(crate) self_confined_to_reading: &'static [&'static str],
    /// The arguments that turn its own sandbox off, because that cannot start inside ours.
    pub(crate) confined_by_us: &'static [&'static str],
    /// Whether it takes `@name` in a prompt for a file to attach.
    pub(crate) expands_mentions: bool,
    /// If there are any, it is taken to have a login only when one of these variables is set.
    pub(crate) login_variables: &'static [&'static str],
    /// Defaults for variables that the user has not set. One that is `{files}` is set in any case,
    /// because the folder that the user has named could not be written to.
    pub(crate) env: &'static [(&'static str, &'static str)],
    pub(crate) files: HostFiles,
}

type ServerArguments = fn(&[&UserMcpServer], &mut Env) -> Vec<String>;

/// One way to start a host's program.
///
/// In the arguments, `{files}` stands for a folder of this call's own, `{instructions}` for the
/// role's instructions and `{prompt}` for the prompt. Whichever of the last two has no placeholder
/// goes to standard input, the instructions first.
#[derive(Debug, Clone, Copy)]
pub struct Invocation {
    pub transport: HostTransport,
    pub(crate) arguments: &'static [&'static str],
    pub(crate) env: &'static [(&'static str, &'static str)],
    /// The name and the content of each file that is written into `{files}`.
    pub(crate) files: &'static [(&'static str, &'static str)],
}

#[derive(Debug, Clone, Copy)]
pub enum HostTransport {
    /// It prints its events, one on each line.
    Stream(Dialect),
    /// It speaks the Agent Client Protocol.
    Acp,
}

/// How a host is told which model to use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ModelChoice {
    /// With `--model`, or over ACP as an option of the session.
    Flag,
    /// With `--model`, but it writes `4.6` where others write `4-6`.
    DottedFlag,
    /// With a layer of configuration in `{files}/model.yml`, as dsh takes it.
    Patch,
    /// It cannot be told. Only its own settings choose.
    OwnSettings,
}

impl Driver {
    /// Drives an ACP agent that the user has added, of which nothing else is known.
    pub(crate) const ANY_ACP: Self = Self {
        working: Invocation::acp(&[]),
        reading: None,
        asking: Some(Invocation::acp(&[])),
        model: ModelChoice::Flag,
        server_arguments: None,
        self_confined: &[],
        self_confined_to_reading: &[],
        confined_by_us: &[],
        expands_mentions: false,
        login_variables: &[],
        env: &[],
        files: HostFiles { folder: &[], state: &[], transcripts: &[], settings: &[] },
    };

    pub(crate) fn add_variables(&self, env: &mut Env, call_folder: &Path) {
        for (name, value) in self.env {
            if *value == "{files}" {
                env.insert((*name).into(), call_folder.display().to_string());
            }
            let value = match resolve_place(value, env) {
                Some(path) => path.display().to_string(),
                None => (*value).into(),
            };
            env.entry((*name).into()).or_insert(value);
        }
    }
}

impl Invocation {
    pub(crate) const fn stream(dialect: Dialect, arguments: &'static [&'static str]) -> Self {
        Self { transport: HostTransport::Stream(dialect), arguments, env: &[], files: &[] }
    }

    pub(crate) const fn acp(arguments: &'static [&'static str]) -> Self {
        Self { transport: HostTransport::Acp, arguments, env: &[], files: &[] }
    }

    pub(crate) fn has_placeholder(&self, placeholder: &str) -> bool {
        self.arguments.iter().any(|argument| argument.ends_with(placeholder))
    }
}
