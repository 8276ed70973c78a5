//! One call of an agent that is a program: its command line, its confinement, and how it ended.

use std::io;
use std::path::Path;

use ouroboros_core::log::OrLog;
use ouroboros_core::usage::Usage;
use ouroboros_core::{regex, text};
use ouroboros_workspace::{End, Finished, Mechanism, ProcessSpec, SandboxPolicy, TempFolder};
use serde_json::{Value, json};

use crate::acp::AcpSession;
use crate::host::{Driver, HostFiles, HostTransport, Invocation, ModelChoice};
use crate::{ActivitySink, AgentContext, AgentReply, FaultKind, Tools, mcp};

/// Linux takes 128 KiB in one argument.
const LONGEST_ARGUMENT: usize = 120_000;

pub(crate) struct ProgramCall<'a> {
    pub(crate) program: AgentProgram<'a>,
    pub(crate) role: &'a str,
    /// The instructions of a role that answers. A worker has none: its prompt says it all.
    pub(crate) instructions: Option<&'a str>,
    pub(crate) prompt: &'a str,
    pub(crate) tools: Tools,
}

pub(crate) struct AgentProgram<'a> {
    /// The start of its command line. A driver adds the rest.
    pub(crate) argv: Vec<String>,
    /// Its name in messages.
    pub(crate) title: &'a str,
    /// Without one, the prompt goes to its standard input and all that it prints is the reply.
    pub(crate) driver: Option<&'a Driver>,
    pub(crate) model: Option<&'a str>,
}

impl ProgramCall<'_> {
    /// `spent` is kept up to date, so that it is known even if the call fails.
    pub(crate) async fn run(
        self,
        context: &AgentContext<'_>,
        spent: &mut Usage,
        on_activity: ActivitySink<'_>,
    ) -> Result<AgentReply, FaultKind> {
        let mut policy = context.policy_for(&self.program.argv);
        let mut job = self.plain_job(context);
        let Some(driver) = self.program.driver else {
            HostFiles::hide_all_transcripts(&mut policy, &job.env);
            return run_plain_command(&job, &policy, context).await;
        };
        let invocation = self.invocation(driver, job.stdin.len())?;

        let call_folder = TempFolder::new().map_err(not_started)?;
        driver.add_variables(&mut job.env, call_folder.path());
        if driver.expands_mentions {
            job.stdin = without_mentions(&job.stdin);
        }
        driver.files.grant_access(&mut policy, &job.env).map_err(not_started)?;
        HostFiles::hide_all_transcripts(&mut policy, &job.env);
        policy.writable.push(call_folder.path().into());
        policy.cwd.get_or_insert_with(|| call_folder.path().into());

        // Each server is tried first, because a host passes over a dead one in silence, or waits.
        let connections = mcp::connect(context, on_activity).await;
        let servers: Vec<_> = connections.into_iter().map(|alive| alive.server).collect();

        let mut options = self.confinement_arguments(driver, context, &mut job);
        options.extend(self.model_arguments(driver, invocation));
        job.env.extend(invocation.env.iter().map(|&(name, value)| (name.into(), value.into())));
        match (driver.server_arguments, invocation.transport) {
            _ if servers.is_empty() => {}
            (Some(server_arguments), _) => options.extend(server_arguments(&servers, &mut job.env)),
            (None, HostTransport::Stream(_)) => {
                let title = self.program.title;
                on_activity(&format!("{title} takes MCP servers only from its own settings"));
            }
            (None, HostTransport::Acp) => {}
        }
        self.write_files(driver, invocation, call_folder.path()).map_err(not_started)?;
        self.complete_command_line(invocation, call_folder.path(), options, &mut job)
            .map_err(not_started)?;

        match invocation.transport {
            HostTransport::Acp => {
                let session = AcpSession {
                    job: &job,
                    policy: &policy,
                    model: self.program.model.filter(|_| driver.model != ModelChoice::Patch),
                    servers: &servers,
                    may_use_tools: self.tools == Tools::All,
                };
                Box::pin(session.run(context, spent, on_activity)).await
            }
            HostTransport::Stream(dialect) => {
                let reply =
                    Box::pin(dialect.run(&job, &policy, context, spent, on_activity)).await?;
                let usage = usage_in_file(&call_folder.path().join("usage.json"));
                Ok(AgentReply { usage: usage.unwrap_or(reply.usage), ..reply })
            }
        }
    }

    /// The job before a driver has added anything.
    fn plain_job(&self, context: &AgentContext<'_>) -> ProcessSpec {
        let mut env = context.env.clone();
        env.insert("OUROBOROS_ROLE".into(), self.role.into());
        let stdin = match self.instructions {
            Some(instructions) => format!("{instructions}\n\n{}", self.prompt),
            None => self.prompt.into(),
        };
        let argv = self.program.argv.clone();
        ProcessSpec { argv, env, stdin, timeout: context.timeout, silence: context.silence }
    }

    fn invocation(&self, driver: &Driver, prompt_bytes: usize) -> Result<Invocation, FaultKind> {
        match (self.tools, driver.reading) {
            (Tools::All, _) => return Ok(driver.working),
            (Tools::Read, Some(reading)) => return Ok(reading),
            (Tools::Read | Tools::None, _) => {}
        }
        let Some(asking) = driver.asking else {
            return Err(FaultKind::Failed("it has no way to answer with its tools off".into()));
        };

        // A question that is too long for an argument can go over ACP, which has no limit. The
        // host has its tools there, but each request to use one is refused.
        let is_too_long = prompt_bytes > LONGEST_ARGUMENT && asking.has_placeholder("{prompt}");
        let has_acp = matches!(driver.working.transport, HostTransport::Acp);
        Ok(if is_too_long && has_acp { driver.working } else { asking })
    }

    /// Turns a host's own sandbox on or off, by flags that are returned or by the job's
    /// variables.
    fn confinement_arguments(
        &self,
        driver: &Driver,
        context: &AgentContext<'_>,
        job: &mut ProcessSpec,
    ) -> Vec<String> {
        let has_sandbox = context.sandbox.mechanism() != Mechanism::None;
        let words = match self.tools {
            Tools::None => &[],
            Tools::Read | Tools::All if has_sandbox => driver.confined_by_us,
            Tools::Read => driver.self_confined_to_reading,
            Tools::All => driver.self_confined,
        };

        let mut flags = Vec::new();
        for word in words {
            if let Some((name, value)) = word.split_once('=') {
                job.env.insert(name.into(), value.into());
            } else {
                flags.push((*word).into());
            }
        }
        flags
    }

    fn model_arguments(&self, driver: &Driver, invocation: Invocation) -> Vec<String> {
        let (Some(model), HostTransport::Stream(_)) = (self.program.model, invocation.transport)
        else {
            return vec![];
        };
        let model = match driver.model {
            ModelChoice::Flag => model.into(),
            ModelChoice::DottedFlag => regex!(r"-(\d)-(\d)$").replace(model, "-$1.$2").into_owned(),
            ModelChoice::Patch | ModelChoice::OwnSettings => return vec![],
        };
        vec!["--model".into(), model]
    }

    /// Writes the files that the invocation's arguments name.
    fn write_files(
        &self,
        driver: &Driver,
        invocation: Invocation,
        folder: &Path,
    ) -> io::Result<()> {
        for (name, content) in invocation.files {
            fs_err::write(folder.join(name), content)?;
        }
        if driver.model == ModelChoice::Patch {
            let id = if self.tools == Tools::All { "agent-default-model" } else { "acp" };
            let patch = self.program.model.map(|model| {
                let (provider, model) =
                    model.split_once('/').unwrap_or(("deepseek-official", model));
                json!({"id": id, "config": {"provider": provider, "model": model}})
            });
            fs_err::write(folder.join("model.yml"), json!(patch.as_slice()).to_string())?;
        }
        Ok(())
    }

    /// Adds the invocation's arguments, with their placeholders filled in, and `options`. Whatever
    /// goes into an argument is taken out of the job's standard input.
    fn complete_command_line(
        &self,
        invocation: Invocation,
        folder: &Path,
        options: Vec<String>,
        job: &mut ProcessSpec,
    ) -> io::Result<()> {
        let folder = folder.display().to_string();
        if invocation.has_placeholder("{instructions}") {
            self.prompt.clone_into(&mut job.stdin);
        }
        let mut prompt = String::new();
        if invocation.has_placeholder("{prompt}") {
            prompt = std::mem::take(&mut job.stdin).replace('\0', "");
        }
        if prompt.len() > LONGEST_ARGUMENT {
            fs_err::write(format!("{folder}/prompt.md"), &prompt)?;
            prompt = format!(
                "Your whole task is in the file {folder}/prompt.md. Read all of it, and do as it \
                 says."
            );
        }

        let fill = |argument: &&str| match argument.strip_suffix("{prompt}") {
            Some(flag) => format!("{flag}{prompt}"),
            None if *argument == "{instructions}" => self.instructions.unwrap_or_default().into(),
            None => argument.replace("{files}", &folder),
        };
        // After `--`, an option would be read as part of the prompt.
        let arguments = invocation.arguments;
        let end_of_options = arguments.iter().position(|word| *word == "--");
        let (before, after) = arguments.split_at(end_of_options.unwrap_or(arguments.len()));
        job.argv.extend(before.iter().map(fill));
        job.argv.extend(options);
        job.argv.extend(after.iter().map(fill));
        Ok(())
    }
}

async fn run_plain_command(
    job: &ProcessSpec,
    policy: &SandboxPolicy,
    context: &AgentContext<'_>,
) -> Result<AgentReply, FaultKind> {
    let finished = context.sandbox.run(job, policy, &mut |_| {}).await.map_err(not_started)?;
    if finished.end != End::Exited(0) {
        return Err(fault_of_ending(&finished));
    }
    Ok(AgentReply::new(finished.stdout, Usage::unknown()))
}

/// Copilot counts tokens only in a file of its own. No other host writes one.
fn usage_in_file(path: &Path) -> Option<Usage> {
    if !path.exists() {
        return None;
    }
    let bytes = fs_err::read(path).or_log("the host's usage file cannot be read")?;
    let file: Value = serde_json::from_slice(&bytes).or_log("the host's usage file is not JSON")?;

    let total = |key: &str| {
        let models = file["modelMetrics"].as_object().into_iter().flatten();
        models.filter_map(|(_, model)| model["usage"][key].as_u64()).sum()
    };
    Some(Usage::of_call(total("inputTokens"), total("outputTokens"), None))
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to `map_err`")]
pub(crate) fn not_started(error: io::Error) -> FaultKind {
    FaultKind::Failed(format!("it cannot be run: {error}"))
}

/// The fault of a process that ended without a reply.
fn fault_of_ending(Finished { end, stdout, stderr }: &Finished) -> FaultKind {
    let output = if stderr.trim().is_empty() { stdout } else { stderr };
    let output = text::clip(output.trim(), 600);
    match end {
        End::Exited(_) | End::Killed if output.is_empty() => FaultKind::Ended(end.to_string()),
        End::Exited(_) | End::Killed => FaultKind::Ended(format!("{end}: {output}")),
        End::TimedOut(_) | End::Silent(_) | End::Flooded | End::Swarmed => {
            FaultKind::Stopped(end.to_string())
        }
    }
}

/// The same for a host, which may have said only in its log that it has no login or is at a limit.
pub(crate) fn fault_of_host(finished: &Finished) -> FaultKind {
    match fault_of_ending(finished) {
        ended @ FaultKind::Ended(_) => FaultKind::in_log(&finished.stderr).unwrap_or(ended),
        stopped => stopped,
    }
}

/// Gemini CLI takes `@name` for any file that has that in its path. It attaches the file, and puts
/// a space before every `@`. A backslash prevents that, but reaches the model, which must be told.
fn without_mentions(prompt: &str) -> String {
    let escaped = regex!(r"@([^\s,;!?()\[\]{}'`@])").replace_all(prompt, r"\@$1");
    if escaped == prompt {
        return prompt.into();
    }
    format!(
        "{escaped}\n\nIn this message a backslash was put before at signs to get them past your \
         client. It is no part of the text: leave it out of whatever you write."
    )
}
