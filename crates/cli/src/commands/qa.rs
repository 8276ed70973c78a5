//! A one-shot quality check.

use std::path::Path;

use anyhow::Result;
use ouroboros_core::document::Problem;
use ouroboros_core::qa::{Quality, Submission};
use ouroboros_core::regex;

use super::context::CommandContext;
use super::outcome::show_review;
use crate::args::QaArgs;
use crate::config::read_text;
use crate::console::{Console, Exit};

const LARGEST_FILE: u64 = 400_000;

pub(super) async fn qa(arguments: QaArgs, console: &Console) -> Result<Exit> {
    let submission = Submission {
        artifact: file_or_text(arguments.artifact)?,
        kind: arguments.artifact_type,
        bar: arguments.quality_bar,
        reference: arguments.reference.map(file_or_text).transpose()?,
        seed: arguments.seed_content.map(file_or_text).transpose()?,
        pass_threshold: arguments.pass_threshold,
        session: arguments.qa_session_id,
    };
    let (id, review) = CommandContext::open(&arguments.agents)?.engine.qa(submission).await?;

    show_review(&id, &review, console);
    // Python Ouroboros exits with 2 for anything short of a pass.
    Ok(if review.verdict == Quality::Pass { Exit::Done } else { Exit::BadInput })
}

/// A mistyped path must not be reviewed as if it were the text.
fn file_or_text(typed: String) -> Result<String, Problem> {
    let looks_like_path = regex!(r"^[\w./~-]*\.[A-Za-z]\w{0,4}$").is_match(&typed);
    if looks_like_path || Path::new(&typed).exists() {
        read_text(Path::new(&typed), LARGEST_FILE)
    } else {
        Ok(typed)
    }
}
