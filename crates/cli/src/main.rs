//! The `ouroboros` program: arguments and configuration in, one engine call, a result out.

mod args;
mod commands;
mod config;
mod console;
mod listen;
mod progress;
mod render;
mod switching;

use std::process::ExitCode;

use self::args::Arguments;
use self::console::{Console, Exit};

fn main() -> ExitCode {
    let arguments = match args::parse(std::env::args_os().collect()) {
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
    let stop = ouroboros_workspace::platform::stop_signal()?;
    let drains = matches!(arguments.command, args::Command::Worker(_));
    tokio::select! {
        biased;
        () = stop, if !drains => Ok(console.interrupted()),
        exit = Box::pin(commands::dispatch(arguments.command, console)) => exit,
    }
}
