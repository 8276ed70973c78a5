//! Verdicts on other people's changes, and receipts.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail};
use ouroboros_core::document::Problem;
use ouroboros_core::event::Options;
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use ouroboros_engine::{Receipt, RunRequest};
use ouroboros_toolchains::detect_with_overrides;
use serde_json::json;

use super::context::open_engine;
use super::outcome::show_run;
use super::seed;
use crate::args::VerifyArgs;
use crate::config::read_text;
use crate::console::{BAD, Console, DIM, Exit, GOOD, PLAIN};
use crate::render;

const LARGEST_OVERRIDES: u64 = 1_000_000;
const LARGEST_RECEIPT: u64 = 256 << 20;

pub(super) async fn verify(arguments: VerifyArgs, console: &Console) -> Result<Exit> {
    if let Some(path) = &arguments.receipt {
        return Box::pin(recheck(path, &arguments.project_dir, console)).await;
    }

    let engine = open_engine()?;
    let base = arguments.base.unwrap_or_default();
    let (seed, seed_path) = if let Some(typed) = &arguments.seed {
        let loaded = seed::load(&engine, typed)?;
        (loaded.seed, loaded.path)
    } else {
        let goal = format!("The change from {base}");
        (Seed { goal, task_type: "code".into(), ..Seed::default() }, None)
    };
    let options = Options { strict: arguments.strict, ..Options::default() };
    let request = RunRequest { seed, seed_path, folder: arguments.project_dir, options };
    let overrides = arguments.checks.as_deref().map(read_overrides).transpose()?;
    let report = engine.verify(request, &base, arguments.head.as_deref(), overrides).await?;

    if let Some(path) = &arguments.junit {
        write(path, &render::junit(&report))?;
    }
    if let Some(path) = &arguments.markdown {
        write(path, &render::markdown(&report))?;
    }
    show_run(&engine, &report, console);
    Ok(report.verdict.map_or(Exit::Failed, Exit::from))
}

/// It is tried here, where a fault can still be given the file's name.
fn read_overrides(path: &Path) -> Result<String> {
    let overrides = read_text(path, LARGEST_OVERRIDES)?;
    if let Err(ouroboros_toolchains::Error::Input(problem)) =
        detect_with_overrides(&BTreeMap::new(), &overrides)
    {
        bail!(problem.in_file(path.display().to_string()));
    }
    Ok(overrides)
}

async fn recheck(path: &Path, folder: &Path, console: &Console) -> Result<Exit> {
    let receipt = Receipt::parse(&read_text(path, LARGEST_RECEIPT)?).map_err(|damage| {
        let cause = format!("{} is damaged: {damage}", path.display());
        Problem::new(cause, "Write it again with `ouroboros receipt ID`.")
    })?;
    let recheck = Box::pin(open_engine()?.recheck(&receipt, folder, path)).await?;

    console.show(&recheck, |page| {
        let id = &recheck.session_id;
        let recorded = text::name(&recheck.recorded);
        let now = text::name(&recheck.verdict);
        if recheck.holds {
            page.span(GOOD, "holds").line(format!("  {id} is {now} in a fresh clone too"));
        } else {
            page.span(BAD, "does not hold");
            page.line(format!("  {id} was {recorded}, and is {now} in a fresh clone"));
        }
        page.indented(2, PLAIN, recheck.differences.join("\n"));
        if !recheck.taken_on_trust.is_empty() {
            let trusted = recheck.taken_on_trust.join(", ");
            page.styled(DIM, format!("Taken from the receipt, not repeated: {trusted}."));
        }
    });
    Ok(if recheck.holds { Exit::Done } else { Exit::Failed })
}

pub(super) fn receipt(id: &str, output: Option<&Path>, console: &Console) -> Result<Exit> {
    let receipt = open_engine()?.reader().receipt(id)?.to_json();
    if let Some(path) = output {
        write(path, &format!("{receipt:#}\n"))?;
        console.show(&json!({"path": path}), |page| {
            page.line(format!("Written to {}. It holds the hidden checks.", path.display()));
        });
    } else {
        Console::new(true).show(&receipt, |_| {});
    }
    Ok(Exit::Done)
}

fn write(path: &Path, content: &str) -> std::io::Result<()> {
    fs_err::create_dir_all(path.parent().unwrap_or(path))?;
    fs_err::write(path, content)
}
