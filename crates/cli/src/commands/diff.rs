//! Showing what a run has changed.

use std::io::{ErrorKind, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use anyhow::{Result, bail};
use ouroboros_core::document::Problem;
use ouroboros_core::text::counted;
use ouroboros_engine::{DiffScope, Patch, Reader};
use ouroboros_ui::{Ink, TerminalLine, file_summary, terminal_lines};
use ouroboros_workspace::name;
use serde::Serialize;

use super::context::open_engine;
use crate::args::DiffArgs;
use crate::console::{BOLD, Console, DIM, Exit, PLAIN, Page};

#[derive(Serialize)]
struct ShownDiff<'a> {
    session_id: &'a str,
    criterion: Option<usize>,
    added: usize,
    removed: usize,
    files: &'a [Patch],
}

pub(super) fn diff(arguments: &DiffArgs, console: &Console) -> Result<Exit> {
    let engine = open_engine()?;
    let reader = engine.reader();
    let run = reader.run_id(&arguments.id)?;
    let paths = arguments.paths.iter().map(|path| path.as_os_str().as_encoded_bytes());
    let scope = DiffScope {
        criterion: arguments.criterion,
        is_only_new: arguments.new,
        paths: paths.map(name::from_bytes).collect(),
    };
    if arguments.patch {
        return write_git_patch(reader, &run, &scope, console);
    }

    let files = if arguments.stat {
        reader.changed_files(&run, &scope)?
    } else {
        reader.whole_patches(&run, &scope)?
    };
    let shown = ShownDiff {
        session_id: &run,
        criterion: scope.criterion,
        added: files.iter().map(|file| file.added).sum(),
        removed: files.iter().map(|file| file.removed).sum(),
        files: &files,
    };
    console.show(&shown, |page| {
        if files.is_empty() {
            page.line(no_change(&run, &scope));
            return;
        }
        for file in &files {
            if arguments.stat {
                write_lines(page, &file_summary(file));
            } else {
                write_lines(page, &terminal_lines(file));
                page.line("");
            }
        }
        let ShownDiff { added, removed, .. } = shown;
        page.styled(DIM, format!("{}, +{added} -{removed}", counted(files.len(), "file")));
    });
    Ok(Exit::Done)
}

fn write_git_patch(
    reader: &Reader,
    run: &str,
    scope: &DiffScope,
    console: &Console,
) -> Result<Exit> {
    let mut stdout = std::io::stdout();
    if console.is_json() {
        bail!(Problem::new("a patch is bytes, which JSON cannot hold", "Drop --json or --patch."));
    }
    if stdout.is_terminal() {
        bail!(Problem::new(
            "a patch has the worker's bytes as they are, and a terminal would obey some of them",
            "Send it to a file or to `git apply`. To read the change, drop --patch.",
        ));
    }

    let patch = reader.git_patch(run, scope)?;
    if patch.is_empty() {
        Page::default().line(no_change(run, scope)).tell();
    }
    match stdout.write_all(&patch).and_then(|()| stdout.flush()) {
        // A closed pipe is the reader's choice, but half a patch on a full disk is a fault.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            bail!("the patch could not be written: {error}")
        }
        _ => Ok(Exit::Done),
    }
}

fn no_change(run: &str, scope: &DiffScope) -> String {
    match scope.criterion {
        Some(number) => format!(
            "No change is recorded for criterion {number}. `ouroboros diff {run}` shows all of \
             the work so far."
        ),
        None if scope.is_only_new => format!("{run} has changed nothing in the earlier work."),
        None => format!("{run} has changed nothing."),
    }
}

fn write_lines(page: &mut Page, lines: &[TerminalLine]) {
    for TerminalLine { lead, spans } in lines {
        for (ink, text) in std::iter::once(lead).chain(spans) {
            page.span(style(*ink), text);
        }
        page.line("");
    }
}

fn style(ink: Ink) -> Style {
    match ink {
        Ink::Plain => PLAIN,
        Ink::Bold => BOLD,
        Ink::Dim => DIM,
        Ink::Green => AnsiColor::Green.on_default(),
        Ink::DimGreen => AnsiColor::Green.on_default().dimmed(),
        Ink::Red => AnsiColor::Red.on_default(),
        Ink::Yellow => AnsiColor::Yellow.on_default(),
        Ink::Cyan => AnsiColor::Cyan.on_default(),
        Ink::Magenta => AnsiColor::Magenta.on_default(),
        Ink::ReversedRed => AnsiColor::Red.on_default().invert(),
        Ink::ReversedYellow => AnsiColor::Yellow.on_default().invert(),
    }
}
