//! A run in Markdown, which is written for people who do not have this machine.

use ouroboros_core::log::OrLog;
use ouroboros_engine::{ChangedFile, CheckVisibility, Inspection, Reader, Result};
use serde_json::{Value, json};

use crate::page;

/// What `report --markdown` prints.
pub fn markdown(reader: &Reader, id: &str, checks: CheckVisibility) -> Result<String> {
    render(reader, reader.inspect(id, checks)?, Heading::Goal)
}

/// The same without what is only for the user: the hidden checks and the next step.
pub fn pull_request_body(reader: &Reader, id: &str) -> Result<String> {
    let mut run = reader.inspect(id, CheckVisibility::Hidden)?;
    run.next_step.clear();
    render(reader, run, Heading::None)
}

#[derive(Clone, Copy, PartialEq)]
enum Heading {
    Goal,
    /// A pull request has a title of its own.
    None,
}

fn render(reader: &Reader, mut run: Inspection, heading: Heading) -> Result<String> {
    // Nobody else can open the copies of what was left out.
    let copies = run.report.left_out_folder.take().map(|folder| folder.display().to_string());
    run.not_checked.retain(|line| copies.as_ref().is_none_or(|folder| !line.contains(folder)));

    let id = &run.report.session_id;
    let mut context = page::common_context(&run);
    context["has_own_title"] = (heading == Heading::None).into();
    context["files"] = files(reader, id).or_log("a report only names the changed files").into();
    if run.checks == CheckVisibility::Hidden {
        reader.make_public(id, &mut context)?;
    }
    reader.hide_local_paths(&run.report, &mut context);
    page::render("report.md", context).map(|page| page + "\n")
}

/// Each changed file, with the lines that it gained and lost.
fn files(reader: &Reader, id: &str) -> Result<Vec<Value>> {
    let patches = reader.patches(id, None)?;
    let with_lines = |file: ChangedFile| {
        let patch = patches.iter().find(|patch| patch.path == file.path);
        let mut row = json!(file);
        row["added"] = patch.map(|patch| patch.added).into();
        row["removed"] = patch.map(|patch| patch.removed).into();
        row
    };
    Ok(reader.changed_files(id)?.into_iter().map(with_lines).collect())
}
