//! The `ouroboros` program: arguments and configuration in, one engine call, a result out.

mod args;
mod commands;
mod completion;
mod config;
mod console;
mod debug_log;
mod known_ids;
mod listen;
mod live_lines;
mod page;
mod progress;
mod render;
mod switching;
mod verbosity;

use std::process::ExitCode;
use std::time::Duration;

use ouroboros_workspace::platform::stop_signal;
use ouroboros_workspace::removals_done;

use self::args::CommandLine;
use self::console::{Console, Exit};
use self::debug_log::LogDestination;

/// How long we wait after a signal for folders to be removed. The next `resume` or `cleanup`
/// removes the rest.
const LAST_REMOVALS: Duration = Duration::from_millis(400);

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().collect();
    #[cfg(target_os = "linux")]
    if let Some(exit) = ouroboros_workspace::platform::reaper::serve(&words) {
        return exit;
    }
    completion::answer_shell();
    let arguments = match args::parse(words) {
        Ok(arguments) => arguments,
        Err(error) => return Console::misuse(&error).into(),
    };
    verbosity::set(arguments.verbose);
    let console = Console::new(arguments.json);
    start(arguments, &console).unwrap_or_else(|error| console.fail(&error)).into()
}

fn start(arguments: CommandLine, console: &Console) -> anyhow::Result<Exit> {
    let has_whole_screen = matches!(arguments.command, args::CliCommand::Tui(_));
    debug_log::start(if has_whole_screen { LogDestination::File } else { LogDestination::Stderr })?;

    // This fails only if there is a provider already.
    #[expect(deprecated, reason = "the other provider takes a seventh of the whole build's time")]
    rustls::crypto::ring::default_provider().install_default().ok();

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let exit = runtime.block_on(run(arguments, console));
    // A thread that is waiting for a line of input would keep the process alive.
    runtime.shutdown_background();
    exit
}

/// A signal drops the command's future, and that ends every process it has started.
async fn run(arguments: CommandLine, console: &Console) -> anyhow::Result<Exit> {
    let [stop, stop_waiting] = [stop_signal()?, stop_signal()?];
    // A pool's worker takes signals itself, so as to finish the tasks that it has in hand.
    let takes_own_signals = matches!(arguments.command, args::CliCommand::Worker(_));
    let exit = tokio::select! {
        biased;
        () = stop, if !takes_own_signals => console.interrupted(),
        exit = Box::pin(commands::execute(arguments.command, console)) => {
            exit.unwrap_or_else(|error| console.fail(&error))
        }
    };
    tokio::select! {
        () = removals_done() => {}
        () = async { stop_waiting.await; tokio::time::sleep(LAST_REMOVALS).await } => {}
    }
    Ok(exit)
}
