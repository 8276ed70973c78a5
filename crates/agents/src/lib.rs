//! The agents that do the work and the models that are asked about it.

mod api;
mod fault;
mod host;
mod stream;

use std::path::{Path, PathBuf};
use std::time::Duration;

use ouroboros_core::text;
use ouroboros_core::usage::Usage;
use ouroboros_workspace::{End, Env, Job, Mechanism, Policy, Sandbox};

pub use self::api::{Api, PROVIDERS, Provider};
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
    Api(Api),
}

/// A call that needs no tools.
pub struct Question<'a> {
    pub role: &'a str,
    /// The same for every call of a role, so that providers can cache it.
    pub instructions: &'a str,
    pub input: &'a str,
    pub schema: &'a serde_json::Value,
}

/// Where an agent's process runs.
pub struct Room<'a> {
    pub sandbox: &'a Sandbox,
    pub policy: Policy,
    pub env: Env,
    pub timeout: Duration,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reply {
    pub text: String,
    pub usage: Usage,
}

impl Agent {
    pub fn name(&self) -> String {
        match self {
            Self::Host { host, model: None, .. } => host.title.into(),
            Self::Host { host, model: Some(model), .. } => format!("{} ({model})", host.title),
            Self::Command(argv) => {
                let program = argv.first().and_then(|program| Path::new(program).file_name());
                format!("the command `{}`", program.unwrap_or_default().display())
            }
            Self::Api(api) => format!("{}/{}", api.provider.name, api.model),
        }
    }

    /// Who trained the model, where that is known.
    pub fn vendor(&self) -> Option<&str> {
        match self {
            Self::Host { host, .. } => Some(host.vendor),
            Self::Command(_) => None,
            Self::Api(api) => api.vendor(),
        }
    }

    pub async fn ask(&self, question: &Question<'_>, room: Room<'_>) -> Result<Reply, Fault> {
        let Question { role, instructions, input, .. } = question;
        let whole = || format!("{instructions}\n\n{input}");
        let (arguments, prompt) = match self {
            Self::Api(api) => {
                return api
                    .ask(question, room.timeout)
                    .await
                    .map_err(|trouble| self.fault(trouble));
            }
            Self::Host { host, .. } => match host.instructions_flag {
                Some(flag) => ([host.asking, &[flag, instructions]].concat(), (*input).to_owned()),
                None => (host.asking.to_vec(), whole()),
            },
            Self::Command(_) => (vec![], whole()),
        };
        self.run(role, &arguments, prompt, room, &mut |_| {}).await
    }

    /// Has the agent change the files of the room's checkout.
    pub async fn work(
        &self,
        prompt: String,
        room: Room<'_>,
        on_activity: &mut (dyn FnMut(&str) + Send),
    ) -> Result<Reply, Fault> {
        let arguments = match self {
            // A host's own sandbox does not nest in ours, and is needed without it.
            Self::Host { host, .. } if room.sandbox.mechanism() == Mechanism::None => {
                [host.working, host.self_confined].concat()
            }
            Self::Host { host, .. } => [host.working, host.confined_by_us].concat(),
            _ => vec![],
        };
        self.run("worker", &arguments, prompt, room, on_activity).await
    }

    async fn run(
        &self,
        role: &str,
        arguments: &[&str],
        prompt: String,
        room: Room<'_>,
        on_activity: &mut (dyn FnMut(&str) + Send),
    ) -> Result<Reply, Fault> {
        let Room { sandbox, mut policy, mut env, timeout } = room;
        policy.network = true;
        env.insert("OUROBOROS_ROLE".into(), role.into());
        let (argv, dialect) = match self {
            Self::Host { host, program, model } => {
                host.admit(&mut policy, &mut env)
                    .map_err(|e| self.fault(Trouble::Failed(e.to_string())))?;
                let model = model.iter().flat_map(|model| ["--model", model]);
                let words = arguments.iter().copied().chain(model).map(String::from);
                (
                    [program.display().to_string()].into_iter().chain(words).collect(),
                    Some(host.dialect),
                )
            }
            Self::Command(argv) => (argv.clone(), None),
            Self::Api(_) => {
                return Err(self.fault(Trouble::Failed("an HTTP model cannot edit files".into())));
            }
        };
        // The agent itself may live in a folder that is otherwise hidden.
        policy
            .readable
            .extend(argv.iter().map(PathBuf::from).filter(|p| p.is_absolute() && p.is_file()));

        let job = Job { argv, env, stdin: prompt, timeout };
        let mut on_line = |line: &str| {
            if let Some(activity) = dialect.and_then(|dialect| dialect.activity(line)) {
                on_activity(&activity);
            }
        };
        let finished = sandbox.run(&job, &policy, &mut on_line).await;
        let finished = finished
            .map_err(|e| self.fault(Trouble::Failed(format!("it cannot be started: {e}"))))?;
        let ended = || {
            let said =
                if finished.stderr.trim().is_empty() { &finished.stdout } else { &finished.stderr };
            let said = text::clip(said.trim(), 600);
            let how = if said.is_empty() {
                finished.end.to_string()
            } else {
                format!("{}: {said}", finished.end)
            };
            Trouble::Ended(how)
        };
        // A host's last event outranks its exit status: some exit with 0 after an API error.
        let result = match (dialect, finished.end) {
            (Some(dialect), _) => dialect.result(&finished.stdout).unwrap_or_else(|| Err(ended())),
            (None, End::Exited(0)) => Ok(Reply {
                text: finished.stdout.clone(),
                usage: Usage { calls: 1, ..Usage::default() },
            }),
            (None, _) => Err(ended()),
        };
        result.map_err(|trouble| self.fault(trouble))
    }

    fn fault(&self, trouble: Trouble) -> Fault {
        let credentials = match self {
            Self::Host { host, .. } => host.log_in.into(),
            Self::Command(_) => "Check its credentials.".into(),
            Self::Api(api) => format!("Check {}.", api.provider.key_variable),
        };
        Fault::new(&self.name(), trouble, credentials)
    }
}
