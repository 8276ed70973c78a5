//! What was done to hosts' files.

use anstyle::Style;
use ouroboros_core::text;
use ouroboros_hosts::{HostFileChange, InstallMode, InstallOutcome};

use crate::console::{BAD, BOLD, DIM, PLAIN, Page, UNSURE};

/// Lists the changes host by host. Files of one kind with one outcome, such as skills, share a
/// line.
pub(crate) fn changes(page: &mut Page, changes: &[HostFileChange], mode: InstallMode) {
    if changes.is_empty() {
        page.line("Ouroboros is not installed in any agent.");
    }
    let mut sorted: Vec<_> = changes.iter().collect();
    sorted.sort_by_key(|change| (&change.host, change.kind, change.outcome as u8));

    for of_host in sorted.chunk_by(|one, next| one.host == next.host) {
        page.styled(BOLD, &of_host[0].host);
        for alike in of_host.chunk_by(|a, b| a.kind == b.kind && a.outcome == b.outcome) {
            let first = alike[0];
            let (style, verb) = verb(first.outcome, mode);
            let kind = text::name(&first.kind);
            let (what, path) = match alike.len() {
                1 => (kind, first.path.as_path()),
                // Each skill has a folder of its own, so theirs in common is two levels up.
                n => (format!("{n} {kind}"), first.path.ancestors().nth(2).unwrap_or(&first.path)),
            };
            page.span(style, format!("  {verb:13}")).line(format!("{what:10}{}", path.display()));
            page.indented(15, DIM, remark(first));
        }
    }
}

fn verb(outcome: InstallOutcome, mode: InstallMode) -> (Style, &'static str) {
    match (outcome, mode) {
        (InstallOutcome::Added, InstallMode::DryRun) => (PLAIN, "would add"),
        (InstallOutcome::Added, InstallMode::Write) => (PLAIN, "added"),
        (InstallOutcome::Updated, InstallMode::DryRun) => (PLAIN, "would update"),
        (InstallOutcome::Updated, InstallMode::Write) => (PLAIN, "updated"),
        (InstallOutcome::Removed, InstallMode::DryRun) => (PLAIN, "would remove"),
        (InstallOutcome::Removed, InstallMode::Write) => (PLAIN, "removed"),
        (InstallOutcome::Unchanged, _) => (DIM, "unchanged"),
        (InstallOutcome::Edited | InstallOutcome::Foreign, _) => (UNSURE, "kept"),
        (InstallOutcome::Failed, _) => (BAD, "left alone"),
    }
}

fn remark(change: &HostFileChange) -> &str {
    match change.outcome {
        InstallOutcome::Edited => "You have edited it.",
        InstallOutcome::Foreign => {
            "It is not ours. `--take-over` replaces it, and `setup undo` puts it back."
        }
        InstallOutcome::Failed => change.cause.as_deref().unwrap_or_default(),
        InstallOutcome::Added
        | InstallOutcome::Updated
        | InstallOutcome::Removed
        | InstallOutcome::Unchanged => "",
    }
}
