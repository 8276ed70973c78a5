//! Command lines that were written for Python Ouroboros.
//!
//! Each part of one works, or says what has replaced it. The tables are looked at only once a line
//! has failed to parse, so they can never change the meaning of one of ours.

mod tables;

use std::ffi::OsString;
use std::ops::Range;

use clap::error::{ContextKind, ErrorKind};

pub(crate) use self::tables::UNREAD_VARIABLES;
use self::tables::{COMMANDS, FLAGS, Translation, UNREAD_KEYS};
use crate::console::{DIM, Page};

/// A command or a flag of Python Ouroboros on a command line.
struct ForeignWords {
    name: String,
    /// Which words of the line it takes up, with its value if it has one.
    place: Range<usize>,
    translation: &'static Translation,
}

/// The line to try instead of `words`, or the error to show instead of `error`.
pub(crate) fn translate(
    words: &[OsString],
    error: clap::Error,
) -> Result<Vec<OsString>, clap::Error> {
    let found = if error.kind() == ErrorKind::InvalidSubcommand {
        find_command(words)
    } else {
        error.get(ContextKind::InvalidArg).and_then(|flag| find_flag(words, flag.to_string()))
    };
    let Some(ForeignWords { name, place, translation }) = found else { return Err(error) };

    let replacement = match translation {
        Translation::Means(line) => line.split(' ').map(OsString::from).collect(),
        // After `--flag VALUE` the value is a word of its own, and stays where it is.
        Translation::ValueOnly => match words[place.start].to_string_lossy().split_once('=') {
            Some((_, value)) => vec![value.into()],
            None => Vec::new(),
        },
        Translation::PassedOver(why) => {
            Page::default().styled(DIM, format!("`{name}` is passed over. {why}")).tell();
            Vec::new()
        }
        Translation::Refused(hint) => {
            let message = format!("`{name}` of Python Ouroboros is not here\n{hint}\n");
            return Err(clap::Error::raw(ErrorKind::UnknownArgument, message));
        }
    };
    Ok([&words[..place.start], &replacement, &words[place.end..]].concat())
}

/// Where the command begins: after the program's name, and after any flag that all take.
pub(crate) fn command_position(words: &[OsString]) -> usize {
    let is_global =
        |word: &&OsString| ["--json", "--verbose", "-v"].iter().any(|flag| word == flag);
    1 + words.iter().skip(1).take_while(is_global).count()
}

/// Whether the line's command starts with the words of `command`. Any starts with none.
fn has_command(words: &[OsString], command: &str) -> bool {
    let mut typed = words.iter().skip(command_position(words));
    command.split_whitespace().all(|wanted| typed.next().is_some_and(|word| word == wanted))
}

fn find_command(words: &[OsString]) -> Option<ForeignWords> {
    let (command, translation) =
        COMMANDS.iter().find(|(command, _)| has_command(words, command))?;
    let start = command_position(words);
    let place = start..start + command.split(' ').count();
    Some(ForeignWords { name: (*command).into(), place, translation })
}

fn find_flag(words: &[OsString], name: String) -> Option<ForeignWords> {
    let is_flag = |word: &OsString| word.to_string_lossy().split('=').next() == Some(&name);
    let start = words.iter().position(is_flag)?;
    let row = FLAGS.iter().find(|row| {
        has_command(words, row.command) && row.names.split(' ').any(|known| known == name)
    })?;

    let value_follows = row.takes_value && words[start] == *name && start + 1 < words.len();
    let place = start..start + if value_follows { 2 } else { 1 };
    Some(ForeignWords { name, place, translation: &row.translation })
}

/// What stands in the place of a key that is not read.
pub(crate) fn instead_of(key: &str) -> Option<&'static str> {
    let covers = |known: &str| key == known || key.starts_with(&format!("{known}."));
    UNREAD_KEYS.iter().find(|(keys, _)| keys.split(' ').any(covers)).map(|(_, instead)| *instead)
}

/// The manual's tables.
pub(crate) fn markdown() -> String {
    let heading = |title: &str| format!("\n| {title} | Here |\n|---|---|");
    let as_code = |names: &str| format!("`{}`", names.replace(' ', "`, `"));

    let mut lines = vec![heading("Command or flag")];
    for (command, translation) in COMMANDS {
        lines.push(format!("| `{command}` | {} |", describe(translation)));
    }
    for row in FLAGS {
        let flags = format!("{} {}", row.command, as_code(row.names));
        lines.push(format!("| {} | {} |", flags.trim(), describe(&row.translation)));
    }

    for (title, table) in [
        ("Setting that is not read", UNREAD_KEYS),
        ("Variable that is not read, after `OUROBOROS_`", UNREAD_VARIABLES),
    ] {
        lines.push(heading(title));
        for (names, instead) in table {
            lines.push(format!("| {} | {instead} |", as_code(names)));
        }
    }
    lines.join("\n") + "\n"
}

fn describe(translation: &Translation) -> String {
    match translation {
        Translation::Means(line) => format!("Means `{line}`."),
        Translation::ValueOnly => "Its value is taken as the id.".into(),
        Translation::PassedOver(why) => format!("Passed over. {why}"),
        Translation::Refused(hint) => format!("Refused. {hint}"),
    }
}
