//! The agents that do the work and the models that are asked about it.

mod acp;
mod api;
mod builtin;
mod chat;
pub mod copilot;
mod fault;
mod host;
mod launch;
pub mod mcp;
mod stream;

use std::path::{Path, PathBuf};
use std::time::Duration;

use ouroboros_core::redact::{Redactor, is_secret_name};
use ouroboros_core::usage::Usage;
use ouroboros_workspace::{Env, Policy, Sandbox};

pub use self::api::{Api, PROVIDERS, Provider};
pub use self::chat::{Handoff, Mailbox};
pub use self::fault::{Fault, FaultKind};
pub use self::host::{Call, HOSTS, Host, Reports, Transport, resolve};
use self::launch::Launch;
pub use self::stream::Dialect;

/// Told each thing that an agent does.
type OnActivity<'a> = &'a mut (dyn FnMut(&str) + Send);

#[derive(Debug, Clone)]
pub enum Agent {
    Host {
        host: &'static Host,
        program: PathBuf,
        model: Option<String>,
    },
    /// Any program that speaks the Agent Client Protocol, with the folders that it writes to.
    Acp {
        name: String,
        argv: Vec<String>,
        state: Vec<PathBuf>,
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
pub struct AgentContext<'a> {
    pub sandbox: &'a Sandbox,
    pub redactor: &'a Redactor,
    pub policy: Policy,
    pub env: Env,
    pub timeout: Duration,
    pub silence: Option<Duration>,
    /// Only the built-in worker can be stopped at this. A host says what it used when it is done.
    pub tokens: Option<u64>,
    pub servers: &'a [mcp::Server],
    /// Told all that the call has spent so far whenever more is known, in case it never returns.
    pub on_usage: &'a (dyn Fn(Usage) + Sync),
}

#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Reply {
    pub text: String,
    pub usage: Usage,
}

impl AgentContext<'_> {
    /// The variables of a program that a model directs, which has no use for the user's keys.
    fn tool_env(&self) -> Env {
        self.env.clone().into_iter().filter(|(name, _)| !is_secret_name(name)).collect()
    }

    /// The project's folder in the checkout, for an agent that is not in the sandbox.
    fn real_folder(&self) -> Option<PathBuf> {
        let (checkout, cwd) = self.policy.checkout.as_ref().zip(self.policy.cwd.as_ref())?;
        Some(
            checkout
                .source
                .components()
                .chain(cwd.strip_prefix(&checkout.target).ok()?.components())
                .collect(),
        )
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
            Self::Acp { name, .. } => name.clone(),
            Self::Chat(_) => Self::CHAT.into(),
            Self::Api(api) => format!("{}/{}", api.provider.name, api.model),
        }
    }

    /// Who trained the model, where that is known.
    pub fn vendor(&self) -> Option<&str> {
        match self {
            Self::Host { host, model, .. } => {
                host.vendor.or_else(|| api::vendor_of(model.as_ref()?.rsplit('/').next()?))
            }
            Self::Acp { .. } | Self::Command(_) | Self::Chat(_) => None,
            Self::Api(api) => api.vendor(),
        }
    }

    pub fn reports_tokens(&self) -> bool {
        matches!(self, Self::Api(_))
            || matches!(self, Self::Host { host, .. } if host.reports >= Reports::Tokens)
    }

    /// Whatever it is told, the worker may know too.
    pub fn is_chat(&self) -> bool {
        matches!(self, Self::Chat(_))
    }

    pub fn reports_cost(&self) -> bool {
        matches!(self, Self::Host { host, .. } if host.reports == Reports::Cost)
    }

    pub async fn ask(
        &self,
        question: &Question<'_>,
        mut context: AgentContext<'_>,
    ) -> Result<Reply, Fault> {
        let Question { role, instructions, input, .. } = *question;
        let mut spent = Usage::unknown();
        let asked = match self {
            Self::Api(api) => api.ask(question, context.timeout).await,
            Self::Chat(mailbox) => {
                mailbox
                    .hand_off(role, format!("{instructions}\n\n{input}"), None, context.timeout)
                    .await
            }
            _ => {
                Launch {
                    role,
                    instructions: Some(instructions),
                    ..self.launch(input, &mut context)
                }
                .run(&context, &mut spent, &mut |_| {})
                .await
            }
        };
        asked.map_err(|trouble| self.fault(trouble, spent, &context))
    }

    /// Has the agent change the files of the room's checkout.
    pub async fn work(
        &self,
        prompt: String,
        mut context: AgentContext<'_>,
        on_activity: OnActivity<'_>,
    ) -> Result<Reply, Fault> {
        // An HTTP model counts its calls as they are answered. Any other agent's one call is made now.
        let mut spent = if let Self::Api(_) = self { Usage::default() } else { Usage::unknown() };
        let worked = match self {
            Self::Api(api) => builtin::work(api, prompt, &context, &mut spent, on_activity).await,
            Self::Chat(mailbox) => {
                mailbox.hand_off("worker", prompt, context.real_folder(), context.timeout).await
            }
            _ => self.launch(&prompt, &mut context).run(&context, &mut spent, on_activity).await,
        };
        worked.map_err(|trouble| self.fault(trouble, spent, &context))
    }

    /// A worker's call, of an agent that is a program.
    fn launch<'a>(&'a self, prompt: &'a str, context: &mut AgentContext<'_>) -> Launch<'a> {
        let (argv, host, model) = match self {
            Self::Host { host, program, model } => {
                (vec![program.display().to_string()], Some(*host), model.as_deref())
            }
            Self::Acp { argv, state, model, .. } => {
                context.policy.writable.extend(state.iter().cloned());
                (argv.clone(), Some(&host::ANY_ACP), model.as_deref())
            }
            Self::Command(argv) => (argv.clone(), None, None),
            Self::Api(_) | Self::Chat(_) => <_>::default(),
        };
        Launch { argv, host, model, role: "worker", instructions: None, prompt }
    }

    fn fault(&self, mut trouble: FaultKind, usage: Usage, context: &AgentContext<'_>) -> Fault {
        // A refusal may quote the key that it refused.
        *trouble.message_mut() = context.redactor.redact(trouble.message_mut());
        let hint = match (&trouble, self) {
            (_, Self::Chat(_)) => {
                "Resume it from a chat that has the MCP server, or choose another `--runtime`."
                    .into()
            }
            (FaultKind::Unauthorized(_), Self::Host { host, .. }) => host.log_in.into(),
            (FaultKind::Unauthorized(_), Self::Api(api)) => {
                format!("Check {}.", api.provider.key_variable)
            }
            (FaultKind::Limited { .. }, _) => {
                "Wait for the limit to pass, or choose another backend.".into()
            }
            (FaultKind::Unreachable(_), _) => "Check the network and the model's address.".into(),
            _ => "`ouroboros status health` shows how it is set up.".into(),
        };
        Fault { agent: self.name(), trouble, hint, usage: Box::new(usage) }
    }
}
