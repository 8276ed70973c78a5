//! From the words that the program was started with to its arguments.

use std::ffi::OsString;
use std::path::Path;

use clap::error::ErrorKind;
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use ouroboros_core::log::OrLog;
use ouroboros_core::regex;
use ouroboros_plugins::PluginStore;

use super::{CommandLine, help, ids, no_effect};
use crate::config::{environment, state_folder};
use crate::{render, switching};

/// The whole command line, with its help and what completes its ids.
pub(crate) fn definition() -> clap::Command {
    help::with_groups_and_examples(ids::with_help_and_completions(CommandLine::command()))
}

/// A line that does not parse is rewritten for as long as a plugin's name, a sentence or a word of
/// Python Ouroboros explains why. Every flag that has no effect is named on stderr.
pub(crate) fn parse(words: Vec<OsString>) -> anyhow::Result<CommandLine> {
    let mut words = as_dispatch(words);
    let matches = loop {
        let error = match matches_of(&words) {
            Ok(matches) => break matches,
            Err(error) => error,
        };
        words = if error.kind() == ErrorKind::InvalidSubcommand
            && let Some(rewritten) = as_plugin(&words)
        {
            rewritten
        } else if let Some(rewritten) = with_sentence_as_text(&words) {
            rewritten
        } else {
            switching::translate(&words, error)?
        };
    };

    for warning in no_effect::warnings(&matches)? {
        render::warning(&warning);
    }
    Ok(CommandLine::from_arg_matches(&ids::resolve_last(matches, &words)?)?)
}

/// Making the help takes as long as all the rest of a start, so it is made only for a line that
/// asks for it or is refused.
fn matches_of(words: &[OsString]) -> Result<ArgMatches, clap::Error> {
    match CommandLine::command().try_get_matches_from(words) {
        Err(error) if error.kind() != ErrorKind::DisplayVersion => {
            definition().try_get_matches_from(words)
        }
        outcome => outcome,
    }
}

/// Rewrites a line in which a sentence begins with a dash, such as `"--count is off by one"`, so
/// that this is the value of the flag before it, or else the last argument.
fn with_sentence_as_text(words: &[OsString]) -> Option<Vec<OsString>> {
    let is_sentence = |word: &OsString| regex!(r"^-[^=]*\s").is_match(&word.to_string_lossy());
    let at = words.iter().position(is_sentence)?;
    let (before, after) = (&words[..at], &words[at + 1..]);

    let (flag, before_flag) = before.split_last()?;
    let joined = OsString::from_iter([flag.as_os_str(), "=".as_ref(), &words[at]]);
    let is_flag = flag.as_encoded_bytes().starts_with(b"-");
    let as_value = is_flag.then(|| [before_flag, &[joined], after].concat());
    let as_argument = [before, after, &["--".into(), words[at].clone()]].concat();
    let parses = |line: &Vec<OsString>| CommandLine::command().try_get_matches_from(line).is_ok();
    as_value.into_iter().chain([as_argument]).find(parses)
}

/// Under the name `ooo`, the program takes its arguments as a line typed in a chat.
fn as_dispatch(words: Vec<OsString>) -> Vec<OsString> {
    let program = words.first().and_then(|program| Path::new(program).file_stem());
    if program.is_none_or(|name| name != "ooo") {
        return words;
    }

    let mut typed = Vec::new();
    let mut is_json = false;
    for word in words[1..].iter().map(|word| word.to_string_lossy()) {
        if word == "--json" {
            is_json = true;
        } else if word.contains(char::is_whitespace) {
            // Quoting fails only for a NUL byte, which no argument of a process can hold.
            typed.push(shlex::try_quote(&word).unwrap_or_default().into_owned());
        } else {
            typed.push(word.into_owned());
        }
    }

    let line = format!("ooo {}", typed.join(" "));
    let mut rewritten = vec!["ouroboros".into(), "dispatch".into(), line.into()];
    rewritten.extend(is_json.then(|| "--json".into()));
    rewritten
}

/// Rewrites a line that starts with a plugin's name, unless a command of ours has that name.
///
/// `tools --yes wipe --all` becomes `plugin run tools --yes wipe -- --all`. The flags before the
/// plugin's command are ours, and all that follows it is the plugin's.
fn as_plugin(words: &[OsString]) -> Option<Vec<OsString>> {
    let (before, rest) = words.split_at_checked(switching::command_position(words))?;
    let (word, rest) = rest.split_first()?;
    let word = word.to_str()?;
    if CommandLine::command().find_subcommand(word).is_some() {
        return None;
    }
    let state = state_folder(&environment()).or_log("plugins cannot be looked up")?;
    let name = PluginStore::of(&state).name_for(word)?;

    let flags = rest.iter().take_while(|word| word.as_encoded_bytes().starts_with(b"-")).count();
    let (ours, theirs) = rest.split_at((flags + 1).min(rest.len()));
    let command = ["plugin".into(), "run".into(), name.into()];
    Some([before, &command, ours, &["--".into()], theirs].concat())
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn a_sentence_may_begin_with_a_dash_and_a_mistyped_flag_is_still_refused() {
        for (typed, meant) in [
            ("revise id '--count is off' --detach", Some("revise id --detach -- '--count is off'")),
            ("auto --apply '-v is broken'", Some("auto --apply -- '-v is broken'")),
            ("accept id 1 --note '--all works'", Some("accept id 1 '--note=--all works'")),
            ("revise id --detatch", None),
            ("replay id '--no such thing'", None),
        ] {
            let words = |line: &str| -> Vec<OsString> {
                let split = shlex::split(&format!("ouroboros {line}")).unwrap();
                split.into_iter().map(OsString::from).collect()
            };
            assert_eq!(with_sentence_as_text(&words(typed)), meant.map(words), "{typed}");
        }
    }

    /// Many of these stand for any run, so they can only be parsed.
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
                let words = shlex::split(line).unwrap().into_iter();
                let typed = words.take_while(|word| !regex!(r"^(?:[<>|]|2>)").is_match(word));
                let parsed =
                    CommandLine::try_parse_from(typed.map(|word| word.replace(['[', ']'], "")));
                assert!(parsed.is_ok(), "{}: {line}\n{}", page.display(), parsed.err().unwrap());
                count += 1;
            }
        }
        assert!(count > 50, "{count}");
    }
}
