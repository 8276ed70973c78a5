//! A Seed as GitHub issues.

use std::path::Path;

use anyhow::{Result, bail};
use ouroboros_core::document::Problem;
use ouroboros_core::product::Product;
use ouroboros_core::publication::Publication;
use ouroboros_core::seed::{MAX_BYTES, Seed};
use ouroboros_engine::{Engine, Error, Sender};
use serde_json::json;

use super::context::open_engine;
use crate::args::PublishArgs;
use crate::config::read_text;
use crate::console::{BOLD, Console, DIM, Exit, Page};
use crate::listen::{Listener, agrees};

pub(super) async fn publish(arguments: PublishArgs, console: &Console) -> Result<Exit> {
    let engine = open_engine()?;
    let publication = publication(&engine, arguments.seed.as_deref())?;
    let issues = || std::iter::once(&publication.epic).chain(&publication.tasks);
    let preview = json!({
        "dry_run": true,
        "repository": arguments.repo,
        "epic": publication.epic,
        "tasks": publication.tasks,
    });
    if arguments.dry_run {
        console.show(&preview, |page| {
            for issue in issues() {
                page.styled(BOLD, &issue.title).indented(2, DIM, &issue.body).line("");
            }
            page.line("This was a dry run: nothing was published.");
        });
        return Ok(Exit::Done);
    }

    let here = std::env::current_dir()?;
    let repository = engine.github(&here).repository(arguments.repo.as_deref()).await?;
    let mut page = Page::default();
    page.styled(BOLD, format!("{} in {repository}", publication.id));
    for issue in issues() {
        page.line(format!("  {}", issue.title));
    }
    page.tell();

    let is_agreed = arguments.yes
        || (Listener::stdin().is_terminal() && agrees("Publish these?".into()).await?);
    if !is_agreed {
        console.attach(preview);
        let hint = "Add `--yes` to publish these, or `--dry-run` to read them in full.";
        bail!(Error::paused(Problem::new("nothing was published", hint)));
    }

    let published = engine.github(&here).publish(&publication, &repository).await?;
    console.show(&published, |page| {
        for posted in std::iter::once(&published.epic).chain(&published.tasks) {
            let origin = if posted.created { "  created  " } else { "  existed  " };
            page.span(BOLD, &posted.url).span(DIM, origin).line(&posted.title);
        }
    });
    Ok(Exit::Done)
}

/// The issues for the Seed or PM Seed that `typed` names, or else for the newest Seed.
fn publication(engine: &Engine, typed: Option<&Path>) -> Result<Publication> {
    let path = if let Some(typed) = typed {
        engine.seeds().file_for(typed, &Sender::terminal())
    } else if let Some((newest, _)) = engine.seeds().list()?.into_iter().next() {
        newest
    } else {
        bail!(Problem::new("there is no Seed yet", "Name a Seed's file."));
    };

    let text = read_text(&path, MAX_BYTES as u64)?;
    if let Some(product) = Product::parse(&text) {
        return Ok(Publication::of_product(&product));
    }
    let seed = Seed::parse(text.as_bytes()).map_err(|problem| problem.in_file(path.display()))?;
    Ok(Publication::of_seed(&seed))
}
