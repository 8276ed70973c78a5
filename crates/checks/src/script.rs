//! The bash that carries out a check.

use std::io::{self, Write};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use ouroboros_core::contract::{Action, Case, TestFile};
use ouroboros_core::log::OrLog;
use ouroboros_toolchains::environment;
use ouroboros_toolchains::shell::quote;
use ouroboros_workspace::{Env, ProcessSpec};

use crate::config::CheckoutConfig;
use crate::{browser, server};

/// Runs the script that comes on stdin. On the command line, the code under test could read it.
const SHELL: [&str; 3] = ["bash", "-c", r#"read -rd "" __check; exec </dev/null; eval "$__check""#];

/// The process that runs `script`.
pub(crate) fn process(script: String, env: Env, timeout: Duration) -> ProcessSpec {
    ProcessSpec { argv: SHELL.map(String::from).into(), env, stdin: script, timeout, silence: None }
}

/// The script for `action`.
///
/// Even looking for a file or writing one is left to the confined shell, because any path in a tree
/// may be a link that leads out of it.
pub(crate) fn of_action(action: &Action, config: &CheckoutConfig) -> String {
    let server = action.server().map(|start| server::script(config, start));
    let check = match action {
        Action::Command { command, .. } => format!("exec 2>&1\n{command}"),
        Action::Artifacts { paths } => artifacts_script(paths),
        Action::Case(Case { command, stdin, .. }) => {
            let stdin = quote(stdin.as_deref().unwrap_or_default());
            format!("printf %s {stdin} | {{\n{command}\n}}")
        }
        Action::TestFile(TestFile { path, content, command, .. }) => {
            let (path, content) = (quote(path), quote(content));
            let make_room = format!(r#"mkdir -p "$(dirname {path})"; rm -rf {path}"#);
            format!("exec 2>&1\n{make_room}; printf %s {content} >{path}\n{command}")
        }
        Action::Browser(visit) => browser::script(config, visit),
    };
    server.unwrap_or_default() + &check
}

/// Passes if every path exists and at least one has content. Its last line says what is wrong.
fn artifacts_script(paths: &[String]) -> String {
    let paths = paths.iter().map(|path| quote(path)).collect::<Vec<_>>().join(" ");
    let markers = environment::all().flat_map(|tools| tools.marker_files);
    let markers = markers.map(|name| format!("*{name}")).collect::<Vec<_>>().join(" | ");
    format!(
        r#"for path in {paths}; do [ -e "$path" ] || {{ echo "$path is missing"; exit 1; }}; done
        for path in {paths}; do [ -s "$path" ] && exit; done
        case "$path" in {markers}) ;; *) echo "$path is empty"; exit 1; esac"#
    )
}

/// The first [`syntax_error`] in what a check runs.
pub fn syntax_error_in(action: &Action) -> Option<String> {
    action.server().into_iter().chain(action.script()).find_map(syntax_error)
}

/// Why bash cannot parse `script`, in bash's own words, which may quote a part of it.
///
/// Nothing of the script is run. It is `None` for a valid script, and also where there is no bash
/// to ask. This blocks for the few milliseconds that bash takes.
pub fn syntax_error(script: &str) -> Option<String> {
    let output = parse_with_bash(script).or_log("bash could not be asked to parse a script")?;
    if output.status.success() {
        return None;
    }
    let complaints = String::from_utf8_lossy(&output.stderr);
    let first = complaints.lines().find(|line| !line.contains("warning: "))?;
    Some(first.strip_prefix("bash: ").unwrap_or(first).to_owned())
}

fn parse_with_bash(script: &str) -> io::Result<Output> {
    // A script may turn `extglob` on for its later lines, but with `-n` that line is not run.
    let mut bash = Command::new("bash")
        .args(["-O", "extglob", "-n"])
        .env("LC_ALL", "C")
        .env_remove("BASH_ENV")
        .env_remove("SHELLOPTS")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()?;
    let mut stdin = bash.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;

    // Bash may fill its stderr before it has read all, so the two pipes are served at once.
    std::thread::scope(|scope| {
        scope.spawn(move || {
            if let Err(error) = stdin.write_all(script.as_bytes()) {
                tracing::debug!(%error, "bash stopped reading, as it does at the first error");
            }
        });
        bash.wait_with_output()
    })
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_what_bash_cannot_parse_is_a_syntax_error() {
        let long_and_broken = format!("fi\n{}", "true\n".repeat(100_000));
        for (script, is_valid) in [
            ("", true),
            ("no-such-tool | grep -q a; exit 2", true),
            ("echo 'bash: line 1: syntax error'; eval 'fi'", true),
            ("shopt -s extglob\nls !(a|b)", true),
            ("cat <<EOF\nnever ended", true),
            ("echo 'unclosed", false),
            ("if true; then echo", false),
            ("grep -q add(1, 2) out", false),
            ("true &&", false),
            (&long_and_broken, false),
        ] {
            assert_eq!(syntax_error(script).is_none(), is_valid, "{script:.40}");
        }
        assert!(syntax_error("true\nfi").unwrap().starts_with("line 2: syntax error"));
    }

    #[test]
    fn asking_runs_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("made");
        assert_eq!(syntax_error(&format!("set +n\ntouch {}", file.display())), None);
        assert!(!file.exists());
    }
}
