//! What is said of a changed file beside its name.

use ouroboros_core::text::counted;
use ouroboros_workspace::TreeEntry;

use super::lines::{Restraint, name_pieces};
use super::model::{Label, LabelKind};
use super::version::{Form, LineEnds, Version};

/// The labels that follow from the two versions. One of them is absent if the file is new or
/// deleted.
pub(super) fn of_versions(
    old: Option<&Version>,
    new: Option<&Version>,
    restraint: Restraint<'_>,
) -> Vec<Label> {
    let mut labels = Vec::from_iter(existence(old, new));
    labels.extend(mode(old, new));

    let is_unchanged = old
        .zip(new)
        .is_some_and(|(old, new)| old.entry.object == new.entry.object && old.form == new.form);
    labels.extend(new.and_then(|new| content(new, "", restraint)));
    if !is_unchanged {
        // A deleted file has no later state to set this one apart from.
        let tense = if new.is_some() { "was " } else { "" };
        labels.extend(old.and_then(|old| content(old, tense, restraint)));
        labels.extend(new.and_then(|new| line_ends(old, new)));
        labels.extend(new.and_then(|new| final_newline(old, new)));
    }
    labels
}

fn existence(old: Option<&Version>, new: Option<&Version>) -> Option<Label> {
    let type_of = |version: &Version| match &version.entry {
        entry if entry.is_link() => "symbolic link",
        entry if entry.is_submodule() => "submodule",
        _ => "file",
    };
    match (old.map(type_of), new.map(type_of)) {
        (None, _) => Some(Label::new(LabelKind::New, "new")),
        (_, None) => Some(Label::new(LabelKind::Deleted, "deleted")),
        (Some(old), Some(new)) => (old != new)
            .then(|| Label::new(LabelKind::TypeChanged, format!("type changed: {old} → {new}"))),
    }
}

fn mode(old: Option<&Version>, new: Option<&Version>) -> Option<Label> {
    let is_executable = |version: Option<&Version>| {
        Some(&version?.entry).filter(|entry| entry.is_file()).map(TreeEntry::is_executable)
    };
    let words = match (is_executable(old), is_executable(new)) {
        (None, Some(true)) => "executable",
        (Some(false), Some(true)) => "made executable",
        (Some(true), Some(false)) => "no longer executable",
        _ => return None,
    };
    Some(Label::new(LabelKind::Mode, words))
}

/// What a version holds, if that cannot be shown as lines.
fn content(version: &Version, tense: &str, restraint: Restraint<'_>) -> Option<Label> {
    let size = counted(version.size, "byte");
    Some(match version.form {
        Form::Text if version.size > 0 => return None,
        Form::Text => Label::new(LabelKind::Empty, format!("{tense}empty")),
        Form::Binary => Label::new(LabelKind::Binary, format!("{tense}binary, {size}")),
        Form::Unread => Label::new(LabelKind::Cut, format!("{tense}{size}, not read here")),
        Form::Link => Label::new(LabelKind::Link, format!("{tense}symbolic link to "))
            .naming(name_pieces(&version.bytes, restraint)),
        Form::Submodule => {
            let commit = &version.entry.object;
            Label::new(LabelKind::Submodule, format!("{tense}submodule at {commit}"))
        }
    })
}

fn line_ends(old: Option<&Version>, new: &Version) -> Option<Label> {
    let words = match (old.and_then(|old| old.line_ends), new.line_ends?) {
        (Some(old), new) if old != new => format!("line ends: {old} → {new}"),
        (None, new @ LineEnds::Crlf) | (_, new @ LineEnds::Mixed) => format!("line ends: {new}"),
        _ => return None,
    };
    Some(Label::new(LabelKind::LineEnds, words))
}

fn final_newline(old: Option<&Version>, new: &Version) -> Option<Label> {
    let words = match (old.is_some_and(Version::lacks_final_newline), new.lacks_final_newline()) {
        (_, true) => "no newline at the end",
        (true, false) if !new.lines.is_empty() => "newline added at the end",
        _ => return None,
    };
    Some(Label::new(LabelKind::FinalNewline, words))
}
