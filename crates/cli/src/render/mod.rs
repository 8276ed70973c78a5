//! Results as text for people, and as files for CI.

mod checks;
mod ci;
mod interview;
mod lineage;
mod project;
mod report;
mod seed;
mod setup;
mod spend;
mod summary;
mod verdict;
mod words;

pub(crate) use self::checks::{checks, contract};
pub(crate) use self::ci::{junit, markdown};
pub(crate) use self::interview::{auto, interview, ledger, options, question, round};
pub(crate) use self::lineage::{lineage, lineages};
pub(crate) use self::project::{preview, project};
pub(crate) use self::report::{drift, events, project_runs, project_status, runs};
pub(crate) use self::seed::{differences, findings, left_out, next_run, seed};
pub(crate) use self::setup::changes;
pub(crate) use self::spend::spend;
pub(crate) use self::summary::summary;
use crate::console::{Page, UNSURE};

/// Tells the user on stderr of something that does not stop the command.
pub(crate) fn warning(sentence: &str) {
    Page::default().span(UNSURE, "warning: ").line(sentence).tell();
}
