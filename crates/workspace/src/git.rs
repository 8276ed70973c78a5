//! One call of the git program.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};

use tokio::io::AsyncWriteExt;

use crate::{Error, Result, background, name};

/// Who makes our commits. It tells them from the user's.
pub(crate) const EMAIL: &str = "ouroboros@localhost";

/// These are set when we are started from a git hook, and would redirect every command.
const REDIRECTS: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
];
/// These keep hooks from running, and keep git's answers from depending on the user's caches.
const SETTINGS: [&str; 9] = [
    "checkout.workers=0",
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.sparseCheckout=false",
    "core.safecrlf=false",
    "core.quotePath=false",
];

pub(crate) struct Git {
    command: Command,
    /// The subcommand and its fixed flags. Only this is logged, since the other arguments may be
    /// words from a hidden check, or an address with a password.
    name: String,
    input: Vec<u8>,
}

impl Git {
    /// `words` is a subcommand with its fixed flags.
    pub(crate) fn new(folder: &Path, words: &str) -> Self {
        Self::with_settings(folder, &[""; 0], words)
    }

    /// Each of `settings` is a `key=value` that outranks the user's configuration.
    pub(crate) fn with_settings(folder: &Path, settings: &[impl AsRef<str>], words: &str) -> Self {
        let mut command = Command::new("git");
        command.current_dir(folder).env("LC_ALL", "C").env("GIT_LITERAL_PATHSPECS", "1");
        // Git runs outside the terminal's process group, where asking for a password would hang it.
        command.env("GIT_TERMINAL_PROMPT", "0");
        crate::platform::shield_from_ctrl_c(&mut command);
        for name in REDIRECTS {
            command.env_remove(name);
        }
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Ouroboros");
            command.env(format!("GIT_{role}_EMAIL"), EMAIL);
        }
        let settings = SETTINGS.into_iter().chain(settings.iter().map(AsRef::as_ref));
        command.args(settings.flat_map(|setting| ["-c", setting])).args(words.split(' '));
        Self { command, name: words.into(), input: vec![] }
    }

    /// A command with none of our own settings, for [`Self::ask_user`].
    pub(crate) fn as_user(folder: &Path, settings: &[String], words: &str) -> Self {
        let mut command = Command::new("git");
        command.current_dir(folder).env("GIT_TERMINAL_PROMPT", "0");
        for name in REDIRECTS {
            command.env_remove(name);
        }
        command.args(settings.iter().flat_map(|setting| ["-c", setting])).args(words.split(' '));
        Self { command, name: words.into(), input: vec![] }
    }

    /// The output without its last line end. The command stays in the terminal's process group, so
    /// that it can ask for a passphrase, and it has no time limit, as a person may be typing one.
    pub(crate) async fn ask_user(self) -> Result<String> {
        let mut command = tokio::process::Command::from(self.command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let began = Instant::now();
        let mut child = command.kill_on_drop(true).spawn().map_err(Error::NoGit)?;
        let stdin = child.stdin.take();
        let write = async {
            // If it stops reading, its exit status has the reason.
            stdin?.write_all(&self.input).await.ok()
        };
        let Output { status, stdout, stderr } = tokio::join!(write, child.wait_with_output()).1?;
        log_end(&self.name, began, status);

        let [stdout, stderr] = [&stdout, &stderr].map(|bytes| String::from_utf8_lossy(bytes));
        if status.success() {
            return Ok(stdout.trim_end_matches('\n').into());
        }
        let said = format!("{stdout}{stderr}").trim().to_owned();
        let message = if said.is_empty() { status.to_string() } else { said };
        Err(Error::Git { command: self.name, message })
    }

    pub(crate) fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// Runs a command that leaves the machine, and ends it after `patience`.
    pub(crate) async fn run_remote(self, patience: Duration) -> Result<()> {
        let mut command = tokio::process::Command::from(self.command);
        command.stdin(Stdio::null()).kill_on_drop(true);

        let began = Instant::now();
        let message = if let Ok(output) = tokio::time::timeout(patience, command.output()).await {
            let output = output.map_err(Error::NoGit)?;
            log_end(&self.name, began, output.status);
            if output.status.success() {
                return Ok(());
            }
            String::from_utf8_lossy(&output.stderr).into()
        } else {
            tracing::warn!(command = self.name, ?patience, "git was stopped at its time limit");
            format!("no answer in {} s", patience.as_secs())
        };
        Err(Error::Git { command: self.name, message }.of_remote())
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(crate) fn without_env(mut self, names: &[&str]) -> Self {
        for name in names {
            self.command.env_remove(name);
        }
        self
    }

    pub(crate) fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// Gives names to a command that was given `-z`.
    pub(crate) fn names(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.input(name::nul_terminated(names))
    }

    /// The output of a command that may also end with one of the `expected` statuses, and its
    /// status.
    pub(crate) fn status(mut self, expected: impl Fn(i32) -> bool) -> Result<(i32, Vec<u8>)> {
        let began = Instant::now();
        let Output { status, stdout, stderr } = background::output(&mut self.command, &self.input)
            .map_err(|error| match error.kind() {
                std::io::ErrorKind::NotFound => Error::NoGit(error),
                _ => error.into(),
            })?;
        log_end(&self.name, began, status);

        if let Some(code) = status.code().filter(|code| *code == 0 || expected(*code)) {
            return Ok((code, stdout));
        }
        let said = String::from_utf8_lossy(&stderr).trim().to_owned();
        let message = if said.is_empty() { status.to_string() } else { said };
        Err(Error::Git { command: self.name, message })
    }

    /// Starts a command that answers question after question.
    pub(crate) fn spawn_with_pipes(mut self) -> Result<Child> {
        tracing::debug!(command = self.name, "git is started");
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        self.command.spawn().map_err(Error::NoGit)
    }

    pub(crate) fn bytes(self) -> Result<Vec<u8>> {
        Ok(self.status(|_| false)?.1)
    }

    pub(crate) fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    /// The output without its last line end.
    pub(crate) fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end_matches('\n').to_owned())
    }

    /// The records of a command that was given `-z`.
    pub(crate) fn records(self) -> Result<Vec<String>> {
        Ok(records(&self.bytes()?))
    }
}

fn log_end(command: &str, began: Instant, status: ExitStatus) {
    tracing::debug!(command, took = ?began.elapsed(), status = status.code(), "git has ended");
}

/// Splits what a command printed under `-z`, without loss of any [name].
pub(crate) fn records(output: &[u8]) -> Vec<String> {
    name::from_bytes(output).split_terminator('\0').map(String::from).collect()
}
