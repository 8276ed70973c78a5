//! Writing, loading and checking Seeds.

use std::path::Path;

use anyhow::Result;
use ouroboros_core::document::Problem;
use ouroboros_core::event::WrittenSeed;
use ouroboros_core::seed::{self, Seed};
use serde_json::json;

use super::App;
use crate::args::AgentArgs;
use crate::config::read_bounded;
use crate::console::{Console, DIM, Exit};
use crate::render;

pub(super) fn load(path: &Path) -> Result<Seed, Problem> {
    Seed::parse(&read_bounded(path, seed::MAX_BYTES as u64)?)
        .map_err(|problem| problem.in_file(path.display()))
}

pub(super) fn check(path: &Path, console: &Console) -> Result<Exit> {
    let seed = load(path)?;
    let (grade, findings) = seed::grade(&seed);
    console.show(
        &json!({"seed": seed, "grade": grade, "findings": findings, "hash": seed.hash()}),
        |page| {
            render::seed(page, &seed);
            page.heading(format!("Grade {grade:?}"));
            for finding in &findings {
                page.line(format!("  {}", finding.message)).indented(4, DIM, finding.way_on);
            }
        },
    );
    Ok(Exit::Done)
}

pub(super) async fn write(
    id: &str,
    force: bool,
    agents: &AgentArgs,
    console: &Console,
) -> Result<Exit> {
    let app = App::open(agents)?;
    let interview = app.engine.resume_interview(id)?;
    console.enter_interview(interview.id());
    Ok(written(&interview.write_seed(force).await?, console))
}

pub(super) fn written(WrittenSeed { path, seed }: &WrittenSeed, console: &Console) -> Exit {
    let metadata = &seed.metadata;
    let value = json!({
        "interview_id": metadata.interview_id, "seed_id": metadata.seed_id, "seed_path": path,
        "ambiguity": metadata.ambiguity_score, "forced": metadata.gate_forced, "seed": seed,
    });
    console.show(&value, |page| {
        render::seed(page.line(""), seed);
        page.heading(format!("Written to {}", path.display()));
        page.line(format!(
            "Read it, then run `ouroboros run {}`.",
            metadata.seed_id.as_deref().unwrap_or_default()
        ));
    });
    Exit::Done
}
