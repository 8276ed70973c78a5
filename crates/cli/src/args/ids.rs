//! The arguments that take an id: their help, their completions, and the word `last`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::{PathBufValueParser, StringValueParser, TypedValueParser};
use clap::{Arg, ArgMatches, Command, CommandFactory};
use clap_complete::{
    ArgValueCompleter, CompletionCandidate, PathCompleter, engine::ValueCompleter,
};
use ouroboros_core::log::OrLog;
use ouroboros_core::text;

use super::CommandLine;
use crate::known_ids::{IdKind, KnownIds, LAST};

/// The kind of id that an argument takes, by its name and the words of its command.
fn kind_of(command: &str, argument: &Arg) -> Option<IdKind> {
    let top = command.split(' ').next().unwrap_or_default();
    Some(match (top, argument.get_id().as_str()) {
        ("interview" | "pm", "resume") | (_, "interview_id") | ("ledger", "id") => {
            IdKind::Interview
        }
        ("auto", "resume") => IdKind::Auto,
        (_, "id") if command == "status auto" => IdKind::Auto,
        ("resume" | "job" | "cancel", "id") | ("run", "id" | "resume") => IdKind::Job,
        (_, "id") | ("tui", "words") => IdKind::Run,
        ("evolve" | "ralph", "target") => IdKind::RunOrSeed,
        (_, "seed") if command == "seed amend" => IdKind::RunOrSeed,
        ("seed", "seed" | "file" | "other") => IdKind::SeedToRead,
        (_, "seed") => IdKind::Seed,
        _ => return None,
    })
}

/// Calls `change` on each argument that takes an id, in `command` and in all below it.
fn change_each(command: Command, words: &str, change: &impl Fn(Arg, IdKind) -> Arg) -> Command {
    let command = command.mut_args(|argument| match kind_of(words, &argument) {
        Some(kind) => change(argument, kind),
        None => argument,
    });
    command.mut_subcommands(|below| {
        let words = format!("{words} {}", below.get_name());
        change_each(below, words.trim_start(), change)
    })
}

pub(super) fn with_help_and_completions(program: Command) -> Command {
    change_each(program, "", &|argument, kind| {
        let help = argument.get_help().cloned().unwrap_or_else(|| kind.help().into());
        let completer = move |begun: &std::ffi::OsStr| candidates(kind, begun);
        argument.help(help).add(ArgValueCompleter::new(completer))
    })
}

fn candidates(kind: IdKind, begun: &std::ffi::OsStr) -> Vec<CompletionCandidate> {
    let known = KnownIds::here().and_then(|ids| ids.list(kind)).or_log("ids cannot be completed");
    let known = known.unwrap_or_default();
    let last = known.first().map(|(_, goal)| (LAST.to_owned(), goal.clone()));

    let mut candidates = Vec::new();
    for (id, goal) in last.into_iter().chain(known) {
        if id.as_bytes().starts_with(begun.as_encoded_bytes()) {
            let help = text::headline(&text::printable(&goal), 60);
            candidates.push(CompletionCandidate::new(id).help(Some(help.into())));
        }
    }
    if kind.may_be_file() {
        candidates.extend(PathCompleter::file().complete(begun));
    }
    candidates
}

/// The same line with an id wherever it has `last`. That is settled once, here, so that the word
/// cannot come to mean a run that the command itself begins.
pub(super) fn resolve_last(matches: ArgMatches, words: &[OsString]) -> Result<ArgMatches> {
    let kinds = kinds_given_as_last(&matches);
    if kinds.is_empty() {
        return Ok(matches);
    }

    let ids = KnownIds::of_project(project_folder(&matches))?;
    let mut meanings = Vec::new();
    for kind in kinds {
        meanings.push((kind, ids.last(kind)?));
    }
    let program = change_each(CommandLine::command(), "", &|argument, kind| {
        let Some((_, id)) = meanings.iter().find(|(known, _)| *known == kind).cloned() else {
            return argument;
        };
        if kind.may_be_file() {
            let resolve =
                move |typed: PathBuf| if typed == *LAST { id.clone().into() } else { typed };
            argument.value_parser(PathBufValueParser::new().map(resolve))
        } else {
            let resolve = move |typed: String| if typed == LAST { id.clone() } else { typed };
            argument.value_parser(StringValueParser::new().map(resolve))
        }
    });
    Ok(program.try_get_matches_from(words)?)
}

fn kinds_given_as_last(line: &ArgMatches) -> Vec<IdKind> {
    let program = CommandLine::command();
    let (mut command, mut matches, mut words) = (&program, line, Vec::new());
    while let Some((name, below)) = matches.subcommand() {
        command = command.find_subcommand(name).expect("clap has matched it");
        matches = below;
        words.push(name);
    }

    let is_last = |argument: &&Arg| {
        let typed = matches.try_get_raw(argument.get_id().as_str());
        typed.is_ok_and(|values| values.into_iter().flatten().any(|value| value == LAST))
    };
    let given = command.get_arguments().filter(is_last);
    given.filter_map(|argument| kind_of(&words.join(" "), argument)).collect()
}

/// What `--project-dir` names, or else the folder that the user stands in.
fn project_folder(matches: &ArgMatches) -> &Path {
    if let Some((_, below)) = matches.subcommand() {
        return project_folder(below);
    }
    match matches.try_get_one::<PathBuf>("project_dir") {
        Ok(Some(folder)) => folder,
        Ok(None) | Err(_) => Path::new("."),
    }
}
