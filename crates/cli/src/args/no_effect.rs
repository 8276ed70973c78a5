//! Flags that a command accepts, and that have no effect in some or all of its uses.
//!
//! None of them is dropped in silence. Those whose effect depends on a stored job, such as
//! `run --resume ID --strict`, are the engine's to judge.

use clap::ArgMatches;
use clap::error::ErrorKind;
use clap::parser::ValueSource;

use self::Reaction::{Refuse, Warn};
use super::ServeTransport;

struct IneffectiveFlags {
    /// The words of each command that this is about.
    commands: &'static [&'static str],
    /// Their long names, in groups, so that rows can share one.
    flags: &'static [&'static [&'static str]],
    /// Whether they have no effect, given the command's other arguments.
    when: fn(&ArgMatches) -> bool,
    reaction: Reaction,
    /// Why, or what to do instead.
    hint: &'static str,
}

#[derive(Clone, Copy)]
enum Reaction {
    /// Name the flag, and go on.
    Warn,
    /// Going on would do something else than was asked.
    Refuse,
}

const MODEL_FLAGS: &[&str] = &["runtime", "llm-backend", "model", "wait"];
const PIN_FLAGS: &[&str] = &["pin-models", "no-pin-models"];
const WORKER_FLAGS: &[&str] = &["mcp-config", "executor", "remote", "queue"];
const LIMIT_FLAGS: &[&str] = &["max-time", "max-tokens", "max-cost"];

const INTERVIEWS: &[&str] = &["interview", "interview start", "pm"];
const SETUP_OF_REPOSITORIES: &[&str] =
    &["setup scan", "setup register", "setup list", "setup default", "setup remove"];

const TABLE: &[IneffectiveFlags] = &[
    IneffectiveFlags {
        commands: &["auto"],
        flags: &[&["complete-product"]],
        when: always,
        reaction: Warn,
        hint: "`auto` always goes on to a verdict, and `ralph` goes on from there.",
    },
    IneffectiveFlags {
        commands: &["mcp serve"],
        flags: &[&["idle-timeout"]],
        when: always,
        reaction: Warn,
        hint: "The server holds nothing while it is idle, and ends with its input or its parent.",
    },
    IneffectiveFlags {
        commands: &["setup"],
        flags: &[&["opencode-mode", "mcp-mode"]],
        when: always,
        reaction: Warn,
        hint: "Each agent is set up in one way, which `setup --dry-run` shows.",
    },
    IneffectiveFlags {
        commands: &["interview", "interview start", "pm", "seed", "qa", "unstuck"],
        flags: &[WORKER_FLAGS],
        when: always,
        reaction: Warn,
        hint: "This command starts no worker and runs no check.",
    },
    IneffectiveFlags {
        commands: INTERVIEWS,
        flags: &[&["force", "goal"]],
        when: is_one_round,
        reaction: Warn,
        hint: "A single round writes nothing. `ouroboros seed ID` takes this flag.",
    },
    IneffectiveFlags {
        commands: &["pm"],
        flags: &[&["output"]],
        when: is_one_round,
        reaction: Warn,
        hint: "A single round writes nothing. Give it to the `pm --resume ID` that finishes.",
    },
    IneffectiveFlags {
        commands: &["auto"],
        flags: &[
            &["max-interview-rounds", "max-repair-rounds", "skip-run", "timeout", "apply"],
            &["requester-command", "requester-timeout", "no-auto-evolve", "project-dir", "pr"],
            MODEL_FLAGS,
            PIN_FLAGS,
            WORKER_FLAGS,
            LIMIT_FLAGS,
        ],
        when: |matches| is_given(matches, "status"),
        reaction: Warn,
        hint: "`--status` only looks.",
    },
    IneffectiveFlags {
        commands: &["auto"],
        flags: &[&["show-ledger"]],
        when: |matches| {
            let is_status = is_given(matches, "status");
            if is_status { !is_given(matches, "resume") } else { is_given(matches, "no-wait") }
        },
        reaction: Warn,
        hint: "`ouroboros ledger ID` shows it.",
    },
    IneffectiveFlags {
        commands: &["resume", "run resume"],
        flags: &[MODEL_FLAGS, PIN_FLAGS, WORKER_FLAGS, LIMIT_FLAGS],
        when: |matches| !is_given(matches, "id"),
        reaction: Warn,
        hint: "Without an id, runs are only listed.",
    },
    IneffectiveFlags {
        commands: &["run", "run workflow", "revise"],
        flags: &[&["apply"]],
        when: |matches| is_given(matches, "dry-run"),
        reaction: Warn,
        hint: "A dry run does no work.",
    },
    IneffectiveFlags {
        commands: &["revise"],
        flags: &[&["yes"]],
        when: |matches| !is_given(matches, "from-pr"),
        reaction: Warn,
        hint: "Only review comments are shown first.",
    },
    IneffectiveFlags {
        commands: &["cancel execution"],
        flags: &[&["reason"]],
        when: |matches| !is_given(matches, "id") && !is_given(matches, "all"),
        reaction: Warn,
        hint: "Without an id or `--all`, runs are only listed.",
    },
    IneffectiveFlags {
        commands: &["status executions"],
        flags: &[&["limit"]],
        when: |matches| is_given(matches, "all"),
        reaction: Warn,
        hint: "`--all` lists every run.",
    },
    IneffectiveFlags {
        commands: &["unstuck"],
        flags: &[&["approach", "tried", "decision"], MODEL_FLAGS, PIN_FLAGS],
        when: |matches| !is_given(matches, "ask"),
        reaction: Warn,
        hint: "No model is asked unless you add `--ask`.",
    },
    IneffectiveFlags {
        commands: &["unstuck"],
        flags: &[&["pattern"]],
        when: |matches| is_given(matches, "persona") && !is_given(matches, "ask"),
        reaction: Warn,
        hint: "`--persona` has chosen already.",
    },
    IneffectiveFlags {
        commands: &["mcp serve"],
        flags: &[&["host", "port", "auth-token", "allow-remote", "allowed-host", "allowed-origin"]],
        when: |matches| matches.get_one("transport") == Some(&ServeTransport::Stdio),
        reaction: Warn,
        hint: "It goes with `--transport streamable-http`.",
    },
    IneffectiveFlags {
        commands: &["dispatch"],
        flags: &[WORKER_FLAGS, PIN_FLAGS],
        when: always,
        reaction: Warn,
        hint: "Put it in the typed line, or in the settings.",
    },
    IneffectiveFlags {
        commands: &["worker"],
        flags: &[&["llm-backend"]],
        when: always,
        reaction: Warn,
        hint: "Only the machine that starts a run calls models.",
    },
    IneffectiveFlags {
        commands: &["worker"],
        flags: &[&["executor"]],
        when: |matches| matches.get_one::<String>("executor").is_some_and(|name| name == "local"),
        reaction: Warn,
        hint: "A worker always takes its tasks from a pool.",
    },
    IneffectiveFlags {
        commands: SETUP_OF_REPOSITORIES,
        flags: &[&["dry-run"]],
        when: always,
        reaction: Refuse,
        hint: "The list of repositories would really change. Leave the flag out.",
    },
    IneffectiveFlags {
        commands: SETUP_OF_REPOSITORIES,
        flags: &[&["runtime", "take-over"]],
        when: always,
        reaction: Warn,
        hint: "The list of repositories is the same for every agent.",
    },
    IneffectiveFlags {
        commands: &["setup undo", "setup models"],
        flags: &[&["take-over"]],
        when: always,
        reaction: Warn,
        hint: "This installs nothing.",
    },
    IneffectiveFlags {
        commands: &["setup models"],
        flags: &[&["runtime"]],
        when: |matches| matches.get_one::<String>("runtime").is_some_and(|name| name != "copilot"),
        reaction: Warn,
        hint: "Only Copilot's models can be listed.",
    },
];

/// A warning for each flag on this command line that has no effect, or the error that refuses one.
pub(super) fn warnings(line: &ArgMatches) -> Result<Vec<String>, clap::Error> {
    let mut warnings = Vec::new();
    for row in TABLE {
        let found = row.commands.iter().filter_map(|command| subcommand(line, command));
        for matches in found.filter(|matches| (row.when)(matches)) {
            for flag in row.flags.concat().iter().filter(|flag| is_given(matches, flag)) {
                match row.reaction {
                    Warn => warnings.push(format!("`--{flag}` has no effect. {}", row.hint)),
                    Refuse => {
                        let message = format!("`--{flag}` cannot apply here\n{}\n", row.hint);
                        return Err(clap::Error::raw(ErrorKind::ArgumentConflict, message));
                    }
                }
            }
        }
    }
    Ok(warnings)
}

fn subcommand<'a>(line: &'a ArgMatches, words: &str) -> Option<&'a ArgMatches> {
    words.split(' ').try_fold(line, |matches, word| matches.subcommand_matches(word))
}

/// Whether the user typed it. A default value does not count.
fn is_given(matches: &ArgMatches, name: &str) -> bool {
    matches.value_source(&name.replace('-', "_")) == Some(ValueSource::CommandLine)
}

fn always(_: &ArgMatches) -> bool {
    true
}

fn is_one_round(matches: &ArgMatches) -> bool {
    ["round", "answer", "revise"].iter().any(|flag| is_given(matches, flag))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::args::CommandLine;

    #[test]
    fn the_table_names_only_flags_that_exist() {
        let mut program = CommandLine::command();
        program.build();
        for row in TABLE {
            for words in row.commands {
                let mut path = words.split(' ');
                let command = path.try_fold(&program, |above, word| above.find_subcommand(word));
                for flag in row.flags.concat() {
                    let exists = command.unwrap().get_arguments().any(|argument| {
                        argument.get_long() == Some(flag)
                            && argument.get_id() == &flag.replace('-', "_")
                    });
                    assert!(exists, "{words} --{flag}");
                }
            }
        }
    }

    #[test]
    fn a_flag_is_named_only_where_it_has_no_effect() {
        for (line, named) in [
            ("auto goal --complete-product", "--complete-product"),
            ("auto goal --apply --show-ledger", ""),
            ("auto --status --apply --detach", "--apply"),
            ("auto --status --resume id --show-ledger", ""),
            ("auto goal --no-wait --show-ledger", "--show-ledger"),
            ("init goal --round --force", "--force"),
            ("interview start goal --force --queue q", "--queue"),
            ("interview list", ""),
            ("pm goal --round --output file", "--output"),
            ("resume --max-time 5", "--max-time"),
            ("run resume id --max-time 5", ""),
            ("run seed --dry-run --apply", "--apply"),
            ("cancel execution --reason why", "--reason"),
            ("cancel execution", ""),
            ("status executions --all --limit 3", "--limit"),
            ("unstuck it --tried that --persona hacker --pattern spinning", "--tried --pattern"),
            ("unstuck it --tried that --ask", ""),
            ("mcp serve --idle-timeout 5 --port 1", "--idle-timeout --port"),
            ("mcp serve --transport http --port 1", ""),
            ("dispatch line --model m --queue q", "--queue"),
            ("worker --executor temporal --llm-backend api", "--llm-backend"),
            ("setup --opencode-mode plugin --mcp-mode stdio", "--opencode-mode --mcp-mode"),
            ("setup --take-over undo", "--take-over"),
            ("setup models --runtime codex", "--runtime"),
            ("setup list --runtime codex", "--runtime"),
        ] {
            let words = ["ouroboros"].into_iter().chain(line.split(' '));
            let matches = CommandLine::command().try_get_matches_from(words).unwrap();
            let warnings = warnings(&matches).unwrap();
            let flags: Vec<_> = warnings.iter().filter_map(|text| text.split('`').nth(1)).collect();
            assert_eq!(flags.join(" "), named, "{line}");
        }
    }
}
