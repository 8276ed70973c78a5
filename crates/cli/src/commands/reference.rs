//! What is generated from the definitions: completions, man pages and the manual's references.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use crate::args::{ReferencePage, definition};
use crate::completion;
use crate::config::KEYS;
use crate::console::{Console, Exit, PLAIN};

pub(super) fn completions(shell: clap_complete::Shell, console: &Console) -> Result<Exit> {
    Ok(print(&completion::script(shell)?, console))
}

pub(super) fn man_pages(folder: &Path, console: &Console) -> Result<Exit> {
    fs_err::create_dir_all(folder)?;
    clap_mangen::generate_to(definition(), folder)?;
    console.show(&json!({"folder": folder}), |page| {
        page.line(format!("Written to {}", folder.display()));
    });
    Ok(Exit::Done)
}

pub(super) fn reference(page: ReferencePage, console: &Console) -> Exit {
    let text = match page {
        ReferencePage::Commands => commands_table(),
        ReferencePage::Settings => settings_table(),
        ReferencePage::Switching => crate::switching::markdown(),
    };
    print(&text, console)
}

fn settings_table() -> String {
    let mut lines = vec![
        "| Setting | Default | Variable, after `OUROBOROS_` | Meaning |".to_owned(),
        "|---|---|---|---|".to_owned(),
    ];
    for key in KEYS.iter() {
        let variables = key.variables.join(", ");
        lines.push(format!("| `{}` | {} | {variables} | {} |", key.name, key.default, key.about));
    }
    lines.join("\n") + "\n"
}

fn commands_table() -> String {
    let mut lines =
        vec!["| Command | What it does | Flags |".to_owned(), "|---|---|---|".to_owned()];
    add_subcommands(&mut lines, &[], &definition());
    lines.join("\n") + "\n"
}

/// Adds a row for each command under `parent`, which is typed as the words `path`.
fn add_subcommands(lines: &mut Vec<String>, path: &[&str], parent: &clap::Command) {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let path = [path, &[command.get_name()]].concat();
        if !command.is_subcommand_required_set() {
            lines.push(command_row(&path, command));
        }
        add_subcommands(lines, &path, command);
    }
}

fn command_row(path: &[&str], command: &clap::Command) -> String {
    let mut usage = path.to_vec();
    let mut flags = Vec::new();
    for argument in command.get_arguments().filter(|argument| !argument.is_hide_set()) {
        if argument.is_positional() {
            let names = argument.get_value_names().unwrap_or_default();
            usage.extend(names.iter().map(clap::builder::Str::as_str));
        } else if let Some(long) = argument.get_long() {
            flags.push(format!("--{long}"));
        }
    }
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    format!("| `{}` | {about} | {} |", usage.join(" "), flags.join(" "))
}

fn print(text: &str, console: &Console) -> Exit {
    console.show(&text, |page| {
        page.span(PLAIN, text);
    });
    Exit::Done
}
