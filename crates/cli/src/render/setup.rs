//! What was done to hosts' files.

use ouroboros_core::text;
use ouroboros_hosts::{Change, Outcome};

use crate::console::{BAD, BOLD, DIM, PLAIN, Page, UNSURE};

/// Skills that fared alike share a line.
pub(crate) fn changes(page: &mut Page, changes: &[Change], dry_run: bool) {
    if changes.is_empty() {
        page.line("Ouroboros is not installed in any agent.");
    }
    let mut sorted: Vec<_> = changes.iter().collect();
    sorted.sort_by_key(|change| (&change.host, &change.what, change.outcome as u8));
    for host in sorted.chunk_by(|one, next| one.host == next.host) {
        page.styled(BOLD, &host[0].host);
        for alike in
            host.chunk_by(|one, next| (&one.what, one.outcome) == (&next.what, next.outcome))
        {
            let Change { what, path, outcome, cause, .. } = alike[0];
            let (style, word, remark) = match outcome {
                Outcome::Added if dry_run => (PLAIN, "would add".into(), ""),
                Outcome::Updated if dry_run => (PLAIN, "would update".into(), ""),
                Outcome::Removed if dry_run => (PLAIN, "would remove".into(), ""),
                Outcome::Unchanged => (DIM, text::name(outcome), ""),
                Outcome::Edited => (UNSURE, "kept".into(), "You have edited it."),
                Outcome::Foreign => (
                    UNSURE,
                    "kept".into(),
                    "It is not ours. `--take-over` replaces it, and `setup undo` puts it back.",
                ),
                Outcome::Failed => (BAD, "left alone".into(), cause.as_deref().unwrap_or_default()),
                _ => (PLAIN, text::name(outcome), ""),
            };
            let (what, path) = match alike.len() {
                1 => (what.clone(), path.as_path()),
                count => (format!("{count} {what}"), path.ancestors().nth(2).unwrap_or(path)),
            };
            page.span(style, format!("  {word:13}"))
                .line(format!("{what:10}{}", path.display()))
                .indented(15, DIM, remark);
        }
    }
}
