//! The help: the commands in groups, and each one's examples.

use std::fmt::Write;

use clap::Command;
use clap::builder::StyledStr;

/// An empty line stands between two examples. Each is a command line, after any comment on it.
const EXAMPLES: &str = include_str!("examples.txt");

const EVERY_DAY: &str = "auto interview run status diff revise apply";
const GROUPS: [(&str, &str); 8] = [
    ("Getting started", "demo doctor setup detect config"),
    ("Saying what you want", "seed ledger pm publish brownfield"),
    ("Following a run", "tui dashboard job pause resume cancel"),
    ("Judging", "verify accept evaluate contract receipt replay qa"),
    ("Trying again", "evolve ralph lineage unstuck"),
    ("Getting it merged", "pr rebase report"),
    ("Connecting", "mcp plugin worker dispatch agents"),
    ("Upkeep", "cleanup update uninstall completions man-pages"),
];

const FOOTER: &str = "\
`last` stands for this project's latest run, wherever an id goes.
`ouroboros help COMMAND` has examples. New here? Try `ouroboros demo`.

Exit status: 0 approved or done, 1 rejected or failed, 2 bad input,
3 unverified, 4 paused, 130 interrupted.";

/// Clap would list all commands in one column, so the lists are made here.
pub(super) fn with_groups_and_examples(program: Command) -> Command {
    let mut short = described(&program, "Every day", EVERY_DAY);
    let mut long = short.clone();
    let (header, literal) = (program.get_styles().get_header(), program.get_styles().get_literal());
    write!(short, "\n{header}More, which `--help` describes:{header:#}\n").ok();
    for (title, names) in GROUPS {
        let list = names.replace(' ', ", ");
        writeln!(short, "  {title:22}{literal}{list}{literal:#}").ok();
        write!(long, "\n{}", described(&program, title, names).ansi()).ok();
    }

    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{{before-help}}{header}Options:{header:#}\n\
         {{options}}{{after-help}}"
    );
    let trimmed = |list: StyledStr| list.ansi().to_string().trim_end().to_owned();
    with_examples(program, "")
        .help_template(template)
        .before_help(trimmed(short))
        .before_long_help(trimmed(long))
        .after_help(FOOTER)
}

/// A heading, and under it each of these commands with what it does.
fn described(program: &Command, title: &str, names: &str) -> StyledStr {
    let (header, literal) = (program.get_styles().get_header(), program.get_styles().get_literal());
    let mut list = StyledStr::from(format!("{header}{title}:{header:#}\n"));
    for name in names.split(' ') {
        let about = program.find_subcommand(name).and_then(Command::get_about);
        let about = about.expect("a test has each name");
        list.push_str(&format!("  {literal}{name:13}{literal:#}{about}\n"));
    }
    list
}

fn with_examples(command: Command, words: &str) -> Command {
    let command = command.mut_subcommands(|below| {
        let words = format!("{words} {}", below.get_name());
        with_examples(below, words.trim_start())
    });
    let examples = examples_of(words);
    if examples.is_empty() {
        return command;
    }
    let header = *command.get_styles().get_header();
    let indented = textwrap::indent(&examples, "  ");
    command.after_help(format!("{header}Examples:{header:#}\n{indented}"))
}

/// Those that begin with these words. An empty line keeps a comment to its own example.
fn examples_of(words: &str) -> String {
    let start = format!("ouroboros {words} ");
    let is_of_command =
        |example: &&str| example.lines().any(|line| format!("{line} ").starts_with(&start));
    let examples: Vec<_> = EXAMPLES.trim_end().split("\n\n").filter(is_of_command).collect();
    let is_bare = |example: &str| !example.starts_with('#');
    let together = examples.chunk_by(|one, next| is_bare(one) && is_bare(next));
    together.map(|lines| lines.join("\n")).collect::<Vec<_>>().join("\n\n")
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::args::{CommandLine, definition};

    /// Each command that the help shows, with the words that lead to it.
    fn shown_below(command: &Command, words: &str) -> Vec<(String, Command)> {
        let mut all = Vec::new();
        for below in command.get_subcommands().filter(|below| !below.is_hide_set()) {
            let words = format!("{words} {}", below.get_name()).trim_start().to_owned();
            all.extend(shown_below(below, &words));
            all.push((words, below.clone()));
        }
        all
    }

    #[test]
    fn each_command_is_in_one_group() {
        let lists = GROUPS.iter().map(|(_, names)| *names).chain([EVERY_DAY]);
        let mut listed: Vec<_> = lists.flat_map(|names| names.split(' ')).collect();
        let all = shown_below(&definition(), "");
        let mut top: Vec<_> = all.iter().map(|(words, _)| words).collect();
        top.retain(|words| !words.contains(' '));
        listed.sort_unstable();
        top.sort_unstable();
        assert_eq!(listed, top);
    }

    #[test]
    fn each_command_has_an_example_and_explains_its_arguments() {
        for (words, command) in shown_below(&definition(), "") {
            let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(examples.contains(&format!("ouroboros {words}")), "{words} has no example");
            for argument in command.get_arguments().filter(|argument| !argument.is_hide_set()) {
                assert!(argument.get_help().is_some(), "{words}: {argument:?}");
            }
        }
    }

    #[test]
    fn each_example_parses_and_fits_a_line() {
        for line in EXAMPLES.lines().filter(|line| !line.is_empty()) {
            assert!(line.chars().count() <= 78, "{line}");
            if !line.starts_with('#') {
                let typed = line.split(['>', '|']).next().unwrap();
                let parsed = CommandLine::try_parse_from(shlex::split(typed).unwrap());
                assert!(parsed.is_ok(), "{line}\n{}", parsed.err().unwrap());
            }
        }
    }

    #[test]
    fn the_short_help_fits_a_small_screen() {
        let help = definition().term_width(200).render_help().to_string();
        assert!(help.lines().count() <= 36, "{help}");
        let long = definition().term_width(200).render_long_help().to_string();
        for line in help.lines().chain(long.lines()) {
            assert!(line.chars().count() <= 80, "{line}");
        }
    }
}
