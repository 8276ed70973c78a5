//! Runs a plugin's command between its hooks, and records that it did.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use ouroboros_core::document::Problem;
use ouroboros_core::log::OrLog;
use ouroboros_core::text;
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::manifest::{DeclaredCommand, Entrypoint, FailurePolicy, HookMoment};
use crate::{Error, Plugin, PluginStore, Result, Trust};

const HOOK_SECONDS: u16 = 30;
const LONGEST_SECONDS: u32 = 86_400;

/// Where a command's output goes.
pub struct PluginOutput<'a> {
    pub stdout: &'a mut dyn Write,
    pub stderr: &'a mut dyn Write,
}

/// A command that the user has consented to, ready to be run.
pub struct PluginCall<'a> {
    store: &'a PluginStore,
    plugin: Plugin,
    pub command: DeclaredCommand,
    folder: &'a Path,
    /// If this is still set when the call is dropped, the user has cut it off.
    is_running: bool,
}

impl PluginStore {
    /// Finds a command, and fails unless the user has consented to all that it needs. `folder` is
    /// the user's current one.
    pub fn prepare<'a>(
        &'a self,
        name: &str,
        command: &str,
        folder: &'a Path,
    ) -> Result<PluginCall<'a>> {
        let plugin = self.get(name)?;
        plugin.manifest.require_working_hooks()?;
        let commands = &plugin.manifest.commands;
        let Some(command) = commands.iter().find(|known| known.name == command).cloned() else {
            let usages: Vec<_> =
                commands.iter().map(|c| format!("  {}: {}", c.name, c.summary)).collect();
            return Err(
                Problem::new(format!("{name} has these commands:"), usages.join("\n")).into()
            );
        };

        // A hook that can refuse the command must be able to run, so its scopes are needed too.
        let refusing_hooks = plugin
            .manifest
            .hooks
            .iter()
            .filter(|hook| hook.failure_policy == FailurePolicy::FailClosed);
        let needed =
            command.permissions.iter().chain(refusing_hooks.flat_map(|hook| &hook.permissions));
        let mut missing: Vec<_> = needed.chain(&plugin.missing_required_scopes).cloned().collect();
        missing.retain(|scope| !plugin.granted_scopes.contains(scope));
        missing.sort();
        missing.dedup();
        if plugin.trust_state != Trust::Trusted || !missing.is_empty() {
            self.audit(
                "plugin.failed",
                name,
                json!({"command": command.name, "status": "blocked"}),
            )?;
            return Err(Error::Blocked(plugin.consent_problem(&missing)));
        }
        Ok(PluginCall { store: self, plugin, command, folder, is_running: false })
    }

    /// Tells each trusted plugin that a lineage was rewound. None can undo that.
    pub fn announce_rewind(&self, folder: &Path) {
        for name in self.names() {
            let Some(plugin) = self.get(&name).or_log("a plugin is passed over") else { continue };
            if plugin.trust_state == Trust::Trusted {
                self.run_hooks(&plugin, HookMoment::OnRewind, folder).or_log("a hook has failed");
            }
        }
    }

    /// Runs those hooks for `moment` that have all of their scopes.
    fn run_hooks(&self, plugin: &Plugin, moment: HookMoment, folder: &Path) -> Result<()> {
        let is_granted = |scope| plugin.granted_scopes.contains(scope);
        let hooks = plugin.manifest.hooks.iter();
        for hook in
            hooks.filter(|hook| hook.name == moment && hook.permissions.iter().all(is_granted))
        {
            let patience = Duration::from_secs(hook.timeout_seconds.unwrap_or(HOOK_SECONDS).into());
            let mut process = command_for(plugin, &hook.entrypoint, folder);
            let passed = succeeds(process.stdin(Stdio::null()).stdout(io::stderr()), patience);
            tracing::info!(plugin = plugin.name, ?moment, passed, "a hook has ended");
            let kind = if passed { "plugin.hook.completed" } else { "plugin.hook.failed" };
            self.audit(kind, &plugin.name, json!({"hook": moment}))?;
            if !passed && hook.failure_policy == FailurePolicy::FailClosed {
                let cause =
                    format!("the hook `{}` of {} refused", text::name(&moment), plugin.name);
                return Err(Error::Blocked(Problem::new(cause, "See what it printed.")));
            }
        }
        Ok(())
    }
}

/// How a plugin's command ended.
struct CommandEnd {
    status: i32,
    /// The hashes of its stdout and its stderr.
    hashes: (Option<String>, Option<String>),
}

impl PluginCall<'_> {
    /// Runs the command between its hooks, and returns its exit status.
    pub async fn run(mut self, arguments: &[String], output: PluginOutput<'_>) -> Result<u8> {
        let command = self.command.name.clone();
        if let Err(refusal) = self.run_hooks(HookMoment::BeforeInvocation) {
            self.audit("plugin.failed", json!({"command": command, "status": "blocked"}))?;
            return Err(refusal);
        }
        // Arguments and output may hold secrets, so only their hashes are kept.
        let hash = text::fingerprint(&arguments);
        self.audit("plugin.invoked", json!({"command": command, "arguments": hash}))?;
        for scope in &self.plugin.granted_scopes {
            self.audit("plugin.permission_used", json!({"scope": scope}))?;
        }

        let began = Instant::now();
        self.is_running = true;
        let ended = self.run_process(arguments, output).await;
        self.is_running = false;

        let status = ended.as_ref().map_or(1, |end| end.status);
        let (plugin, took) = (&self.plugin.name, began.elapsed());
        tracing::info!(plugin, command, ?took, status, "a plugin's command has ended");
        let hashes = ended.as_ref().ok().map(|end| &end.hashes);
        let kind = if status == 0 { "plugin.completed" } else { "plugin.failed" };
        self.audit(kind, json!({"command": command, "status": status, "output_sha256": hashes}))?;

        self.run_hooks(HookMoment::AfterInvocation)?;
        if status != 0 {
            self.run_hooks(HookMoment::OnError)?;
        }
        if let Err(error) = ended {
            let entrypoint = &self.plugin.manifest.entrypoint.command;
            return Err(
                io::Error::other(format!("`{entrypoint}` of {plugin} failed: {error}")).into()
            );
        }
        Ok(status.try_into().unwrap_or(1))
    }

    async fn run_process(
        &self,
        arguments: &[String],
        output: PluginOutput<'_>,
    ) -> io::Result<CommandEnd> {
        let process = command_for(&self.plugin, &self.plugin.manifest.entrypoint, self.folder);
        let mut process = tokio::process::Command::from(process);
        process.arg(&self.command.name).args(arguments);
        process.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);

        let run = async {
            let mut child = process.spawn()?;
            let hashes = tokio::join!(
                relay(child.stdout.take(), output.stdout),
                relay(child.stderr.take(), output.stderr),
            );
            Ok(CommandEnd { status: child.wait().await?.code().unwrap_or(1), hashes })
        };
        let seconds = self.command.timeout_seconds.unwrap_or(LONGEST_SECONDS);
        let late = |_| Err(io::Error::other(format!("it was stopped after {seconds} s")));
        tokio::time::timeout(Duration::from_secs(seconds.into()), run).await.unwrap_or_else(late)
    }

    fn run_hooks(&self, moment: HookMoment) -> Result<()> {
        self.store.run_hooks(&self.plugin, moment, self.folder)
    }

    fn audit(&self, kind: &str, details: serde_json::Value) -> Result<()> {
        self.store.audit(kind, &self.plugin.name, details)
    }
}

impl Drop for PluginCall<'_> {
    fn drop(&mut self) {
        if self.is_running {
            let details = json!({"command": self.command.name, "status": "cancelled"});
            self.audit("plugin.failed", details).or_log("a cancelled call was not audited");
            self.run_hooks(HookMoment::OnCancel).or_log("a hook has failed");
        }
    }
}

fn command_for(plugin: &Plugin, entrypoint: &Entrypoint, folder: &Path) -> Command {
    let home = &plugin.home;
    let mut words = entrypoint.words().into_iter();
    let program = words.next().unwrap_or_default();
    let mut process =
        Command::new(if program.contains('/') { home.join(program) } else { program.into() });
    process.args(words).current_dir(home).env("PWD", home);
    process.env("OUROBOROS_PLUGIN_HOME", home).env("OUROBOROS_PLUGIN_WORKDIR", folder);
    process.env(
        "OUROBOROS_PLUGIN_OUTPUT_DIR",
        folder.join(".ouroboros/plugin-artifacts").join(&plugin.name),
    );
    // A cache among its files would count as a change to them.
    process.env("PYTHONDONTWRITEBYTECODE", "1");
    process
}

/// It blocks, because a hook must also run while a cancelled call is being dropped.
fn succeeds(process: &mut Command, patience: Duration) -> bool {
    let Some(mut child) = process.spawn().or_log("a hook cannot be started") else { return false };
    let began = Instant::now();
    while began.elapsed() < patience && matches!(child.try_wait(), Ok(None)) {
        std::thread::sleep(Duration::from_millis(5));
    }
    // This does nothing to a child that has ended.
    child.kill().or_log("a hook cannot be stopped");
    child.wait().is_ok_and(|status| status.success())
}

/// Passes a stream on, and returns its hash.
async fn relay(stream: Option<impl AsyncRead + Unpin>, to: &mut dyn Write) -> Option<String> {
    let mut stream = stream?;
    let mut hash = Sha256::new();
    let mut bytes = vec![0; 1 << 16];
    while let Ok(read @ 1..) = stream.read(&mut bytes).await {
        hash.update(&bytes[..read]);
        // The stream is read to its end even if our reader has gone, or the plugin would block.
        if let Err(error) = to.write_all(&bytes[..read]).and_then(|()| to.flush()) {
            tracing::debug!(%error, "some of a plugin's output was not passed on");
        }
    }
    Some(text::hex(&hash.finalize()))
}
