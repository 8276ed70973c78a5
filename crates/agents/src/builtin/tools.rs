//! Read, search, edit and run. Each goes through the sandbox, so no path needs to be trusted.

use std::time::Duration;

use genai::chat::Tool;
use ouroboros_workspace::{End, Finished, Job};
use schemars::{JsonSchema, schema_for};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::AgentContext;

const COMMAND_LIMIT: Duration = Duration::from_mins(5);
const LARGEST_EDITED: usize = 2 << 20;

/// Show up to 250 lines of a file, or list a folder.
#[derive(Deserialize, JsonSchema)]
struct Read {
    path: String,
    /// The first line to show, from 1.
    line: Option<u32>,
}

/// Find the lines that match an extended regular expression.
#[derive(Deserialize, JsonSchema)]
struct Search {
    pattern: String,
    /// A file or folder to keep to.
    path: Option<String>,
}

/// Replace one exact piece of a file, or write a whole file.
#[derive(Deserialize, JsonSchema)]
struct Edit {
    path: String,
    /// Text that is in the file exactly once. Leave it out to write the whole file.
    old: Option<String>,
    new: String,
}

/// Run a bash command, for at most five minutes.
#[derive(Deserialize, JsonSchema)]
struct Run {
    command: String,
}

pub(super) fn definitions() -> [Tool; 4] {
    let schemas = [
        ("read", schema_for!(Read)),
        ("search", schema_for!(Search)),
        ("edit", schema_for!(Edit)),
        ("run", schema_for!(Run)),
    ];
    schemas.map(|(name, mut schema)| {
        let [description, ..] =
            ["description", "title", "$schema"].map(|key| schema.remove(key).unwrap_or_default());
        Tool::new(name)
            .with_description(description.as_str().unwrap_or_default())
            .with_schema(schema.to_value())
    })
}

pub(super) async fn call(
    name: &str,
    arguments: &Value,
    context: &AgentContext<'_>,
) -> Result<String, String> {
    let finished = match name {
        "read" => {
            let Read { path, line } = parse(arguments)?;
            let script = r#"if [ -d "$1" ]; then ls -Ap -- "$1"; else awk -v from="$2" 'NR >= from && NR < from + 250 { print NR "\t" $0 } END { print "[" NR " lines]" }' <"$1"; fi"#;
            shell(context, script, &[&path, &line.unwrap_or(1).to_string()], "").await?
        }
        "search" => {
            let Search { pattern, path } = parse(arguments)?;
            let script = r#"git grep --untracked -nIE -e "$1" -- "$2" | cut -c-300 | head -100 | grep . || echo No match."#;
            shell(context, script, &[&pattern, path.as_deref().unwrap_or(".")], "").await?
        }
        "edit" => return edit(parse(arguments)?, context).await,
        "run" => {
            shell(
                context,
                r#"script=$(cat); exec </dev/null 2>&1; eval "$script""#,
                &[],
                &parse::<Run>(arguments)?.command,
            )
            .await?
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

async fn edit(Edit { path, old, new }: Edit, context: &AgentContext<'_>) -> Result<String, String> {
    let succeeded = |done: Finished| {
        if done.end == End::Exited(0) { Ok(done.stdout) } else { Err(done.stderr) }
    };
    let content = match old.filter(|old| !old.is_empty()) {
        None => new,
        Some(old) => {
            let content = succeeded(shell(context, r#"cat <"$1""#, &[&path], "").await?)?;
            if content.len() > LARGEST_EDITED || content.contains(char::REPLACEMENT_CHARACTER) {
                return Err("the file is too large or is not UTF-8; change it with `run`".into());
            }
            // A model writes `\n` whatever the file has.
            let ends = |text: String| {
                if content.contains("\r\n") {
                    text.replace("\r\n", "\n").replace('\n', "\r\n")
                } else {
                    text
                }
            };
            let (old, new) = (ends(old), ends(new));
            match content.matches(&old).count() {
                1 => content.replacen(&old, &new, 1),
                times => {
                    return Err(format!(
                        "`old` is in the file {times} times, and must be there once"
                    ));
                }
            }
        }
    };
    succeeded(
        shell(
            context,
            r#"mkdir -p -- "$(dirname -- "$1")" && cat >"$1" && echo Written."#,
            &[&path],
            &content,
        )
        .await?,
    )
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
    let job = Job {
        argv,
        env: context.tool_env(),
        stdin: stdin.into(),
        timeout: COMMAND_LIMIT,
        silence: None,
    };
    context.sandbox.run(&job, &context.policy, &mut |_| {}).await.map_err(|error| error.to_string())
}
