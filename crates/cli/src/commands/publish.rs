//! A Seed as GitHub issues.

use anyhow::Result;
use ouroboros_core::document::Problem;
use ouroboros_core::product::Product;
use ouroboros_core::publication::Publication;
use ouroboros_core::seed::{MAX_BYTES, Seed};
use ouroboros_engine::Error;
use serde_json::json;

use super::engine;
use crate::args::PublishArgs;
use crate::config::read_text;
use crate::console::{BOLD, Console, DIM, Exit, Page};
use crate::listen::{Listener, agrees};

pub(super) async fn publish(arguments: PublishArgs, console: &Console) -> Result<Exit> {
    let (engine, here) = (engine()?, std::env::current_dir()?);
    let path = match arguments.seed {
        Some(typed) => engine.seed_file(&typed),
        None => engine
            .seeds()?
            .into_iter()
            .next()
            .map(|(path, _)| path)
            .ok_or_else(|| Problem::new("there is no Seed yet", "Name a Seed's file."))?,
    };
    let text = read_text(&path, MAX_BYTES as u64)?;
    let publication = match Product::parse(&text) {
        Some(product) => Publication::of_product(&product),
        None => Publication::of_seed(
            &Seed::parse(text.as_bytes()).map_err(|p| p.in_file(path.display()))?,
        ),
    };
    let issues = || std::iter::once(&publication.epic).chain(&publication.tasks);
    let preview = json!({"dry_run": true, "repository": arguments.repo, "epic": publication.epic, "tasks": publication.tasks});
    if arguments.dry_run {
        console.show(&preview, |page| {
            for issue in issues() {
                page.styled(BOLD, &issue.title).indented(2, DIM, &issue.body).line("");
            }
            page.line("This was a dry run: nothing was published.");
        });
        return Ok(Exit::Done);
    }

    let repository = engine.github_repository(arguments.repo.as_deref(), &here).await?;
    let mut page = Page::default();
    page.styled(BOLD, format!("{} in {repository}", publication.id));
    issues().fold(&mut page, |page, issue| page.line(format!("  {}", issue.title))).tell();
    let is_agreed = arguments.yes
        || (Listener::stdin().is_terminal() && agrees("Publish these?".into()).await?);
    if !is_agreed {
        console.attach(preview);
        let hint = "Add `--yes` to publish these, or `--dry-run` to read them in full.";
        return Err(Error::Paused(Problem::new("nothing was published", hint)).into());
    }
    let published = engine.publish(&publication, &repository, &here).await?;
    console.show(&published, |page| {
        for posted in std::iter::once(&published.epic).chain(&published.tasks) {
            page.span(BOLD, &posted.url)
                .span(DIM, if posted.created { "  created  " } else { "  existed  " })
                .line(&posted.title);
        }
    });
    Ok(Exit::Done)
}
