//! One call of an agent that is a program: its command line, its confinement, and how it ended.

use std::io;

use ouroboros_core::usage::Usage;
use ouroboros_core::{regex, text};
use ouroboros_workspace::{End, Finished, Job, Mechanism, Policy, TempFolder};
use serde_json::{Value, json};

use crate::host::{Call, Host, ModelBy, Transport};
use crate::stream::Turn;
use crate::{AgentContext, FaultKind, OnActivity, Reply, acp, mcp};

/// Linux takes 128 KiB in one argument.
const LONGEST_ARGUMENT: usize = 120_000;

pub(crate) struct Launch<'a> {
    pub(crate) argv: Vec<String>,
    pub(crate) host: Option<&'a Host>,
    pub(crate) model: Option<&'a str>,
    pub(crate) role: &'a str,
    /// A worker has none: it is given tools, and its prompt says it all.
    pub(crate) instructions: Option<&'a str>,
    pub(crate) prompt: &'a str,
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to `map_err`")]
pub(crate) fn unstarted(error: io::Error) -> FaultKind {
    FaultKind::Failed(format!("it cannot be run: {error}"))
}

impl Launch<'_> {
    /// `spent` is kept up to date, so that it is known even if the call fails.
    pub(crate) async fn run(
        self,
        context: &AgentContext<'_>,
        spent: &mut Usage,
        on_activity: OnActivity<'_>,
    ) -> Result<Reply, FaultKind> {
        let (mut policy, mut env) = (context.policy_for(&self.argv), context.env.clone());
        env.insert("OUROBOROS_ROLE".into(), self.role.into());
        let stdin = self
            .instructions
            .map_or_else(|| self.prompt.into(), |first| format!("{first}\n\n{}", self.prompt));
        let mut job = Job {
            argv: self.argv.clone(),
            env,
            stdin,
            timeout: context.timeout,
            silence: context.silence,
        };
        let Some(host) = self.host else {
            policy.hidden.extend(Host::all_transcripts(&job.env));
            let finished =
                context.sandbox.run(&job, &policy, &mut |_| {}).await.map_err(unstarted)?;
            let is_done = finished.end == End::Exited(0);
            return if is_done {
                Ok(Reply { text: finished.stdout, usage: Usage::unknown() })
            } else {
                Err(ending(&finished))
            };
        };
        let call = self.call(host, job.stdin.len())?;
        let files = TempFolder::new().map_err(unstarted)?;
        let folder = files.path().to_owned();
        host.admit(&mut policy, &mut job.env).map_err(unstarted)?;
        policy.hidden.extend(Host::all_transcripts(&job.env));
        policy.writable.push(folder.clone());
        let policy = Policy { cwd: policy.cwd.or(Some(folder.clone())), ..policy };

        // Tried first, because a host passes over a dead server in silence, or waits for it.
        let servers: Vec<_> =
            mcp::connect(context, on_activity).await.iter().map(|alive| alive.server).collect();
        let mut options = self.options(host, call, context, &mut job);
        match (host.with_servers, call.transport) {
            _ if servers.is_empty() => {}
            (Some(with_servers), _) => options.extend(with_servers(&servers, &mut job.env)),
            (None, Transport::Stream(_)) => {
                on_activity(&format!(
                    "{} takes MCP servers only from its own settings",
                    host.title
                ));
            }
            (None, Transport::Acp) => {}
        }
        self.write_out(host, call, &folder.display().to_string(), options, &mut job)
            .map_err(unstarted)?;

        let Transport::Stream(dialect) = call.transport else {
            let model = self.model.filter(|_| !matches!(host.model, ModelBy::Patch));
            let session = acp::Session {
                job: &job,
                policy: &policy,
                model,
                servers: &servers,
                may_act: self.instructions.is_none(),
            };
            return Box::pin(session.run(context.sandbox, on_activity)).await;
        };
        let mut turn = Turn::default();
        let mut on_line = |line: &str| {
            dialect.follow(line, &mut turn).iter().for_each(|activity| on_activity(activity));
            if turn.usage() != *spent {
                *spent = turn.usage();
                (context.on_usage)(*spent);
            }
        };
        let finished = context.sandbox.run(&job, &policy, &mut on_line).await.map_err(unstarted)?;
        // A host's last event outranks its exit status: some exit with 0 after an API error.
        let reply = dialect.result(&finished).unwrap_or_else(|| Err(ending(&finished)))?;
        let reported = fs_err::read(folder.join("usage.json"))
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok());
        Ok(Reply { usage: reported.as_ref().map_or(reply.usage, usage_in_file), ..reply })
    }

    fn call(&self, host: &Host, length: usize) -> Result<Call, FaultKind> {
        let Some(call) =
            (if self.instructions.is_some() { host.asking } else { Some(host.working) })
        else {
            return Err(FaultKind::Failed("it has no way to answer with its tools off".into()));
        };
        // Over ACP there is no limit, and whatever it asks leave to do is refused.
        let is_too_long = length > LONGEST_ARGUMENT && call.has("{prompt}");
        Ok(if is_too_long && matches!(host.working.transport, Transport::Acp) {
            host.working
        } else {
            call
        })
    }

    /// The arguments that depend on the model and the sandbox. One like `NAME=value` is a variable.
    fn options(
        &self,
        host: &Host,
        call: Call,
        context: &AgentContext<'_>,
        job: &mut Job,
    ) -> Vec<String> {
        let confinement = match context.sandbox.mechanism() {
            _ if self.instructions.is_some() => &[],
            Mechanism::None => host.self_confined,
            _ => host.confined_by_us,
        };
        let variables = confinement
            .iter()
            .filter_map(|word| word.split_once('='))
            .chain(call.env.iter().copied());
        job.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
        let model = self.model.filter(|_| matches!(call.transport, Transport::Stream(_))).and_then(
            |model| match host.model {
                ModelBy::Flag => Some(model.into()),
                ModelBy::DottedFlag => {
                    Some(regex!(r"-(\d)-(\d)$").replace(model, "-$1.$2").into_owned())
                }
                ModelBy::Patch | ModelBy::Itself => None,
            },
        );
        let flags = confinement.iter().filter(|word| !word.contains('=')).map(ToString::to_string);
        flags.chain(model.into_iter().flat_map(|model| ["--model".into(), model])).collect()
    }

    /// Completes the job's command line, and writes the files that it names into `folder`.
    fn write_out(
        &self,
        host: &Host,
        call: Call,
        folder: &str,
        options: Vec<String>,
        job: &mut Job,
    ) -> io::Result<()> {
        let write = |name: &str, content: &str| fs_err::write(format!("{folder}/{name}"), content);
        call.files.iter().try_for_each(|(name, content)| write(name, content))?;
        if matches!(host.model, ModelBy::Patch) {
            let chosen = self
                .model
                .map(|model| model.split_once('/').unwrap_or(("deepseek-official", model)));
            let row = if self.instructions.is_some() { "acp" } else { "agent-default-model" };
            let layer = chosen.map(|(provider, model)| json!({"id": row, "config": {"provider": provider, "model": model}}));
            write("model.yml", &json!(layer.as_slice()).to_string())?;
        }
        if call.has("{instructions}") {
            self.prompt.clone_into(&mut job.stdin);
        }
        let mut prompt = if call.has("{prompt}") {
            std::mem::take(&mut job.stdin).replace('\0', "")
        } else {
            String::new()
        };
        if prompt.len() > LONGEST_ARGUMENT {
            write("prompt.md", &prompt)?;
            prompt = format!(
                "Your whole task is in the file {folder}/prompt.md. Read all of it, and do as it says."
            );
        }
        let fill = |argument: &&str| match argument.strip_suffix("{prompt}") {
            Some(flag) => format!("{flag}{prompt}"),
            None if *argument == "{instructions}" => self.instructions.unwrap_or_default().into(),
            None => argument.replace("{files}", folder),
        };
        let (before, after) = call.arguments.split_at(
            call.arguments.iter().position(|word| *word == "--").unwrap_or(call.arguments.len()),
        );
        job.argv.extend(before.iter().map(fill).chain(options).chain(after.iter().map(fill)));
        Ok(())
    }
}

impl Call {
    fn has(&self, placeholder: &str) -> bool {
        self.arguments.iter().any(|argument| argument.ends_with(placeholder))
    }
}

/// Copilot counts tokens only in a file of its own.
fn usage_in_file(file: &Value) -> Usage {
    let models = || file["modelMetrics"].as_object().into_iter().flat_map(|models| models.values());
    let [input, output] = ["inputTokens", "outputTokens"]
        .map(|key| models().filter_map(|model| model["usage"][key].as_u64()).sum());
    Usage::of_call(input, output, None)
}

pub(crate) fn ending(Finished { end, stdout, stderr }: &Finished) -> FaultKind {
    let said = text::clip(
        [stderr.trim(), stdout.trim()]
            .into_iter()
            .find(|text| !text.is_empty())
            .unwrap_or_default(),
        600,
    );
    match end {
        End::Exited(_) | End::Killed if said.is_empty() => FaultKind::Ended(end.to_string()),
        End::Exited(_) | End::Killed => FaultKind::Ended(format!("{end}: {said}")),
        _ => FaultKind::Stopped(end.to_string()),
    }
}

impl Host {
    /// The first line of what its program says to `--version`.
    pub async fn version(
        &self,
        program: &std::path::Path,
        context: &AgentContext<'_>,
    ) -> Result<String, FaultKind> {
        let argv = vec![program.display().to_string(), "--version".into()];
        let (mut policy, mut env) = (context.policy_for(&argv), context.env.clone());
        self.admit(&mut policy, &mut env).map_err(unstarted)?;
        let job = Job {
            argv,
            env,
            stdin: String::new(),
            timeout: std::time::Duration::from_mins(1),
            silence: None,
        };
        let finished = context.sandbox.run(&job, &policy, &mut |_| {}).await.map_err(unstarted)?;
        let line = finished.stdout.lines().next().filter(|_| finished.end == End::Exited(0));
        line.map(|line| text::headline(line, 60)).ok_or_else(|| ending(&finished))
    }
}
