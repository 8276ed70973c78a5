//! Read, search, edit and run. Each goes through the sandbox, so no path needs to be trusted.

use std::time::Duration;

use ouroboros_workspace::{End, Finished, ProcessSpec};
use schemars::{JsonSchema, schema_for};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::api::ToolDefinition;
use crate::{AgentContext, Tools};

const COMMAND_LIMIT: Duration = Duration::from_mins(5);
const LARGEST_EDITED: usize = 2 << 20;

/// Shows 250 numbered lines of the file `$1` from line `$2` on, or lists the folder `$1`.
const READ_SCRIPT: &str = concat!(
    r#"if [ -d "$1" ]; then ls -Ap -- "$1"; else awk -v from="$2" "#,
    r#"'NR >= from && NR < from + 250 { print NR "\t" $0 } END { print "[" NR " lines]" }' "#,
    r#"<"$1"; fi"#,
);
/// Finds the pattern `$1` under `$2`.
const SEARCH_SCRIPT: &str = concat!(
    r#"git grep --untracked -nIE -e "$1" -- "$2""#,
    " | cut -c-300 | head -100 | grep . || echo No match.",
);
/// Runs its standard input, where a command of any length fits.
const RUN_SCRIPT: &str = r#"script=$(cat); exec </dev/null 2>&1; eval "$script""#;
/// Writes its standard input to `$1`.
const WRITE_SCRIPT: &str = r#"mkdir -p -- "$(dirname -- "$1")" && cat >"$1" && echo Written."#;

// The documentation of these four types is what the model is told about each tool.

/// Show up to 250 lines of a file, or list a folder.
#[derive(Deserialize, JsonSchema)]
struct ReadArguments {
    path: String,
    /// The first line to show, from 1.
    line: Option<u32>,
}

/// Find the lines that match an extended regular expression.
#[derive(Deserialize, JsonSchema)]
struct SearchArguments {
    pattern: String,
    /// A file or folder to keep to.
    path: Option<String>,
}

/// Replace one exact piece of a file, or write a whole file.
#[derive(Deserialize, JsonSchema)]
struct EditArguments {
    path: String,
    /// Text that is in the file exactly once. Leave it out to write the whole file.
    old: Option<String>,
    new: String,
}

/// Run a bash command, for at most five minutes.
#[derive(Deserialize, JsonSchema)]
struct RunArguments {
    command: String,
}

fn is_allowed(name: &str, allowed: Tools) -> bool {
    match allowed {
        Tools::None => false,
        Tools::Read => ["read", "search"].contains(&name),
        Tools::All => true,
    }
}

pub(super) fn definitions(allowed: Tools) -> Vec<ToolDefinition> {
    let schemas = [
        ("read", schema_for!(ReadArguments)),
        ("search", schema_for!(SearchArguments)),
        ("edit", schema_for!(EditArguments)),
        ("run", schema_for!(RunArguments)),
    ];
    let define = |(name, mut schema): (&str, schemars::Schema)| {
        let description = schema.remove("description").unwrap_or_default();
        schema.remove("title");
        schema.remove("$schema");
        let description = description.as_str().unwrap_or_default().into();
        ToolDefinition { name: name.into(), description, schema: schema.to_value() }
    };
    schemas.into_iter().filter(|(name, _)| is_allowed(name, allowed)).map(define).collect()
}

/// The output of a tool, or what went wrong. Both are for the model to read.
pub(super) async fn call(
    name: &str,
    arguments: &Value,
    allowed: Tools,
    context: &AgentContext<'_>,
) -> Result<String, String> {
    let finished = match name {
        _ if !is_allowed(name, allowed) => return Err(format!("you have no tool `{name}`")),
        "read" => {
            let ReadArguments { path, line } = parse(arguments)?;
            shell(context, READ_SCRIPT, &[&path, &line.unwrap_or(1).to_string()], "").await?
        }
        "search" => {
            let SearchArguments { pattern, path } = parse(arguments)?;
            shell(context, SEARCH_SCRIPT, &[&pattern, path.as_deref().unwrap_or(".")], "").await?
        }
        "edit" => return edit(parse(arguments)?, context).await,
        "run" => {
            let RunArguments { command } = parse(arguments)?;
            shell(context, RUN_SCRIPT, &[], &command).await?
        }
        _ => return Err(format!("there is no tool `{name}`")),
    };
    let output = finished.stdout + &finished.stderr;
    Ok(if finished.end == End::Exited(0) {
        output
    } else {
        format!("{output}\n[{}]", finished.end)
    })
}

async fn edit(arguments: EditArguments, context: &AgentContext<'_>) -> Result<String, String> {
    let EditArguments { path, old, new } = arguments;
    let content = match old.filter(|old| !old.is_empty()) {
        None => new,
        Some(old) => {
            let content = output_of(shell(context, r#"cat <"$1""#, &[&path], "").await?)?;
            replace_once(&content, old, new)?
        }
    };
    output_of(shell(context, WRITE_SCRIPT, &[&path], &content).await?)
}

fn replace_once(content: &str, mut old: String, mut new: String) -> Result<String, String> {
    if content.len() > LARGEST_EDITED || content.contains(char::REPLACEMENT_CHARACTER) {
        return Err("the file is too large or is not UTF-8; change it with `run`".into());
    }
    // A model writes `\n` whatever line ends the file has.
    if content.contains("\r\n") {
        for text in [&mut old, &mut new] {
            *text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
    }
    match content.matches(&old).count() {
        1 => Ok(content.replacen(&old, &new, 1)),
        times => Err(format!("`old` is in the file {times} times, and must be there once")),
    }
}

fn output_of(finished: Finished) -> Result<String, String> {
    if finished.end == End::Exited(0) { Ok(finished.stdout) } else { Err(finished.stderr) }
}

fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T, String> {
    T::deserialize(arguments).map_err(|error| format!("bad arguments: {error}"))
}

async fn shell(
    context: &AgentContext<'_>,
    script: &str,
    arguments: &[&str],
    stdin: &str,
) -> Result<Finished, String> {
    let argv =
        ["bash", "-c", script, "tool"].iter().chain(arguments).map(|word| (*word).into()).collect();
    let job = ProcessSpec {
        argv,
        env: context.tool_env(),
        stdin: stdin.into(),
        timeout: COMMAND_LIMIT,
        silence: None,
    };
    context.sandbox.run(&job, &context.policy, &mut |_| {}).await.map_err(|error| error.to_string())
}
