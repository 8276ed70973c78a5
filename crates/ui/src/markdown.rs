//! A run in Markdown, which is written for people who do not have this machine.

use ouroboros_core::log::OrLog;
use ouroboros_engine::{
    CheckVisibility, Inspection, Label, LabelKind, Patch, Piece, Reader, Result,
};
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

/// Each changed file, with its labels, the lines that it gained and lost, and its criteria.
fn files(reader: &Reader, id: &str) -> Result<Vec<Value>> {
    let criteria = reader.criteria_by_file(id)?;
    let text_of = |pieces: &[Piece]| pieces.iter().map(|piece| &*piece.text).collect::<String>();
    let row = |patch: &Patch| {
        // These two say what a page leaves out of the lines, and there are no lines here.
        let is_of_file =
            |label: &&Label| !matches!(label.kind, LabelKind::Cut | LabelKind::Redacted);
        let labels = patch.labels.iter().filter(is_of_file).map(|label| text_of(&label.pieces));
        json!({
            "name": text_of(&patch.name),
            "labels": labels.collect::<Vec<_>>(),
            "added": patch.added,
            "removed": patch.removed,
            "criteria": criteria.get(&patch.path),
        })
    };
    Ok(reader.patches(id, None)?.iter().map(row).collect())
}
