//! Whether this process was started by an agent that may start no run of its own.
//!
//! A run says so in a variable. But some hosts keep their variables from the servers that they
//! start, and a worker could then call our own MCP server.

use std::io;
use std::path::Path;

use crate::Env;

const VARIABLE: &str = "OUROBOROS_NESTING";
/// A file in the agent's private temporary folder, which hosts do pass on.
const NOTE: &str = ".ouroboros-no-nesting";
/// A host may start its servers through a shell or a wrapper, so the parent is not enough.
const ANCESTORS_TO_CHECK: usize = 3;

pub(crate) fn leave_note(env: &Env, temp: &Path) -> io::Result<()> {
    if env.get(VARIABLE).is_some_and(|left| left == "0") {
        fs_err::write(temp.join(NOTE), "")?;
    }
    Ok(())
}

/// macOS has no `/proc`, and its sandbox lets no process look at another, so the note comes first.
pub fn is_under_a_worker() -> bool {
    std::env::temp_dir().join(NOTE).exists() || has_ancestor_with_variable()
}

fn has_ancestor_with_variable() -> bool {
    let parent = |process: &String| {
        let status = fs_err::read_to_string(format!("/proc/{process}/status")).ok()?;
        Some(status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().into())
    };
    let none_left = format!("{VARIABLE}=0");
    let is_worker = |process: String| {
        let variables = fs_err::read(format!("/proc/{process}/environ")).unwrap_or_default();
        variables.split(|byte| *byte == 0).any(|variable| variable == none_left.as_bytes())
    };
    let ancestors = std::iter::successors(Some("self".to_owned()), parent).skip(1);
    ancestors.take(ANCESTORS_TO_CHECK).any(is_worker)
}
