//! Completions. The shell asks this program at each Tab, since only it knows the ids.

use std::io;

use clap_complete::Shell;
use clap_complete::env::{CompleteEnv, Shells};

use crate::args;

const PROGRAM: &str = "ouroboros";
/// The shell sets this to its own name when it asks.
const VARIABLE: &str = "OUROBOROS_COMPLETE";
/// Zsh runs a file from its function path as the completion itself. Without this, the first Tab
/// would only define the function.
const ZSH_FIRST_CALL: &str =
    "[[ $funcstack[1] != _ouroboros ]] || _clap_dynamic_completer_ouroboros \"$@\"\n";

/// Ends the process if a shell has started it to complete a word.
pub(crate) fn answer_shell() {
    CompleteEnv::with_factory(args::definition).var(VARIABLE).complete();
}

/// What the shell must load, so that it asks.
pub(crate) fn script(shell: Shell) -> io::Result<String> {
    let shells = Shells::builtins();
    let completer = shells.completer(&shell.to_string()).ok_or(io::ErrorKind::Unsupported)?;
    let mut script = Vec::new();
    completer.write_registration(VARIABLE, PROGRAM, PROGRAM, PROGRAM, &mut script)?;
    if shell == Shell::Zsh {
        script.extend(ZSH_FIRST_CALL.bytes());
    }
    Ok(String::from_utf8_lossy(&script).into())
}
