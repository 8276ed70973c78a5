//! From the words that the program was started with to its arguments.

use std::ffi::OsString;
use std::path::Path;

use clap::Parser;
use clap::error::ErrorKind;
use ouroboros_plugins::PluginStore;

use super::Arguments;
use crate::config::{environment, state_folder};
use crate::switching;

pub(crate) fn parse(words: Vec<OsString>) -> Result<Arguments, clap::Error> {
    let mut words = as_dispatch(words);
    loop {
        let usage = match Arguments::try_parse_from(&words) {
            Ok(arguments) => return Ok(arguments),
            Err(usage) => usage,
        };
        words = match as_plugin(&words).filter(|_| usage.kind() == ErrorKind::InvalidSubcommand) {
            Some(words) => words,
            None => switching::translate(&words, usage)?,
        };
    }
}

/// Under the name `ooo`, the program takes its arguments as a line typed in a chat.
fn as_dispatch(all: Vec<OsString>) -> Vec<OsString> {
    if all
        .first()
        .is_none_or(|program| Path::new(program).file_stem().is_none_or(|name| name != "ooo"))
    {
        return all;
    }
    let quoted = |word: &OsString| match word.to_string_lossy() {
        word if word.contains(char::is_whitespace) => {
            shlex::try_quote(&word).unwrap_or_default().into_owned()
        }
        word => word.into_owned(),
    };
    let (json, words): (Vec<_>, Vec<_>) =
        all[1..].iter().map(quoted).partition(|word| word == "--json");
    let line = ["ouroboros".into(), "dispatch".into(), format!("ooo {}", words.join(" "))];
    line.into_iter().chain(json).map(Into::into).collect()
}

/// `NAME COMMAND …` means `plugin run NAME COMMAND -- …`, unless NAME is a command of ours.
fn as_plugin(words: &[OsString]) -> Option<Vec<OsString>> {
    let at = 1 + words.iter().skip(1).take_while(|word| *word == "--json").count();
    let word = words.get(at)?.to_str()?;
    if <Arguments as clap::CommandFactory>::command().find_subcommand(word).is_some() {
        return None;
    }
    let name = PluginStore::of(&state_folder(&environment()).ok()?).name_for(word)?;
    let flags =
        words[at + 1..].iter().take_while(|word| word.as_encoded_bytes().starts_with(b"-")).count();
    let (ours, theirs) = words[at + 1..].split_at((flags + 1).min(words.len() - at - 1));
    Some(
        [&words[..at], &["plugin".into(), "run".into(), name.into()], ours, &["--".into()], theirs]
            .concat(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The tutorial's are really run, in the workflow tests. Most others need ids.
    #[test]
    fn every_command_in_the_manual_parses() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let pages = root.join("docs").read_dir().unwrap().map(|page| page.unwrap().path());
        let mut count = 0;
        for page in pages.chain([root.join("README.md")]).filter(|page| page.is_file()) {
            let text = fs_err::read_to_string(&page).unwrap();
            let blocks = text.split("```").skip(1).step_by(2);
            let lines = blocks.flat_map(str::lines).map(|line| line.trim_start_matches("$ "));
            for line in lines
                .filter(|line| line.starts_with("ouroboros ") && !line.contains("line-count b"))
            {
                let typed = line.split(['#', '<', '>']).next().unwrap().replace(['[', ']'], "");
                let parsed = Arguments::try_parse_from(shlex::split(&typed).unwrap());
                assert!(parsed.is_ok(), "{}: {line}\n{}", page.display(), parsed.err().unwrap());
                count += 1;
            }
        }
        assert!(count > 50, "{count}");
    }
}
