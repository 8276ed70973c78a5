//! Having judged work changed, or moved onto another base.

use anyhow::{Result, bail};
use ouroboros_core::document::Problem;
use ouroboros_core::event::PauseReason;
use ouroboros_core::revision::RevisionText;
use ouroboros_engine::{Error, RebaseRun, ReviewComments, ReviseRun, RunChoices, Sender, State};
use serde_json::json;

use super::context::CommandContext;
use super::launch::{finish_and_show, launch_run};
use crate::args::{RebaseArgs, ReviseArgs};
use crate::config::read_text;
use crate::console::{BOLD, Console, DIM, Exit, PLAIN, Page};
use crate::listen::{Listener, agrees, typed};
use crate::render;

/// In bytes. The engine's own limit is lower, and says so in characters.
const LARGEST_FILE: u64 = 1_000_000;

pub(super) async fn revise(arguments: ReviseArgs, console: &Console) -> Result<Exit> {
    let ReviseArgs { mut id, text, file, from_pr, yes, dry_run, no_auto_evolve, work } = arguments;
    let context = CommandContext::for_job(&id, &work.agents)?;
    let (engine, sender) = (&context.engine, Sender::terminal());
    context.config.servers()?;

    let own = file.map(|file| read_text(&file, LARGEST_FILE)).transpose()?.or(text);
    let said = if from_pr {
        let review = engine.review_comments(&id, &sender).await?;
        show_and_confirm(&review, yes || dry_run, console).await?;
        id = review.session_id.to_string();
        review.into_revision(own)
    } else {
        RevisionText { text: own.unwrap_or_default(), comments: vec![] }
    };
    let choices = RunChoices { auto_evolve: no_auto_evolve.then_some(false), ..work.choices() };
    let request = ReviseRun { id, said, project_dir: work.project_dir.clone(), choices };

    if dry_run {
        let (seed, preview) = engine.preview_revision(&request, &sender).await?;
        let mut value = json!(preview);
        value["revision"] = json!(request.said.text);
        console.show(&value, |page| {
            page.styled(BOLD, "To change").indented(2, PLAIN, &request.said.text).line("");
            render::preview(page, &seed, &preview, &context.config.agents());
        });
        return Ok(Exit::Done);
    }

    let job = engine.revise(request, &sender).await?;
    let mut ended = launch_run(&context, &job, &work, console).await;
    while let Some(question) = question_in(&ended).filter(|_| Listener::stdin().is_terminal()) {
        Page::default().line(question).tell();
        let said = RevisionText { text: typed(String::new(), vec![]).await?, comments: vec![] };
        let answer = ReviseRun { id: job.id.to_string(), said, ..ReviseRun::default() };
        ended = finish_and_show(engine, &engine.revise(answer, &sender).await?, console).await;
    }
    ended
}

/// What a revision that has paused wants to know.
fn question_in(ended: &Result<Exit>) -> Option<String> {
    match ended.as_ref().err()?.downcast_ref() {
        Some(Error::Paused(PauseReason::RevisionUnclear, problem)) => Some(problem.cause.clone()),
        _ => None,
    }
}

async fn show_and_confirm(
    review: &ReviewComments,
    is_agreed: bool,
    console: &Console,
) -> Result<()> {
    let mut page = Page::default();
    page.styled(BOLD, format!("Open comments on {}", review.url));
    for comment in &review.comments {
        page.indented(2, DIM, comment.heading()).indented(4, PLAIN, &comment.body);
    }
    page.indented(0, DIM, review.notes.join("\n")).tell();

    let question = "Have the work changed as these say?";
    if is_agreed || (Listener::stdin().is_terminal() && agrees(question.into()).await?) {
        return Ok(());
    }
    console.attach(json!(review));
    bail!(Error::paused(Problem::new(
        "nothing was revised",
        "Add `--yes` to take these comments."
    )));
}

pub(super) async fn rebase(arguments: RebaseArgs, console: &Console) -> Result<Exit> {
    let RebaseArgs { id, onto, work, .. } = arguments;
    let context = CommandContext::for_job(&id, &work.agents)?;
    context.config.servers()?;
    let request =
        RebaseRun { id, onto, project_dir: work.project_dir.clone(), choices: work.choices() };
    let job = context.engine.rebase(request, &Sender::terminal()).await?;
    if context.engine.reader().state(&job.id)? == State::Completed {
        return finish_and_show(&context.engine, &job, console).await;
    }
    launch_run(&context, &job, &work, console).await
}
