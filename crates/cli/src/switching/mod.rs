//! Command lines that were written for Python Ouroboros. Each part of one works, or says what
//! replaced it. The tables are looked at only once a line has failed to parse.

mod tables;

use std::ffi::OsString;
use std::fmt::Write;

use clap::error::{ContextKind, ErrorKind};

pub(crate) use self::tables::UNREAD_VARIABLES;
use self::tables::{COMMANDS, FLAGS, Fate, UNREAD_KEYS};
use crate::console::{DIM, Page};

/// The line to try instead of `words`, or the error to show instead of `usage`.
pub(crate) fn translate(
    words: &[OsString],
    usage: clap::Error,
) -> Result<Vec<OsString>, clap::Error> {
    let typed: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    let start = 1 + typed.iter().skip(1).take_while(|word| *word == "--json").count();
    let begins_with = |command: &str| {
        command
            .split_whitespace()
            .enumerate()
            .all(|(n, word)| typed.get(start + n).is_some_and(|own| own == word))
    };
    let found = if usage.kind() == ErrorKind::InvalidSubcommand {
        let known = COMMANDS.iter().find(|(command, _)| begins_with(command));
        known.map(|(command, fate)| {
            ((*command).to_owned(), start..start + command.split(' ').count(), fate)
        })
    } else {
        let flag = usage.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
        let at = typed.iter().position(|word| word.split('=').next() == Some(&flag));
        let known = FLAGS.iter().find(|(command, names, _)| {
            begins_with(command) && names.split(' ').any(|name| name == flag)
        });
        known.zip(at).map(|((_, names, fate), at)| {
            let has_value = names.ends_with(" X") && typed[at] == flag && at + 1 < typed.len();
            (flag, at..at + 1 + usize::from(has_value), fate)
        })
    };
    let Some((name, place, fate)) = found else { return Err(usage) };
    let instead = match fate {
        Fate::Refused(hint) => {
            let message = format!("`{name}` of Python Ouroboros is not here\n{hint}\n");
            return Err(clap::Error::raw(ErrorKind::UnknownArgument, message));
        }
        Fate::Moot(why) => {
            Page::default().styled(DIM, format!("`{name}` is passed over. {why}")).tell();
            vec![]
        }
        Fate::Means(line) => line.split(' ').map(OsString::from).collect(),
        Fate::Bare => {
            typed[place.start].split_once('=').map(|(_, value)| value.into()).into_iter().collect()
        }
    };
    Ok([&words[..place.start], &instead, &words[place.end..]].concat())
}

/// What stands in the place of a key that is not read.
pub(crate) fn instead_of(key: &str) -> Option<&'static str> {
    let covers = |known: &str| key == known || key.starts_with(&format!("{known}."));
    UNREAD_KEYS.iter().find(|(keys, _)| keys.split(' ').any(covers)).map(|(_, instead)| *instead)
}

/// The manual's tables.
pub(crate) fn markdown() -> String {
    let code = |words: &str| format!("`{}`", words.trim_end_matches(" X").replace(' ', "`, `"));
    let told = |fate: &Fate| match fate {
        Fate::Means(line) => format!("Means `{line}`."),
        Fate::Bare => "Its value is taken as the id.".into(),
        Fate::Moot(why) => format!("Passed over. {why}"),
        Fate::Refused(hint) => format!("Refused. {hint}"),
    };
    let commands = COMMANDS.iter().map(|(command, fate)| (format!("`{command}`"), told(fate)));
    let flags = FLAGS.iter().map(|(command, names, fate)| {
        (format!("{command} {}", code(names)).trim().to_owned(), told(fate))
    });
    let plain = |(names, instead): &(&str, &str)| (code(names), (*instead).to_owned());
    let tables: [(_, Vec<_>); 3] = [
        ("Command or flag", commands.chain(flags).collect()),
        ("Setting that is not read", UNREAD_KEYS.iter().map(plain).collect()),
        (
            "Variable that is not read, after `OUROBOROS_`",
            UNREAD_VARIABLES.iter().map(plain).collect(),
        ),
    ];
    let mut page = String::new();
    for (heading, rows) in tables {
        let _ = write!(page, "\n| {heading} | Here |\n|---|---|\n");
        page.extend(rows.iter().flat_map(|(old, new)| ["| ", old, " | ", new, " |\n"]));
    }
    page
}
