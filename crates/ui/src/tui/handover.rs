//! The keys that take judged work the rest of the way: what each asks, and what it then does.

use ouroboros_core::id::SessionId;
use ouroboros_core::revision::RevisionText;
use ouroboros_engine::{
    ApplyRun, Destination, Engine, Error, PendingJob, RebaseRun, Report, Result, ReviseRun,
    SendPullRequest, Sender, State, Wording,
};

use super::action::{RunAction, RunOutcome, UserAction};
use super::dialog::Dialog;

pub(super) fn ask_to_revise(engine: &Engine, report: &Report) -> Result<Dialog> {
    let question = if engine.awaits_answer(&report.session_id)? {
        // The last line of a pause says how to go on at the command line.
        let stopped = report.stopped.as_deref().unwrap_or_default();
        stopped.rsplit_once('\n').map_or(stopped, |(question, _)| question)
    } else {
        require_verdict(report)?;
        "What should change in this work?"
    };
    Ok(Dialog::input(question.into(), "", UserAction::Run(RunAction::Revise)))
}

pub(super) fn ask_to_rebase(report: &Report) -> Result<Dialog> {
    require_verdict(report)?;
    let question = "Move this work onto your files as they are, and judge it again?";
    Ok(Dialog::confirm(question.into(), UserAction::Run(RunAction::Rebase)))
}

pub(super) fn ask_to_commit(report: &Report) -> Result<Dialog> {
    require_verdict(report)?;
    let question = format!(
        "Apply and commit this work in {}. Its message, or nothing to have one made:",
        report.folder.display()
    );
    Ok(Dialog::input(question, "", UserAction::Run(RunAction::Commit)))
}

pub(super) fn ask_for_branch(report: &Report) -> Result<Dialog> {
    require_verdict(report)?;
    let question = "Commit this work on a new branch, and leave your files alone. Its name:";
    Ok(Dialog::input(question.into(), "", UserAction::Run(RunAction::CommitOnBranch)))
}

fn require_verdict(report: &Report) -> Result<()> {
    let has_verdict = report.verdict.is_some() && report.state != State::Running;
    has_verdict.then_some(()).ok_or_else(|| Error::input("it has no verdict yet", ""))
}

pub(super) async fn apply(
    engine: &Engine,
    id: &SessionId,
    destination: Destination,
    message: &str,
) -> Result<RunOutcome> {
    // The screen cannot wait for a model.
    let wording =
        if message.trim().is_empty() { Wording::ByRule } else { Wording::Given(message.into()) };
    let request = ApplyRun { id: id.to_string(), destination, wording, ..ApplyRun::default() };
    let report = engine.apply(&request, &Sender::terminal()).await?;
    Ok(RunOutcome::Say(
        format!("{}. {}", report.headline(), report.notes.join(" ")).trim_end().into(),
    ))
}

pub(super) async fn revise(
    engine: &Engine,
    id: &SessionId,
    said: RevisionText,
) -> Result<RunOutcome> {
    let request = ReviseRun { id: id.to_string(), said, ..ReviseRun::default() };
    follow(engine, engine.revise(request, &Sender::terminal()).await?).await
}

pub(super) async fn rebase(engine: &Engine, id: &SessionId) -> Result<RunOutcome> {
    let request = RebaseRun { id: id.to_string(), ..RebaseRun::default() };
    follow(engine, engine.rebase(request, &Sender::terminal()).await?).await
}

async fn follow(engine: &Engine, job: PendingJob) -> Result<RunOutcome> {
    engine.jobs().detach(&job).await?;
    Ok(RunOutcome::Follow(job.id, job.notes.join(". ")))
}

pub(super) async fn ask_about_review(engine: &Engine, id: &SessionId) -> Result<RunOutcome> {
    let review = engine.review_comments(id, &Sender::terminal()).await?;
    let mut lines = vec!["Have the work changed as these comments say?".to_owned()];
    lines.extend(review.notes.iter().cloned());
    lines.extend(review.comments.iter().map(|one| format!("\n{}:\n{}", one.heading(), one.body)));
    let action = UserAction::Run(RunAction::ReviseFromReview(review));
    Ok(RunOutcome::Ask(Dialog::confirm(lines.join("\n"), action)))
}

pub(super) async fn ask_about_pull_request(engine: &Engine, id: &SessionId) -> Result<RunOutcome> {
    let request = SendPullRequest { id: id.to_string(), ..SendPullRequest::default() };
    let plan = engine.plan_pull_request(&request, &Sender::terminal()).await?;
    let mut lines = vec![format!("{}?", plan.headline())];
    lines.extend(plan.notes.iter().cloned());
    lines.extend(plan.other_commits.iter().map(|commit| format!("With your commit {commit}")));
    lines.extend([
        String::new(),
        plan.message.clone(),
        plan.files.join("\n"),
        String::new(),
        plan.body.clone(),
    ]);
    let action = UserAction::Run(RunAction::SendPullRequest(plan.into()));
    Ok(RunOutcome::Ask(Dialog::confirm(lines.join("\n"), action)))
}
