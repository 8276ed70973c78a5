//! The `ouroboros` program: arguments and configuration in, one engine call, a result out.

mod args;
mod commands;
mod config;
mod console;
mod listen;
mod progress;
mod render;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};

use self::args::Arguments;
use self::console::{Console, Exit};

fn main() -> ExitCode {
    let arguments = match Arguments::try_parse_from(command_line()) {
        Ok(arguments) => arguments,
        Err(usage) => return Console::misuse(&usage).into(),
    };
    let console = Console::new(arguments.json);
    let ran = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(Into::into)
        .and_then(|runtime| {
            let exit = runtime.block_on(run(arguments, &console));
            // A thread that is waiting for a line of input would keep the process alive.
            runtime.shutdown_background();
            exit
        });
    ran.unwrap_or_else(|error| console.fail(&error)).into()
}

/// A signal drops the command's future, and that ends every process it has started.
async fn run(arguments: Arguments, console: &Console) -> anyhow::Result<Exit> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        biased;
        _ = interrupt.recv() => Ok(console.interrupted()),
        _ = terminate.recv() => Ok(console.interrupted()),
        exit = Box::pin(commands::dispatch(arguments.command, console)) => exit,
    }
}

/// Under the name `ooo`, the program takes its arguments as a line typed in a chat.
fn command_line() -> Vec<OsString> {
    let all: Vec<_> = std::env::args_os().collect();
    if all
        .first()
        .is_none_or(|program| Path::new(program).file_stem().is_none_or(|name| name != "ooo"))
    {
        return all;
    }
    let quoted = |word: &OsString| match word.to_string_lossy() {
        word if word.contains(char::is_whitespace) => {
            shlex::try_quote(&word).unwrap_or_default().into_owned()
        }
        word => word.into_owned(),
    };
    let (json, words): (Vec<_>, Vec<_>) =
        all[1..].iter().map(quoted).partition(|word| word == "--json");
    ["ouroboros".into(), "dispatch".into(), format!("ooo {}", words.join(" "))]
        .into_iter()
        .chain(json)
        .map(Into::into)
        .collect()
}
