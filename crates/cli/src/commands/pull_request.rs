//! A run's work as a pull request.

use anyhow::{Result, bail};
use ouroboros_core::document::Problem;
use ouroboros_engine::{Error, PullRequestPlan, SendPullRequest, Sender};
use serde_json::json;

use super::context::CommandContext;
use crate::args::{AgentArgs, PullRequestArgs, wording};
use crate::console::{BOLD, Console, DIM, Exit, PLAIN, Page, UNSURE};
use crate::listen::{Listener, agrees};

pub(super) async fn pull_request(arguments: PullRequestArgs, console: &Console) -> Result<Exit> {
    let PullRequestArgs {
        id,
        branch,
        base,
        remote,
        repo,
        message,
        keep_checks,
        draft,
        force,
        dry_run,
        yes,
    } = arguments;
    let engine = CommandContext::for_job(&id, &AgentArgs::default())?.engine;
    let (repository, wording) = (repo, wording(message));
    let request = SendPullRequest {
        id,
        repository,
        remote,
        branch,
        base,
        draft,
        keep_checks,
        force,
        wording,
        dry_run,
    };
    let plan = engine.plan_pull_request(&request, &Sender::terminal()).await?;

    let mut preview = json!(plan);
    preview["dry_run"] = true.into();
    if dry_run {
        console.show(&preview, |page| {
            write_plan(page, &plan).line("").line("This was a dry run: nothing was sent.");
        });
        return Ok(Exit::Done);
    }

    write_plan(&mut Page::default(), &plan).line("").tell();
    if !(yes || (Listener::stdin().is_terminal() && agrees("Send this?".into()).await?)) {
        console.attach(preview);
        bail!(Error::paused(Problem::new("nothing was sent", "Add `--yes` to send this.")));
    }

    let sent = engine.send_pull_request(plan).await?;
    console.show(&sent, |page| {
        page.line(sent.headline()).indented(0, PLAIN, sent.notes.join("\n"));
        let id = &sent.session_id;
        page.styled(DIM, format!("`ouroboros revise {id} --from-pr` takes up its review."));
    });
    Ok(Exit::Done)
}

/// The body comes first, so that what is to be decided stands next to the question.
fn write_plan<'p>(page: &'p mut Page, plan: &PullRequestPlan) -> &'p mut Page {
    page.styled(BOLD, "Description").indented(2, DIM, &plan.body);
    page.heading("Commit").indented(2, PLAIN, &plan.message).line("");
    page.indented(2, DIM, plan.files.join("\n"));
    if !plan.other_commits.is_empty() {
        page.heading("These commits of yours go with it");
        page.indented(2, UNSURE, plan.other_commits.join("\n"));
    }
    page.heading(plan.headline()).indented(2, PLAIN, plan.notes.join("\n"))
}
