//! Runs a plugin's command between its hooks, and records that it did.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use ouroboros_core::document::Problem;
use ouroboros_core::text;
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::manifest::{self, Entrypoint, Moment, Policy};
use crate::{Error, Plugin, PluginStore, Result, Trust};

const HOOK_SECONDS: u16 = 30;
const LONGEST_SECONDS: u32 = 86_400;

/// Where a command's stdout and stderr go.
pub type Output<'a> = [&'a mut dyn Write; 2];

/// A command that the user has consented to, ready to be run.
pub struct Call<'a> {
    shelf: &'a PluginStore,
    plugin: Plugin,
    pub command: manifest::Command,
    folder: &'a Path,
    /// Still set when it is dropped, if the user has cut it off.
    is_running: bool,
}

impl PluginStore {
    /// `folder` is where the user is.
    pub fn prepare<'a>(&'a self, name: &str, command: &str, folder: &'a Path) -> Result<Call<'a>> {
        let plugin = self.get(name)?;
        let commands = &plugin.manifest.commands;
        let Some(command) = commands.iter().find(|known| known.name == command).cloned() else {
            let usages: Vec<_> =
                commands.iter().map(|c| format!("  {}: {}", c.name, c.summary)).collect();
            return Err(
                Problem::new(format!("{name} has these commands:"), usages.join("\n")).into()
            );
        };
        // A guard that may not run must not be passed by.
        let guards =
            plugin.manifest.hooks.iter().filter(|hook| hook.failure_policy == Policy::FailClosed);
        let needed = command.permissions.iter().chain(guards.flat_map(|hook| &hook.permissions));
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
            return Err(Error::Blocked(plugin.wants(&missing)));
        }
        Ok(Call { shelf: self, plugin, command, folder, is_running: false })
    }

    /// Tells each trusted plugin that a lineage was rewound. None can undo that.
    pub fn announce_rewind(&self, folder: &Path) {
        let plugins = self.names().into_iter().filter_map(|name| self.get(&name).ok());
        for plugin in plugins.filter(|plugin| plugin.trust_state == Trust::Trusted) {
            let _ = self.hooks(&plugin, Moment::OnRewind, folder);
        }
    }

    fn hooks(&self, plugin: &Plugin, moment: Moment, folder: &Path) -> Result<()> {
        let is_granted = |scope| plugin.granted_scopes.contains(scope);
        let hooks = plugin.manifest.hooks.iter();
        for hook in
            hooks.filter(|hook| hook.name == moment && hook.permissions.iter().all(is_granted))
        {
            let patience = Duration::from_secs(hook.timeout_seconds.unwrap_or(HOOK_SECONDS).into());
            let mut process = process(plugin, &hook.entrypoint, folder);
            let passed = succeeds(process.stdin(Stdio::null()).stdout(std::io::stderr()), patience);
            let kind = if passed { "plugin.hook.completed" } else { "plugin.hook.failed" };
            self.audit(kind, &plugin.name, json!({"hook": moment}))?;
            if !passed && hook.failure_policy == Policy::FailClosed {
                let cause =
                    format!("the hook `{}` of {} refused", text::name(&moment), plugin.name);
                return Err(Error::Blocked(Problem::new(cause, "See what it printed.")));
            }
        }
        Ok(())
    }
}

impl Call<'_> {
    /// Returns its exit status.
    pub async fn run(mut self, arguments: &[String], [out, err]: Output<'_>) -> Result<u8> {
        let (shelf, name, command) =
            (self.shelf, &self.plugin.name.clone(), &self.command.name.clone());
        if let Err(refusal) = shelf.hooks(&self.plugin, Moment::BeforeInvocation, self.folder) {
            shelf.audit("plugin.failed", name, json!({"command": command, "status": "blocked"}))?;
            return Err(refusal);
        }
        // Arguments and output may hold secrets, so only their hashes are kept.
        shelf.audit(
            "plugin.invoked",
            name,
            json!({"command": command, "arguments": text::fingerprint(&arguments)}),
        )?;
        for scope in &self.plugin.granted_scopes {
            shelf.audit("plugin.permission_used", name, json!({"scope": scope}))?;
        }
        let mut process = tokio::process::Command::from(process(
            &self.plugin,
            &self.plugin.manifest.entrypoint,
            self.folder,
        ));
        process
            .arg(command)
            .args(arguments)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        let seconds = self.command.timeout_seconds.unwrap_or(LONGEST_SECONDS);
        self.is_running = true;
        let ran = tokio::time::timeout(Duration::from_secs(seconds.into()), async {
            let mut child = process.spawn()?;
            let hashes =
                tokio::join!(relay(child.stdout.take(), out), relay(child.stderr.take(), err));
            std::io::Result::Ok((child.wait().await?.code().unwrap_or(1), hashes))
        });
        let late = |_| Err(std::io::Error::other(format!("it was stopped after {seconds} s")));
        let ran = ran.await.unwrap_or_else(late);
        self.is_running = false;

        let (status, hashes) =
            ran.as_ref().map_or((1, None), |(status, hashes)| (*status, Some(hashes)));
        let kind = if status == 0 { "plugin.completed" } else { "plugin.failed" };
        shelf.audit(
            kind,
            name,
            json!({"command": command, "status": status, "output_sha256": hashes}),
        )?;
        for moment in
            [Moment::AfterInvocation].into_iter().chain((status != 0).then_some(Moment::OnError))
        {
            shelf.hooks(&self.plugin, moment, self.folder)?;
        }
        let entrypoint = &self.plugin.manifest.entrypoint.command;
        ran.map_err(|error| {
            std::io::Error::other(format!("`{entrypoint}` of {name} failed: {error}"))
        })?;
        Ok(status.try_into().unwrap_or(1))
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        if self.is_running {
            let details = json!({"command": self.command.name, "status": "cancelled"});
            let _ = self.shelf.audit("plugin.failed", &self.plugin.name, details);
            let _ = self.shelf.hooks(&self.plugin, Moment::OnCancel, self.folder);
        }
    }
}

fn process(plugin: &Plugin, entrypoint: &Entrypoint, folder: &Path) -> Command {
    let (mut words, home) = (entrypoint.words().into_iter(), &plugin.home);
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
    let (Ok(mut child), began) = (process.spawn(), Instant::now()) else { return false };
    while began.elapsed() < patience && matches!(child.try_wait(), Ok(None)) {
        std::thread::sleep(Duration::from_millis(5));
    }
    let _ = child.kill();
    child.wait().is_ok_and(|status| status.success())
}

/// Passes a stream on, and returns its hash.
async fn relay(stream: Option<impl AsyncRead + Unpin>, to: &mut dyn Write) -> Option<String> {
    let (mut stream, mut hash, mut bytes) = (stream?, Sha256::new(), vec![0; 1 << 16]);
    while let Ok(read @ 1..) = stream.read(&mut bytes).await {
        hash.update(&bytes[..read]);
        let _ = to.write_all(&bytes[..read]).and_then(|()| to.flush());
    }
    Some(text::hex(&hash.finalize()))
}
