//! The agents that do the work and the models that are asked about it.

mod api;
mod builtin;
mod chat;
mod fault;
mod host;
pub mod mcp;
mod stream;

use std::path::{Path, PathBuf};
use std::time::Duration;

use ouroboros_core::redact::{Redactor, is_secret_name};
use ouroboros_core::text;
use ouroboros_core::usage::Usage;
use ouroboros_workspace::{End, Env, Finished, Job, Mechanism, Policy, Sandbox};

pub use self::api::{Api, PROVIDERS, Provider};
pub use self::chat::{Handoff, Mailbox};
pub use self::fault::{Fault, Trouble};
pub use self::host::{HOSTS, Host};

#[derive(Debug, Clone)]
pub enum Agent {
    Host {
        host: &'static Host,
        program: PathBuf,
        model: Option<String>,
    },
    /// Any program: the prompt on stdin, the reply on stdout.
    Command(Vec<String>),
    /// As a worker, it gets our own tools.
    Api(Api),
    /// Whichever agent is calling the MCP server. It is not confined.
    Chat(Mailbox),
}

/// A call that needs no tools.
pub struct Question<'a> {
    pub role: &'a str,
    /// The same for every call of a role, so that providers can cache it.
    pub instructions: &'a str,
    pub input: &'a str,
    pub schema: &'a serde_json::Value,
}

/// Where an agent runs, and what it may use.
pub struct Room<'a> {
    pub sandbox: &'a Sandbox,
    pub redactor: &'a Redactor,
    pub policy: Policy,
    pub env: Env,
    pub timeout: Duration,
    pub silence: Option<Duration>,
    /// Only the built-in worker can be stopped at this. A host says what it used when it is done.
    pub tokens: Option<u64>,
    pub servers: &'a [mcp::Server],
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reply {
    pub text: String,
    pub usage: Usage,
}

impl Room<'_> {
    /// The variables of a program that a model directs, which has no use for the user's keys.
    fn tool_env(&self) -> Env {
        self.env.clone().into_iter().filter(|(name, _)| !is_secret_name(name)).collect()
    }

    /// A program that the user named may live in a folder that is otherwise hidden.
    fn policy_for(&self, argv: &[String]) -> Policy {
        let mut policy = self.policy.clone();
        policy.readable.extend(
            argv.iter().map(PathBuf::from).filter(|path| path.is_absolute() && path.is_file()),
        );
        policy
    }
}

impl Agent {
    pub const CHAT: &str = "the chat's own agent";

    pub fn name(&self) -> String {
        match self {
            Self::Host { host, model: None, .. } => host.title.into(),
            Self::Host { host, model: Some(model), .. } => format!("{} ({model})", host.title),
            Self::Command(argv) => {
                let program = argv.first().and_then(|program| Path::new(program).file_name());
                format!("the command `{}`", program.unwrap_or_default().display())
            }
            Self::Chat(_) => Self::CHAT.into(),
            Self::Api(api) => format!("{}/{}", api.provider.name, api.model),
        }
    }

    /// Who trained the model, where that is known.
    pub fn vendor(&self) -> Option<&str> {
        match self {
            Self::Host { host, .. } => Some(host.vendor),
            Self::Command(_) | Self::Chat(_) => None,
            Self::Api(api) => api.vendor(),
        }
    }

    pub fn reports_tokens(&self) -> bool {
        !matches!(self, Self::Command(_) | Self::Chat(_))
    }

    /// Whatever it is told, the worker may know too.
    pub fn is_chat(&self) -> bool {
        matches!(self, Self::Chat(_))
    }

    pub fn reports_cost(&self) -> bool {
        matches!(self, Self::Host { host, .. } if host.reports_cost)
    }

    pub async fn ask(&self, question: &Question<'_>, room: Room<'_>) -> Result<Reply, Fault> {
        let Question { role, instructions, input, .. } = question;
        let whole = || format!("{instructions}\n\n{input}");
        let asked = match self {
            Self::Chat(mailbox) => mailbox.hand_off(role, whole(), None, room.timeout).await,
            Self::Api(api) => api.ask(question, room.timeout).await,
            Self::Command(argv) => run(argv.clone(), None, role, whole(), &room, &mut |_| {}).await,
            Self::Host { host, program, model } => {
                let (system, prompt) = match host.instructions_flag {
                    Some(flag) => (vec![flag, instructions], (*input).to_owned()),
                    None => (vec![], whole()),
                };
                let argv = host::argv(program, model.as_deref(), &[host.asking, &system]);
                run(argv, Some(host), role, prompt, &room, &mut |_| {}).await
            }
        };
        asked.map_err(|trouble| self.fault(trouble, Usage::unknown(), &room))
    }

    /// Has the agent change the files of the room's checkout.
    pub async fn work(
        &self,
        prompt: String,
        mut room: Room<'_>,
        on_activity: &mut (dyn FnMut(&str) + Send),
    ) -> Result<Reply, Fault> {
        let mut spent = Usage::unknown();
        let worked = match self {
            Self::Chat(mailbox) => {
                let (real, seen) = room
                    .policy
                    .checkout
                    .clone()
                    .map(|mount| (mount.source, mount.target))
                    .unwrap_or_default();
                let within = room.policy.cwd.as_ref().and_then(|cwd| cwd.strip_prefix(seen).ok());
                let directory = real
                    .components()
                    .chain(within.into_iter().flat_map(Path::components))
                    .collect();
                mailbox.hand_off("worker", prompt, Some(directory), room.timeout).await
            }
            Self::Api(api) => {
                spent = Usage::default();
                builtin::work(api, prompt, &room, &mut spent, on_activity).await
            }
            Self::Command(argv) => {
                run(argv.clone(), None, "worker", prompt, &room, on_activity).await
            }
            Self::Host { host, program, model } => {
                // A host's own sandbox does not nest in ours, and is needed without it.
                let unconfined = room.sandbox.mechanism() == Mechanism::None;
                let confinement = if unconfined { host.self_confined } else { host.confined_by_us };
                let mut argv = host::argv(program, model.as_deref(), &[host.working, confinement]);
                // Tried first, because a host passes over a dead server in silence, or waits for it.
                let alive: Vec<_> =
                    mcp::connect(&room, on_activity).await.iter().map(|c| c.server).collect();
                if !alive.is_empty() {
                    argv.extend((host.with_servers)(&alive, &mut room.env));
                }
                run(argv, Some(host), "worker", prompt, &room, on_activity).await
            }
        };
        worked.map_err(|trouble| self.fault(trouble, spent, &room))
    }

    fn fault(&self, mut trouble: Trouble, usage: Usage, room: &Room<'_>) -> Fault {
        // A refusal may quote the key that it refused.
        *trouble.message_mut() = room.redactor.redact(trouble.message_mut());
        let way_on = match (&trouble, self) {
            (_, Self::Chat(_)) => {
                "Resume it from a chat that has the MCP server, or choose another `--runtime`."
                    .into()
            }
            (Trouble::Unauthorized(_), Self::Host { host, .. }) => host.log_in.into(),
            (Trouble::Unauthorized(_), Self::Api(api)) => {
                format!("Check {}.", api.provider.key_variable)
            }
            (Trouble::Limited { .. }, _) => {
                "Wait for the limit to pass, or choose another backend.".into()
            }
            (Trouble::Unreachable(_), _) => "Check the network and the model's address.".into(),
            _ => "`ouroboros status health` shows how it is set up.".into(),
        };
        Fault { agent: self.name(), trouble, way_on, usage: Box::new(usage) }
    }
}

async fn run(
    argv: Vec<String>,
    host: Option<&Host>,
    role: &str,
    prompt: String,
    room: &Room<'_>,
    on_activity: &mut (dyn FnMut(&str) + Send),
) -> Result<Reply, Trouble> {
    let unstarted = |error: std::io::Error| Trouble::Failed(format!("it cannot be run: {error}"));
    let (mut policy, mut env) = (room.policy_for(&argv), room.env.clone());
    env.insert("OUROBOROS_ROLE".into(), role.into());
    if let Some(host) = host {
        host.admit(&mut policy, &mut env).map_err(unstarted)?;
    }
    let job = Job { argv, env, stdin: prompt, timeout: room.timeout, silence: room.silence };
    let mut on_line = |line: &str| {
        if let Some(activity) = host.and_then(|host| host.dialect.activity(line)) {
            on_activity(&activity);
        }
    };
    let finished = room.sandbox.run(&job, &policy, &mut on_line).await.map_err(unstarted)?;
    // A host's last event outranks its exit status: some exit with 0 after an API error.
    match (host, finished.end) {
        (Some(host), _) => {
            host.dialect.result(&finished.stdout).unwrap_or_else(|| Err(ending(&finished)))
        }
        (None, End::Exited(0)) => Ok(Reply { text: finished.stdout, usage: Usage::unknown() }),
        (None, _) => Err(ending(&finished)),
    }
}

fn ending(Finished { end, stdout, stderr }: &Finished) -> Trouble {
    let said = text::clip(
        [stderr.trim(), stdout.trim()]
            .into_iter()
            .find(|text| !text.is_empty())
            .unwrap_or_default(),
        600,
    );
    match end {
        End::Exited(_) | End::Killed if said.is_empty() => Trouble::Ended(end.to_string()),
        End::Exited(_) | End::Killed => Trouble::Ended(format!("{end}: {said}")),
        _ => Trouble::Stopped(end.to_string()),
    }
}
