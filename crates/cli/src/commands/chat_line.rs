//! `dispatch`: doing what a line typed in a chat says.

use std::process::Command;

use anyhow::Result;
use serde_json::json;

use crate::args::DispatchArgs;
use crate::console::{Console, Exit};

/// This process becomes the command that the line means, so it returns only if there is none.
pub(super) fn dispatch(arguments: DispatchArgs, console: &Console) -> Result<Exit> {
    let DispatchArgs { text, cwd, detach, agents } = arguments;
    let Some(words) = ouroboros_hosts::dispatch(&text, detach) else {
        console.show(&json!({"handled": false}), |_| {});
        return Ok(Exit::NotOurs);
    };

    let mut command = Command::new(std::env::current_exe()?);
    command.args(console.is_json().then_some("--json")).args(words);
    if let Some(folder) = cwd {
        command.current_dir(folder);
    }

    // These go as variables, since not every command has the flags.
    for (variable, value) in [
        ("OUROBOROS_AGENT_RUNTIME", agents.runtime),
        ("OUROBOROS_LLM_BACKEND", agents.llm_backend),
        ("OUROBOROS_MODEL", agents.model),
    ] {
        if let Some(value) = value {
            command.env(variable, value);
        }
    }
    Err(ouroboros_workspace::platform::become_process(&mut command).into())
}
