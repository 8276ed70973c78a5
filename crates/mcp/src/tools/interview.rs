//! The tools of both interviews, and of what they end in.

use ouroboros_core::id::SessionId;
use ouroboros_engine::{
    AfterAnswers, CloseInterview, InterviewAnswers, InterviewReply, InterviewRequest, Result,
    SeedFromParts,
};
use serde_json::json;

use crate::call::{ToolAction, ToolCall, UserAnswer, refuse};
use crate::parameters::{
    GenerateSeedParameters, InterviewParameters, ProductAction, ProductInterviewParameters,
};
use crate::results;

/// The skills of Python Ouroboros send this once the user has confirmed the goal in the chat.
const GOAL_CONFIRMED: &str = "restate_goal_approved";

/// What an interview asks about.
#[derive(Clone, Copy, PartialEq, Eq)]
enum InterviewTopic {
    Engineering,
    Product,
}

pub(super) async fn engineering(
    call: &mut ToolCall,
    given: &InterviewParameters,
) -> Result<ToolAction> {
    take_turn(call, given, InterviewTopic::Engineering).await
}

pub(super) async fn product(
    call: &mut ToolCall,
    given: &ProductInterviewParameters,
) -> Result<ToolAction> {
    if given.action == Some(ProductAction::Generate) {
        let unused = [("answer", given.answer.is_some()), ("answers", !given.answers.is_empty())];
        call.note_unused(&unused, "send it in a call of its own, before `generate`");
        let closing = GenerateSeedParameters {
            session_id: given.session_id.clone(),
            goal: given.goal.clone(),
            force: given.force,
            session_context: None,
            client_gates: Vec::new(),
        };
        return generate_seed(call, &closing);
    }

    let is_unknown = given.action == Some(ProductAction::Unknown);
    call.note_unused(&[("action", is_unknown)], "the only action is `generate`");
    let unused = [("force", given.force), ("goal", given.goal.is_some())];
    call.note_unused(&unused, "it goes with the action `generate`");
    let turn = InterviewParameters {
        initial_context: given.initial_context.clone(),
        session_id: given.session_id.clone(),
        answers: given.answers.clone(),
        answer: given.answer.clone(),
        last_question: given.last_question.clone(),
        revise: given.revise,
        cwd: given.cwd.clone(),
        interview_id: given.interview_id.clone(),
    };
    take_turn(call, &turn, InterviewTopic::Product).await
}

async fn take_turn(
    call: &mut ToolCall,
    given: &InterviewParameters,
    topic: InterviewTopic,
) -> Result<ToolAction> {
    let id = find_or_start(call, given, topic).await?;

    let typed = given.answers.iter().chain(&given.answer);
    let replies: Vec<_> = typed.map(|typed| InterviewReply::parse(typed)).collect();
    let last_question = given.last_question.clone();
    let mut answers = InterviewAnswers { last_question, ..InterviewAnswers::default() };
    if let Some(number) = given.revise {
        call.note_unused(&[("revise", replies.is_empty())], "give the new `answer` with it");
        answers.revisions = replies.into_iter().map(|reply| (number, reply)).collect();
    } else {
        answers.replies = replies;
    }

    Ok(match call.engine.answer_interview(&id, answers, &call.sender)? {
        AfterAnswers::MoreQuestions(standing) => results::interview_round(&standing).into(),
        AfterAnswers::Repeated(standing) => {
            let why = "it repeats the last answer, which is recorded. If it answers the next \
                       question too, send it with that question as `last_question`";
            call.note_unused(&[("answer", true)], why);
            results::interview_round(&standing).into()
        }
        AfterAnswers::NextRound(job) => ToolAction::StartJob(job),
    })
}

async fn find_or_start(
    call: &mut ToolCall,
    given: &InterviewParameters,
    topic: InterviewTopic,
) -> Result<SessionId> {
    if let Some(typed) = &given.session_id {
        let id = call.engine.find_interview(typed, &call.sender)?;
        note_changed_start(call, given, &id)?;
        return Ok(id);
    }
    let Some(request) = &given.initial_context else {
        let cause = "there is neither `initial_context` nor `session_id`";
        return refuse(cause, "Ask the user what they want built.");
    };

    let folder = &call.real_path(given.cwd.as_deref())?;
    let product = topic == InterviewTopic::Product;
    let request = InterviewRequest { request, folder, product, issue: None };
    let Some(chosen) = &given.interview_id else {
        return call.engine.join_or_start_interview(request).await;
    };
    let id = call.engine.find_or_start_interview(chosen, request, &call.sender).await?;
    note_changed_start(call, given, &id)?;
    Ok(id)
}

/// Names what would start an interview, where it differs from what the interview `id` began with.
fn note_changed_start(
    call: &mut ToolCall,
    given: &InterviewParameters,
    id: &SessionId,
) -> Result<()> {
    let began = call.engine.reader().transcript(id)?.request;
    let has_other_text =
        given.initial_context.as_ref().is_some_and(|text| text.trim() != began.text);
    let has_other_folder = given.cwd.as_ref().is_some_and(|typed| {
        !call.sender.real_path(typed).is_ok_and(|folder| folder == began.folder)
    });
    let has_other_id = given.interview_id.as_ref().is_some_and(|chosen| !id.starts_with(chosen));

    let unused = [
        ("initial_context", has_other_text),
        ("cwd", has_other_folder),
        ("interview_id", has_other_id),
    ];
    call.note_unused(&unused, &format!("{id} has begun already"));
    Ok(())
}

pub(super) fn generate_seed(
    call: &mut ToolCall,
    given: &GenerateSeedParameters,
) -> Result<ToolAction> {
    let Some(typed) = &given.session_id else { return seed_from_context(call, given) };
    let unused = [("session_context", given.session_context.is_some())];
    call.note_unused(&unused, "the Seed is written from the interview");

    let id = call.engine.find_interview(typed, &call.sender)?;
    let transcript = call.engine.reader().transcript(&id)?;
    let restated =
        transcript.rounds.last().map(|round| &round.goal).filter(|goal| !goal.is_empty());
    let is_confirmed = transcript.goal.is_some()
        || given.client_gates.iter().any(|gate| gate.contains(GOAL_CONFIRMED));

    let goal = match (&given.goal, &call.user) {
        (Some(goal), _) => Some(goal.clone()),
        (None, UserAnswer::Given(goal)) => goal.as_str().map(String::from),
        (None, UserAnswer::NotAskedYet) if restated.is_some() && !is_confirmed => {
            return Ok(ToolAction::AskUser {
                message: "Is this the goal? Edit it if it is not.".into(),
                field: json!({"type": "string", "title": "Goal", "default": restated}),
            });
        }
        (None, UserAnswer::Declined) => {
            let hint = "Ask them in the chat, and pass it as `goal`.";
            return refuse("the user has not confirmed the goal", hint);
        }
        (None, UserAnswer::NotAskedYet | UserAnswer::Unreachable) => None,
    };
    let request = CloseInterview { goal, force: given.force };
    call.engine.close_interview(&id, &request, &call.sender).map(ToolAction::StartJob)
}

fn seed_from_context(call: &mut ToolCall, given: &GenerateSeedParameters) -> Result<ToolAction> {
    let Some(parts) = &given.session_context else {
        let cause = "there is neither `session_id` nor `session_context`";
        return refuse(cause, "Hold an interview first.");
    };
    let unused = [("goal", given.goal.is_some()), ("force", given.force)];
    call.note_unused(&unused, "without an interview, `session_context` is the whole Seed");

    Ok(match call.engine.seeds().store_parts(parts)? {
        SeedFromParts::Written(written) => results::written_seed(&written).into(),
        SeedFromParts::Incomplete(questions) => results::open_questions(&questions).into(),
    })
}
