//! The agents that do the work and the models that are asked about it.

mod acp;
mod api;
mod builtin;
mod chat;
pub mod copilot;
mod fault;
mod host;
mod json;
pub mod mcp;
mod program;
mod question;
mod stream;
mod version;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use ouroboros_core::redact::{Redactor, is_secret_name};
use ouroboros_core::usage::Usage;
use ouroboros_workspace::{Env, Sandbox, SandboxPolicy};

pub use self::api::{Api, PROVIDERS, Provider};
use self::builtin::Conversation;
pub use self::chat::{Handoff, Mailbox};
pub use self::fault::{Fault, FaultKind, local_time};
pub use self::host::{
    Driver, ExtraFile, HOSTS, Host, HostTransport, Installation, Invocation, Registration,
    ReportedUsage, ServerCommand, SettingsFormat, configures_host, resolve_place,
};
use self::program::{AgentProgram, ProgramCall};
use self::question::ToolUse;
pub use self::question::{ModelAnswer, ModelQuestion, Tools};
pub use self::stream::Dialect;

const SETUP_HINT: &str =
    "`ouroboros status health` shows how it is set up, and `ouroboros doctor --try` tries it.";

/// It is told each thing that an agent does, for the progress display.
type ActivitySink<'a> = &'a mut (dyn FnMut(&str) + Send);

/// Something that can answer a question, or change the files of a checkout.
#[derive(Debug, Clone)]
pub enum Agent {
    /// A coding agent from the catalogue.
    Host { host: &'static Host, program: PathBuf, model: Option<String> },
    /// Any program that speaks the Agent Client Protocol, with the folders that it writes to.
    Acp { name: String, argv: Vec<String>, state: Vec<PathBuf>, model: Option<String> },
    /// Any program: the prompt on stdin, the reply on stdout.
    Command(Vec<String>),
    /// A model behind an HTTP API. As a worker, it gets our own tools.
    Api(Api),
    /// Whichever agent is calling the MCP server. It is not confined.
    Chat(Mailbox),
}

/// Where an agent runs, and what it may use.
pub struct AgentContext<'a> {
    pub sandbox: &'a Sandbox,
    pub redactor: &'a Redactor,
    pub policy: SandboxPolicy,
    pub env: Env,
    pub timeout: Duration,
    /// The longest that it may print nothing.
    pub silence: Option<Duration>,
    /// The most tokens that it may spend. Most hosts say what they used only when they are done,
    /// so of workers only the built-in one is stopped there.
    pub tokens: Option<u64>,
    pub servers: &'a [mcp::UserMcpServer],
    /// It is given the total so far whenever the call has spent more, in case that never returns.
    pub on_usage: &'a (dyn Fn(Usage) + Sync),
    /// It is given each event of the conversation, in the agent's own format.
    pub on_event: &'a (dyn Fn(&serde_json::Value) + Sync),
}

#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct AgentReply {
    pub text: String,
    pub usage: Usage,
    /// The writes and commands that its host's own permissions refused on the way.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub denied: Vec<String>,
}

impl AgentReply {
    pub fn new(text: String, usage: Usage) -> Self {
        Self { text, usage, denied: Vec::new() }
    }
}

impl AgentContext<'_> {
    /// The variables of a program that a model directs, which has no use for the user's keys.
    fn tool_env(&self) -> Env {
        self.env.clone().into_iter().filter(|(name, _)| !is_secret_name(name)).collect()
    }

    /// The project's folder in the checkout, for an agent that is not in the sandbox.
    fn real_folder(&self) -> Option<PathBuf> {
        let (checkout, cwd) = self.policy.checkout.as_ref().zip(self.policy.cwd.as_ref())?;
        let within_checkout = cwd.strip_prefix(&checkout.target).ok()?;
        Some(checkout.source.components().chain(within_checkout.components()).collect())
    }

    /// The policy with the files in `argv` made readable. A program that the user named may live
    /// in a folder that is otherwise hidden.
    fn policy_for(&self, argv: &[String]) -> SandboxPolicy {
        let mut policy = self.policy.clone();
        let paths = argv.iter().map(PathBuf::from);
        policy.readable.extend(paths.filter(|path| path.is_absolute() && path.is_file()));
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

    /// Whose limits it is under. All of a host's models share them, as far as we can know.
    pub fn account(&self) -> String {
        match self {
            Self::Host { host, .. } => host.title.into(),
            Self::Api(api) => api.provider.name.into(),
            Self::Acp { .. } | Self::Command(_) | Self::Chat(_) => self.name(),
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
            || matches!(self, Self::Host { host, .. } if host.reports >= ReportedUsage::Tokens)
    }

    /// Whether this is the chat's own agent. It may play the worker too, so nothing that it is
    /// told stays hidden from the worker.
    pub fn is_chat(&self) -> bool {
        matches!(self, Self::Chat(_))
    }

    /// Whether it can play a role that answers, and not only work.
    pub fn can_answer(&self) -> bool {
        !matches!(self, Self::Host { host, .. } if host.driver.asking.is_none())
    }

    pub fn reports_cost(&self) -> bool {
        matches!(self, Self::Host { host, .. } if host.reports == ReportedUsage::Cost)
    }

    /// The tools that it gets for a question which calls for `wanted`.
    pub fn tools_for(&self, wanted: Tools) -> Tools {
        match (self, wanted) {
            (Self::Host { host, .. }, Tools::Read) if host.driver.reading.is_none() => Tools::None,
            // Nothing says which files an unknown agent takes its instructions from. A chat's agent
            // has the tools that its user gave it, and stays in the user's own folder.
            (Self::Acp { .. }, Tools::Read) | (Self::Chat(_), _) => Tools::None,
            _ => wanted,
        }
    }

    /// Has the agent answer. With tools, it stands in the context's checkout.
    pub async fn ask(
        &self,
        question: &ModelQuestion<'_>,
        context: AgentContext<'_>,
        on_activity: ActivitySink<'_>,
    ) -> Result<ModelAnswer, Fault> {
        let role = question.role;
        let began = self.log_start(role, question.instructions.len() + question.input.len());

        let tool_use = ToolUse::new(question.most_turns, context.tokens);
        let latest_usage = Mutex::new(Usage::unknown());
        let usage = || latest_usage.lock().unwrap_or_else(PoisonError::into_inner);
        let mut context = AgentContext {
            on_usage: &|spent| *usage() = spent,
            on_event: &|event| tool_use.note_event(event),
            ..context
        };
        let mut on_turn = |activity: &str| {
            on_activity(activity);
            if question.tools != Tools::None {
                tool_use.count_turn(activity);
                tool_use.check_tokens(*usage());
            }
        };
        // Dropping the call ends the agent's processes.
        let result = tokio::select! {
            biased;
            why = tool_use.out_of_bounds() => Err(FaultKind::Stopped(why)),
            result = self.answer(question, &mut context, &mut on_turn) => result,
        };

        self.log_end(role, began, &result);
        let usage = *usage();
        let may_have_refused_tools = question.tools != Tools::None
            && matches!(self, Self::Api(_) | Self::Host { .. })
            && usage.tokens() == 0;
        let told = |why: &str| context.redactor.redact(why);
        match (result, tool_use.notes()) {
            (Ok(reply), _) => Ok(ModelAnswer::Given(reply)),
            (
                Err(FaultKind::Stopped(why) | FaultKind::Failed(why) | FaultKind::Denied(why)),
                Some(notes),
            ) => Ok(ModelAnswer::CutShort { why: told(&why), usage, notes }),
            (Err(FaultKind::Failed(why)), None) if may_have_refused_tools => {
                Ok(ModelAnswer::ToolsRefused { why: told(&why) })
            }
            (Err(FaultKind::Ended(why)), None)
                if may_have_refused_tools && !tool_use.has_had_event() =>
            {
                Ok(ModelAnswer::ToolsRefused { why: told(&why) })
            }
            (Err(kind), _) => Err(self.fault(kind, usage, &context).await),
        }
    }

    async fn answer(
        &self,
        question: &ModelQuestion<'_>,
        context: &mut AgentContext<'_>,
        on_activity: ActivitySink<'_>,
    ) -> Result<AgentReply, FaultKind> {
        let ModelQuestion { role, instructions, input, tools, .. } = *question;
        match self.reach(context) {
            AgentChannel::Api(api) => {
                let conversation = Conversation::of_question(question);
                conversation.run(api, context, &mut Usage::default(), on_activity).await
            }
            AgentChannel::Chat(mailbox) => {
                let prompt = format!("{instructions}\n\n{input}");
                mailbox.hand_off(role, prompt, None, context.timeout).await
            }
            AgentChannel::Program(program) => {
                let instructions = Some(instructions);
                let call = ProgramCall { program, role, instructions, prompt: input, tools };
                call.run(context, &mut Usage::unknown(), on_activity).await
            }
        }
    }

    /// Has the agent change the files of the context's checkout.
    pub async fn work(
        &self,
        prompt: String,
        mut context: AgentContext<'_>,
        on_activity: ActivitySink<'_>,
    ) -> Result<AgentReply, Fault> {
        let role = "worker";
        let began = self.log_start(role, prompt.len());

        // Any agent but an HTTP model makes one call, and that counts even if it reports nothing.
        let mut spent = Usage::unknown();
        let result = match self.reach(&mut context) {
            AgentChannel::Api(api) => {
                spent = Usage::default();
                let task = Conversation::of_worker(&prompt);
                task.run(api, &context, &mut spent, on_activity).await
            }
            AgentChannel::Chat(mailbox) => {
                mailbox.hand_off(role, prompt, context.real_folder(), context.timeout).await
            }
            AgentChannel::Program(program) => {
                let call = ProgramCall {
                    program,
                    role,
                    instructions: None,
                    prompt: &prompt,
                    tools: Tools::All,
                };
                call.run(&context, &mut spent, on_activity).await
            }
        };

        self.log_end(role, began, &result);
        match result {
            Ok(reply) => Ok(reply),
            Err(kind) => Err(self.fault(kind, spent, &context).await),
        }
    }

    /// How this agent is reached. The context is widened by the folders that it must write to.
    fn reach(&self, context: &mut AgentContext<'_>) -> AgentChannel<'_> {
        let program = match self {
            Self::Api(api) => return AgentChannel::Api(api),
            Self::Chat(mailbox) => return AgentChannel::Chat(mailbox),
            Self::Host { host, program, model } => AgentProgram {
                argv: vec![program.display().to_string()],
                title: host.title,
                driver: Some(&host.driver),
                model: model.as_deref(),
            },
            Self::Acp { name, argv, state, model } => {
                context.policy.writable.extend(state.iter().cloned());
                AgentProgram {
                    argv: argv.clone(),
                    title: name,
                    driver: Some(&Driver::ANY_ACP),
                    model: model.as_deref(),
                }
            }
            Self::Command(argv) => {
                AgentProgram { argv: argv.clone(), title: "the command", driver: None, model: None }
            }
        };
        AgentChannel::Program(program)
    }

    fn log_start(&self, role: &str, prompt_bytes: usize) -> Instant {
        tracing::info!(agent = self.name(), role, prompt_bytes, "an agent is called");
        Instant::now()
    }

    /// Neither the reply nor a fault's message is logged, because either may quote the prompt.
    fn log_end(&self, role: &str, began: Instant, result: &Result<AgentReply, FaultKind>) {
        let took = began.elapsed();
        match result {
            Ok(reply) => {
                let tokens = reply.usage.tokens();
                tracing::info!(agent = self.name(), role, ?took, tokens, "an agent has replied");
            }
            Err(kind) => {
                let fault = kind.label();
                tracing::warn!(agent = self.name(), role, ?took, fault, "an agent gave no reply");
            }
        }
    }

    async fn fault(&self, mut kind: FaultKind, usage: Usage, context: &AgentContext<'_>) -> Fault {
        // A refusal may quote the key that it refused.
        let message = kind.message_mut();
        *message = context.redactor.redact(message);

        let hint = match (&kind, self) {
            (_, Self::Chat(_)) => {
                "Resume it from a chat that has the MCP server, or choose another `--runtime`."
                    .into()
            }
            (FaultKind::Unauthorized(_), Self::Host { host, .. }) => host.log_in.into(),
            (FaultKind::Unauthorized(_), Self::Api(api)) => {
                format!("Check {}.", api.provider.key_variable)
            }
            (FaultKind::Limited { .. } | FaultKind::Overloaded(_), _) => {
                let reset =
                    kind.resets_in().and_then(|wait| Timestamp::now().checked_add(wait).ok());
                let when = reset.map_or("later".into(), |at| format!("after {}", local_time(at)));
                format!(
                    "Try again {when}, or choose another agent. With `--wait`, a run sleeps until \
                     then and goes on by itself."
                )
            }
            (FaultKind::Denied(_), _) => fault::DENIED_HINT.into(),
            // An old host fails like this, on a flag or a model that it does not know.
            (FaultKind::Ended(_) | FaultKind::Failed(_), Self::Host { host, program, .. })
                if usage.tokens() == 0 =>
            {
                let version = Box::pin(host.version(program, context)).await.ok();
                let advice = version.and_then(|version| host.advice_if_old(&version));
                advice.unwrap_or_else(|| SETUP_HINT.into())
            }
            (FaultKind::Unreachable(_), _) => "Check the network and the model's address.".into(),
            (FaultKind::Unauthorized(_), Self::Acp { .. } | Self::Command(_))
            | (FaultKind::Ended(_) | FaultKind::Stopped(_) | FaultKind::Failed(_), _) => {
                SETUP_HINT.into()
            }
        };
        Fault { agent: self.name(), kind, hint, usage: Box::new(usage) }
    }
}

/// The ways in which a prompt gets to an agent.
enum AgentChannel<'a> {
    Api(&'a Api),
    Chat(&'a Mailbox),
    Program(AgentProgram<'a>),
}
