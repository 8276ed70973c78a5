//! What is generated from the definitions: completions, man pages and the manual's references.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use clap::CommandFactory;
use serde_json::json;

use crate::args::{Arguments, Reference};
use crate::config::KEYS;
use crate::console::{Console, Exit, PLAIN};

pub(super) fn completions(shell: clap_complete::Shell, console: &Console) -> Exit {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "ouroboros", &mut script);
    print(&String::from_utf8_lossy(&script), console)
}

pub(super) fn man_pages(folder: &Path, console: &Console) -> Result<Exit> {
    fs_err::create_dir_all(folder)?;
    clap_mangen::generate_to(Arguments::command(), folder)?;
    console.show(&json!({"folder": folder}), |page| {
        page.line(format!("Written to {}", folder.display()));
    });
    Ok(Exit::Done)
}

pub(super) fn reference(page: Reference, console: &Console) -> Exit {
    let mut text = String::new();
    match page {
        Reference::Commands => {
            text += "| Command | What it does | Flags |\n|---|---|---|\n";
            commands(&mut text, "", &Arguments::command());
        }
        Reference::Settings => {
            text += "| Setting | Default | Variable, after `OUROBOROS_` | Meaning |\n|---|---|---|---|\n";
            for key in KEYS.iter() {
                let _ = writeln!(
                    text,
                    "| `{}` | {} | {} | {} |",
                    key.name,
                    key.default,
                    key.variables.join(", "),
                    key.about
                );
            }
        }
        Reference::Switching => text = crate::switching::markdown(),
    }
    print(&text, console)
}

fn commands(table: &mut String, above: &str, parent: &clap::Command) {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let (name, shown) = (format!("{above}{} ", command.get_name()), || {
            command.get_arguments().filter(|a| !a.is_hide_set())
        });
        let values = shown()
            .filter(|argument| argument.is_positional())
            .flat_map(|a| a.get_value_names().unwrap_or_default());
        let values: Vec<_> = values.map(clap::builder::Str::as_str).collect();
        let flags: Vec<_> =
            shown().filter_map(|flag| Some(format!("--{}", flag.get_long()?))).collect();
        if !command.is_subcommand_required_set() {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            let _ = writeln!(
                table,
                "| `{}` | {about} | {} |",
                (name.clone() + &values.join(" ")).trim(),
                flags.join(" ")
            );
        }
        commands(table, &name, command);
    }
}

fn print(text: &str, console: &Console) -> Exit {
    console.show(&text, |page| {
        page.span(PLAIN, text);
    });
    Exit::Done
}
