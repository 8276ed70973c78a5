//! Verdicts on other people's changes, and receipts.

use std::path::Path;

use anyhow::Result;
use ouroboros_core::document::Problem;
use ouroboros_core::event::Options;
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use ouroboros_engine::{Receipt, RunRequest};
use serde_json::json;

use super::{engine, seed};
use crate::args::VerifyArgs;
use crate::config::read_text;
use crate::console::{BAD, Console, DIM, Exit, GOOD, PLAIN};
use crate::render;

pub(super) async fn verify(arguments: VerifyArgs, console: &Console) -> Result<Exit> {
    if let Some(path) = &arguments.receipt {
        return Box::pin(recheck(path, &arguments.project_dir, console)).await;
    }
    let base = arguments.base.unwrap_or_default();
    let no_seed = || Seed {
        goal: format!("The change from {base}"),
        task_type: "code".into(),
        ..Seed::default()
    };
    let order = RunRequest {
        seed: arguments.seed.as_deref().map(seed::load).transpose()?.unwrap_or_else(no_seed),
        seed_path: arguments.seed.and_then(|path| path.canonicalize().ok()),
        folder: arguments.project_dir,
        options: Options { strict: arguments.strict, ..Options::default() },
    };
    let report = engine()?.verify(order, &base, arguments.head.as_deref()).await?;
    for (path, content) in
        [(arguments.junit, render::junit(&report)), (arguments.markdown, render::markdown(&report))]
    {
        if let Some(path) = path {
            write(&path, &content)?;
        }
    }
    console.show(&report, |page| render::verdict(page.line(""), &report));
    Ok(report.verdict.map_or(Exit::Failed, Exit::from))
}

async fn recheck(path: &Path, folder: &Path, console: &Console) -> Result<Exit> {
    let receipt = Receipt::parse(&read_text(path, 256 << 20)?).map_err(|damage| {
        Problem::new(
            format!("{} is damaged: {damage}", path.display()),
            "Write it again with `ouroboros receipt ID`.",
        )
    })?;
    let recheck = engine()?.recheck(&receipt, folder, path).await?;
    console.show(&recheck, |page| {
        let (recorded, now) = (text::name(&recheck.recorded), text::name(&recheck.verdict));
        if recheck.holds {
            page.span(GOOD, "holds")
                .line(format!("  {} is {now} in a fresh clone too", recheck.session_id));
        } else {
            page.span(BAD, "does not hold").line(format!(
                "  {} was {recorded}, and is {now} in a fresh clone",
                recheck.session_id
            ));
        }
        page.indented(2, PLAIN, recheck.differences.join("\n"));
        if !recheck.taken_on_trust.is_empty() {
            page.styled(
                DIM,
                format!(
                    "Taken from the receipt, not repeated: {}.",
                    recheck.taken_on_trust.join(", ")
                ),
            );
        }
    });
    Ok(if recheck.holds { Exit::Done } else { Exit::Failed })
}

pub(super) fn receipt(id: &str, output: Option<&Path>, console: &Console) -> Result<Exit> {
    let receipt = engine()?.receipt(id)?.to_json();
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
