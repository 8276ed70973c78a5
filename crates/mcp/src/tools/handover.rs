//! The tools that take judged work the rest of the way.
//!
//! A call cannot wait for a model, so a commit's message is the caller's, or is made by rule. A
//! rebase and a pull request are arguments, because every conversation pays for each listed tool.

use ouroboros_core::revision::RevisionText;
use ouroboros_core::text;
use ouroboros_engine::{
    ApplyRun, Destination, RebaseRun, Result, ReviseRun, SendPullRequest, Wording,
};
use serde_json::json;

use crate::call::{ToolAction, ToolCall, refuse};
use crate::parameters::{ApplyParameters, ReviseParameters};
use crate::reply::ToolReply;

pub(super) async fn revise(call: &ToolCall, given: &ReviseParameters) -> Result<ToolAction> {
    if given.rebase || given.onto.is_some() {
        return rebase(call, given).await;
    }
    let (mut id, own) = (given.session_id.clone(), given.text.clone());
    let said = if given.from_pr {
        let review = call.engine.review_comments(&id, &call.sender).await?;
        if !given.confirmed {
            let each = review.comments.iter().map(|one| format!("{}: {}", one.heading(), one.body));
            let lines: Vec<_> = each.chain(review.notes.iter().cloned()).collect();
            let reply =
                ToolReply::new("", json!({"session_id": review.session_id, "url": review.url}));
            let next = "Show these comments to the user, and do not act on them yourself. \
                        If the user agrees, call again with confirmed.";
            return Ok(reply
                .with_paragraph("comments", lines.join("\n"))
                .with_next_step(next)
                .into());
        }
        id = review.session_id.to_string();
        review.into_revision(own)
    } else {
        RevisionText { text: own.unwrap_or_default(), comments: vec![] }
    };
    let request = ReviseRun { id, said, ..ReviseRun::default() };
    call.engine.revise(request, &call.sender).await.map(ToolAction::StartJob)
}

async fn rebase(call: &ToolCall, given: &ReviseParameters) -> Result<ToolAction> {
    if given.text.is_some() || given.from_pr {
        let hint = "Do one, and then the other with the new run's id.";
        return refuse("one call cannot both revise and rebase", hint);
    }
    let request =
        RebaseRun { id: given.session_id.clone(), onto: given.onto.clone(), ..<_>::default() };
    call.engine.rebase(request, &call.sender).await.map(ToolAction::StartJob)
}

pub(super) async fn apply(call: &mut ToolCall, given: &ApplyParameters) -> Result<ToolAction> {
    if given.pr {
        return pull_request(call, given).await;
    }
    call.note_unused(&[("base", given.base.is_some()), ("draft", given.draft)], "`pr` is not set");

    let id = call.engine.reader().find_run(&given.session_id, &call.sender)?;
    let destination = Destination::chosen_by(given.branch.clone(), given.commit);
    if destination == Destination::Files {
        call.note_unused(&[("message", given.message.is_some())], "nothing is committed");
    }
    let report = if !given.undo {
        let (keep_checks, wording) = (given.keep_checks, wording(given.message.as_ref()));
        let request =
            ApplyRun { id: id.to_string(), destination, force: false, keep_checks, wording };
        call.engine.apply(&request, &call.sender).await?
    } else if destination == Destination::Files && !given.keep_checks {
        call.engine.undo_apply(&id).await?
    } else {
        return refuse_undo_with_others();
    };

    let mut headline = report.headline();
    if !report.files.is_empty() {
        headline = format!("{headline}: {}", text::some_of(&report.files));
    }
    let mut lines = vec![headline];
    lines.extend(report.notes);

    let fields = json!({
        "session_id": id,
        "undone": report.undone,
        "commit": report.commit,
        "branch": report.branch,
        "is_checked_tree": report.is_checked_tree,
    });
    let reply = ToolReply::new("", fields).with_paragraph("summary", lines.join("\n"));
    Ok(reply.with_detail("files", report.files).into())
}

async fn pull_request(call: &mut ToolCall, given: &ApplyParameters) -> Result<ToolAction> {
    if given.undo {
        return refuse_undo_with_others();
    }
    call.note_unused(&[("commit", given.commit)], "a pull request has a commit of its own");
    let request = SendPullRequest {
        id: given.session_id.clone(),
        branch: given.branch.clone(),
        base: given.base.clone(),
        draft: given.draft,
        keep_checks: given.keep_checks,
        wording: wording(given.message.as_ref()),
        ..SendPullRequest::default()
    };
    let plan = call.engine.plan_pull_request(&request, &call.sender).await?;
    if given.confirmed {
        let sent = call.engine.send_pull_request(plan).await?;
        let summary = [&[sent.headline()], &sent.notes[..]].concat().join("\n");
        return Ok(ToolReply::new("", json!(sent)).with_paragraph("summary", summary).into());
    }

    let mut lines = vec![plan.headline(), format!("Files: {}", plan.files.join(", "))];
    lines
        .extend(plan.other_commits.iter().map(|commit| format!("With the user's commit {commit}")));
    lines.extend(plan.notes);
    let next = "Nothing was sent. Show this to the user. If they agree, call again with confirmed.";
    let reply = ToolReply::new("", json!({"session_id": plan.session_id, "draft": plan.draft}))
        .with_paragraph("summary", lines.join("\n"))
        .with_paragraph("message", plan.message)
        .with_paragraph("body", plan.body);
    Ok(reply.with_next_step(next).into())
}

fn refuse_undo_with_others() -> Result<ToolAction> {
    refuse("`undo` goes with no other argument", "Leave out one or the other.")
}

fn wording(message: Option<&String>) -> Wording {
    message.cloned().map_or(Wording::ByRule, Wording::Given)
}
