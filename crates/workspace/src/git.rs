//! One call of the git program.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use crate::{Error, Result};

/// Set when we are started from a git hook, and they would redirect every command.
const REDIRECTS: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
];
const SETTINGS: [&str; 8] = [
    "checkout.workers=0",
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.sparseCheckout=false",
    "core.safecrlf=false",
    "core.quotePath=false",
];

pub(crate) struct Git {
    command: Command,
    name: String,
    input: Vec<u8>,
}

impl Git {
    /// `words` is a subcommand with its fixed flags.
    pub(crate) fn new(folder: &Path, words: &str) -> Self {
        let mut command = Command::new("git");
        command.current_dir(folder).env("LC_ALL", "C").env("GIT_LITERAL_PATHSPECS", "1");
        // Ctrl-C is for us. Git must finish, above all when it is writing the user's files.
        crate::platform::shield(&mut command);
        for name in REDIRECTS {
            command.env_remove(name);
        }
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Ouroboros");
            command.env(format!("GIT_{role}_EMAIL"), "ouroboros@localhost");
        }
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(words.split(' '));
        Self { command, name: words.into(), input: vec![] }
    }

    pub(crate) fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// For a call that leaves the machine. It asks for no password, and is ended after `patience`.
    pub(crate) async fn within(self, patience: std::time::Duration) -> Result<()> {
        let mut command = tokio::process::Command::from(self.command);
        command.env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null()).kill_on_drop(true);
        let message = match tokio::time::timeout(patience, command.output()).await {
            Ok(Ok(output)) if output.status.success() => return Ok(()),
            Ok(output) => String::from_utf8_lossy(&output.map_err(Error::NoGit)?.stderr)
                .lines()
                .next()
                .unwrap_or_default()
                .into(),
            Err(_) => format!("no answer in {} s", patience.as_secs()),
        };
        Err(Error::Git { command: self.name.split(' ').next().unwrap_or_default().into(), message })
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(crate) fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    pub(crate) fn output(&mut self) -> Result<Output> {
        if self.input.is_empty() {
            return self.command.output().map_err(Error::NoGit);
        }
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.command.spawn().map_err(Error::NoGit)?;
        let stdin = child.stdin.take();
        Ok(std::thread::scope(|scope| {
            // If git stops reading, its exit status has the reason.
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(&self.input)));
            child.wait_with_output()
        })?)
    }

    pub(crate) fn bytes(mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let message = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        Err(Error::Git { command: self.name, message })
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
        Ok(self.text()?.split_terminator('\0').map(String::from).collect())
    }
}
