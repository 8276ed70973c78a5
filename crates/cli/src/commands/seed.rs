//! Checking, importing, amending and showing Seeds.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use ouroboros_core::document::{Node, Problem};
use ouroboros_core::event::WrittenSeed;
use ouroboros_core::seed::{Amendment, Grade, Seed};
use ouroboros_core::text;
use ouroboros_engine::{Engine, Error, LoadedSeed, SeedSource, Sender, import_spec, review_in};
use serde_json::{Value, json};

use super::context::open_engine;
use crate::args::{AmendArgs, SeedCommand};
use crate::console::{BOLD, Console, DIM, Exit, UNSURE};
use crate::render;

pub(super) fn seed(command: SeedCommand, console: &Console) -> Result<Exit> {
    let engine = &open_engine()?;
    match command {
        SeedCommand::Check { file, project_dir } => {
            check(engine, &file, project_dir.as_deref(), console)?;
        }
        SeedCommand::Import { path, output } => import(engine, &path, output.as_deref(), console)?,
        SeedCommand::Amend(arguments) => amend(engine, *arguments, console)?,
        SeedCommand::Show { seed } => {
            let seed = load(engine, &seed)?.seed;
            console.show(&seed, |page| {
                page.line(seed.to_yaml().trim_end());
            });
        }
        SeedCommand::Diff { seed, other } => diff(engine, &seed, other.as_deref(), console)?,
        SeedCommand::List => list(engine, console)?,
    }
    Ok(Exit::Done)
}

/// The Seed in the file `typed`, or with that id.
pub(super) fn load(engine: &Engine, typed: &Path) -> Result<LoadedSeed> {
    Ok(engine.seeds().load(&SeedSource::File(typed.into()), &Sender::terminal())?)
}

fn check(engine: &Engine, typed: &Path, project: Option<&Path>, console: &Console) -> Result<()> {
    let loaded = load(engine, typed)?;
    // A Seed that names a folder which it may not use still loads, so that is one more finding.
    let folder = match engine.seeds().project_of(&loaded, project, &Sender::terminal()) {
        Ok(folder) => Ok(folder),
        Err(Error::Input(problem)) => Err(problem),
        Err(error) => return Err(error.into()),
    };

    let seed = &loaded.seed;
    let document = Node::parse(&text::decode(&loaded.bytes)?)?;
    let mut findings = review_in(seed, &folder);
    for finding in &mut findings {
        finding.locate(&document);
    }

    let value = json!({
        "seed": seed,
        "grade": Grade::of(&findings),
        "findings": findings,
        "hash": seed.hash(),
    });
    console.show(&value, |page| {
        render::seed(page, seed);
        render::findings(page, &findings);
    });
    Ok(())
}

fn import(engine: &Engine, path: &Path, output: Option<&Path>, console: &Console) -> Result<()> {
    let imported = import_spec(path)?;
    let seed = &imported.seed;
    if let Some(output) = output {
        write_new(output, &seed.to_yaml())?;
    }
    let stored = engine.seeds().store(seed)?;
    let file = output.unwrap_or(&stored);
    let findings = review_in(seed, &Ok(".".into()));

    let mut value = json!(imported);
    value["grade"] = json!(Grade::of(&findings));
    value["findings"] = json!(findings);
    value["seed_id"] = json!(seed.id());
    value["seed_path"] = json!(file);
    console.show(&value, |page| {
        render::seed(page, seed);
        render::left_out(page, &imported.left_out);
        render::findings(page, &findings);
        let name = output.map_or_else(|| seed.id(), |path| path.display().to_string());
        render::next_run(page, file, &name);
    });
    Ok(())
}

fn amend(engine: &Engine, arguments: AmendArgs, console: &Console) -> Result<()> {
    let (parent, run) = engine.seed_to_amend(&arguments.seed, &Sender::terminal())?;
    let edited = match &arguments.from {
        Some(file) => load(engine, file)?.seed,
        None => parent.clone(),
    };
    let amendment = Amendment {
        goal: arguments.goal,
        reworded: arguments.criterion,
        added: arguments.add_criterion,
        removed: arguments.remove_criterion,
        added_constraints: arguments.add_constraint,
        removed_constraints: arguments.remove_constraint,
    };
    let changed = amendment.applied_to(&edited)?;
    let WrittenSeed { path, seed } =
        engine.seeds().amend(&parent, changed, &arguments.reason, run.as_deref())?;

    let differences = parent.diff(&seed);
    let value = json!({
        "seed_id": seed.id(),
        "parent_seed_id": parent.id(),
        "reason": arguments.reason,
        "seed_path": path,
        "diff": differences,
        "seed": seed,
    });
    console.show(&value, |page| {
        render::differences(page, &differences);
        render::next_run(page, &path, &seed.id());
    });
    Ok(())
}

fn diff(engine: &Engine, typed: &Path, other: Option<&Path>, console: &Console) -> Result<()> {
    let seed = load(engine, typed)?.seed;
    let differences = match (other, &seed.metadata.parent_seed_id) {
        (Some(other), _) => seed.diff(&load(engine, other)?.seed),
        (None, Some(parent)) => load(engine, &engine.seeds().path_of(parent))?.seed.diff(&seed),
        (None, None) => {
            let cause = format!("{} has no parent", typed.display());
            bail!(Problem::new(cause, "Name a second Seed."));
        }
    };
    console.show(&differences, |page| render::differences(page, &differences));
    Ok(())
}

fn list(engine: &Engine, console: &Console) -> Result<()> {
    let seeds = engine.seeds().list()?;
    let entry = |(path, seed): &(PathBuf, Result<Seed, Problem>)| match seed {
        Ok(seed) => json!({
            "seed_id": seed.id(),
            "parent_seed_id": seed.metadata.parent_seed_id,
            "goal": seed.goal,
            "criteria": seed.acceptance_criteria.len(),
            "seed_path": path,
        }),
        Err(problem) => json!({"seed_path": path, "error": problem.cause}),
    };

    console.show(&seeds.iter().map(entry).collect::<Value>(), |page| {
        if seeds.is_empty() {
            page.line("No Seeds yet. Start with `ouroboros interview \"what you want\"`.");
        }
        for (path, seed) in &seeds {
            page.span(BOLD, path.file_stem().unwrap_or_default().to_string_lossy());
            match seed {
                Ok(seed) => {
                    let parent = seed.metadata.parent_seed_id.as_ref();
                    let remark = parent.map(|id| format!("  (child of {id})")).unwrap_or_default();
                    page.span(DIM, "  ").line(text::headline(&seed.goal, 60) + &remark)
                }
                Err(problem) => page.styled(UNSURE, format!("  does not load: {}", problem.cause)),
            };
        }
    });
    Ok(())
}

/// Shows the Seed that an interview has ended in.
pub(super) fn show_written(WrittenSeed { path, seed }: &WrittenSeed, console: &Console) {
    let findings = review_in(seed, &Ok(".".into()));
    let value = json!({
        "interview_id": seed.metadata.interview_id,
        "seed_id": seed.metadata.seed_id,
        "seed_path": path,
        "ambiguity": seed.metadata.ambiguity_score,
        "forced": seed.metadata.gate_forced,
        "seed": seed,
        "grade": Grade::of(&findings),
        "findings": findings,
    });
    console.show(&value, |page| {
        render::seed(page.line(""), seed);
        render::findings(page, &findings);
        render::next_run(page, path, &seed.id());
    });
}

/// Never writes over a file of the user's. One with this very content is fine, so that the same
/// command can be given twice.
pub(super) fn write_new(path: &Path, content: &str) -> Result<(), Problem> {
    if fs_err::read_to_string(path).is_ok_and(|existing| existing == content) {
        return Ok(());
    }
    let written =
        fs_err::File::create_new(path).and_then(|mut file| file.write_all(content.as_bytes()));
    written.map_err(|error| Problem::new(error.to_string(), "Name a file that does not exist yet."))
}
