//! Checking, importing, amending and showing Seeds.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ouroboros_core::document::{Node, Problem};
use ouroboros_core::event::WrittenSeed;
use ouroboros_core::seed::{self, Grade, Seed};
use ouroboros_core::text;
use ouroboros_engine::{Amendment, Engine, import_spec, review_in};
use serde_json::json;

use super::engine;
use crate::args::{AmendArgs, SeedCommand};
use crate::config::read_bounded;
use crate::console::{BOLD, Console, DIM, Exit, UNSURE};
use crate::render;

pub(super) fn load(path: &Path) -> Result<Seed, Problem> {
    read(path).map(|(seed, _)| seed)
}

/// The file is read once, since it may be a pipe.
fn read(path: &Path) -> Result<(Seed, Vec<u8>), Problem> {
    let bytes = read_bounded(path, seed::MAX_BYTES as u64)?;
    Ok((Seed::parse(&bytes).map_err(|problem| problem.in_file(path.display()))?, bytes))
}

/// The folder that was named, or else the one that the Seed in `path` belongs to.
pub(super) fn folder(
    engine: &Engine,
    seed: &Seed,
    path: &Path,
    named: Option<PathBuf>,
) -> Result<PathBuf, Problem> {
    let real = path.canonicalize().ok().filter(|path| path.is_file());
    let here = std::env::current_dir().unwrap_or_default();
    named.map_or_else(|| engine.folder_of(seed, real.as_deref(), &here), Ok)
}

pub(super) fn write_new(path: &Path, content: &str) -> Result<(), Problem> {
    if fs_err::read_to_string(path).is_ok_and(|there| there == content) {
        return Ok(());
    }
    let written =
        fs_err::File::create_new(path).and_then(|mut file| file.write_all(content.as_bytes()));
    written.map_err(|error| Problem::new(error.to_string(), "Name a file that does not exist yet."))
}

pub(super) fn seed(command: SeedCommand, console: &Console) -> Result<Exit> {
    let engine = engine()?;
    let find = |typed: &Path| load(&engine.seed_file(typed));
    match command {
        SeedCommand::Check { file, project_dir } => {
            check(&engine, &engine.seed_file(&file), project_dir, console)?;
        }
        SeedCommand::Import { path, output } => import(&engine, &path, output.as_ref(), console)?,
        SeedCommand::Amend(arguments) => amend(&engine, *arguments, console)?,
        SeedCommand::Show { seed } => {
            let seed = find(&seed)?;
            console.show(&seed, |page| {
                page.line(seed.to_yaml().trim_end());
            });
        }
        SeedCommand::Diff { seed, other } => {
            let first = find(&seed)?;
            let (before, after) = match (other, &first.metadata.parent_seed_id) {
                (Some(other), _) => (first, find(&other)?),
                (None, Some(parent)) => (load(&engine.seed_path(parent))?, first),
                (None, None) => {
                    return Err(Problem::new(
                        format!("{} has no parent", seed.display()),
                        "Name a second Seed.",
                    )
                    .into());
                }
            };
            let differences = before.diff(&after);
            console.show(&differences, |page| render::differences(page, &differences));
        }
        SeedCommand::List => list(&engine, console)?,
    }
    Ok(Exit::Done)
}

fn check(
    engine: &Engine,
    path: &Path,
    project_dir: Option<PathBuf>,
    console: &Console,
) -> Result<()> {
    let (seed, bytes) = read(path)?;
    let mut findings = review_in(&seed, &folder(engine, &seed, path, project_dir));
    let file = Node::parse(&text::decode(&bytes)?)?;
    for finding in &mut findings {
        finding.locate(&file);
    }
    let value = json!({"seed": seed, "grade": Grade::of(&findings), "findings": findings, "hash": seed.hash()});
    console.show(&value, |page| {
        render::seed(page, &seed);
        render::findings(page, &findings);
    });
    Ok(())
}

fn import(engine: &Engine, path: &Path, output: Option<&PathBuf>, console: &Console) -> Result<()> {
    let imported = import_spec(path)?;
    let seed = &imported.seed;
    if let Some(output) = &output {
        write_new(output, &seed.to_yaml())?;
    }
    let (stored, findings) = (engine.store_seed(seed)?, review_in(seed, &Ok(".".into())));
    let mut value = json!(imported);
    (value["grade"], value["findings"]) = (json!(Grade::of(&findings)), json!(findings));
    (value["seed_id"], value["seed_path"]) = (seed.id().into(), json!(output.unwrap_or(&stored)));
    console.show(&value, |page| {
        render::seed(page, seed);
        render::left_out(page, &imported.left_out);
        render::findings(page, &findings);
        render::next_run(
            page,
            output.unwrap_or(&stored),
            &output.map_or(seed.id(), |path| path.display().to_string()),
        );
    });
    Ok(())
}

fn amend(engine: &Engine, arguments: AmendArgs, console: &Console) -> Result<()> {
    let parent = load(&engine.seed_file(&arguments.seed))?;
    let amendment = Amendment {
        goal: arguments.goal,
        reworded: arguments.criterion,
        added: arguments.add_criterion,
        removed: arguments.remove_criterion,
        added_constraints: arguments.add_constraint,
        removed_constraints: arguments.remove_constraint,
    };
    let edited = arguments.from.as_deref().map(load).transpose()?;
    let changed = amendment.applied_to(edited.as_ref().unwrap_or(&parent))?;
    let WrittenSeed { path, seed } = engine.amend(&parent, changed, &arguments.reason)?;
    let diff = parent.diff(&seed);
    let value = json!({
        "seed_id": seed.id(), "parent_seed_id": parent.id(), "reason": arguments.reason,
        "seed_path": path, "diff": diff, "seed": seed,
    });
    console.show(&value, |page| {
        render::differences(page, &diff);
        render::next_run(page, &path, &seed.id());
    });
    Ok(())
}

fn list(engine: &Engine, console: &Console) -> Result<()> {
    let seeds = engine.seeds()?;
    let line = |(path, seed): &(PathBuf, Result<Seed, Problem>)| match seed {
        Ok(seed) => json!({
            "seed_id": seed.id(), "parent_seed_id": seed.metadata.parent_seed_id, "goal": seed.goal,
            "criteria": seed.acceptance_criteria.len(), "seed_path": path,
        }),
        Err(problem) => json!({"seed_path": path, "error": problem.cause}),
    };
    console.show(&seeds.iter().map(line).collect::<Vec<_>>(), |page| {
        if seeds.is_empty() {
            page.line("No Seeds yet. Start with `ouroboros interview \"what you want\"`.");
        }
        for (path, seed) in &seeds {
            page.span(BOLD, path.file_stem().unwrap_or_default().to_string_lossy());
            match seed {
                Ok(Seed { goal, metadata, .. }) => {
                    let parent =
                        metadata.parent_seed_id.as_ref().map(|id| format!("  (child of {id})"));
                    page.span(DIM, "  ")
                        .line(text::headline(goal, 60) + &parent.unwrap_or_default())
                }
                Err(problem) => page.styled(UNSURE, format!("  does not load: {}", problem.cause)),
            };
        }
    });
    Ok(())
}

pub(super) fn written(WrittenSeed { path, seed }: &WrittenSeed, console: &Console) -> Exit {
    let (metadata, findings) = (&seed.metadata, review_in(seed, &Ok(".".into())));
    let value = json!({
        "interview_id": metadata.interview_id, "seed_id": metadata.seed_id, "seed_path": path,
        "ambiguity": metadata.ambiguity_score, "forced": metadata.gate_forced, "seed": seed,
        "grade": Grade::of(&findings), "findings": findings,
    });
    console.show(&value, |page| {
        render::seed(page.line(""), seed);
        render::findings(page, &findings);
        render::next_run(page, path, &seed.id());
    });
    Exit::Done
}
