//! Takes one call of a tool to its answer: asking the user, starting its job, and waiting.

use std::time::{Duration, Instant};

use ouroboros_core::id::SessionId;
use ouroboros_core::log::OrLog;
use ouroboros_engine::{Engine, PendingJob, Result, Role};
use rmcp::RoleServer;
use rmcp::model::{CallToolRequestParams, ElicitRequest, ProtocolVersion, ServerRequest};
use rmcp::service::RequestContext;
use serde_json::{Value, json};

use crate::call::{ToolAction, UserAnswer, WaitUntil, refuse};
use crate::catalogue::Tool;
use crate::reply::ToolReply;
use crate::server::{McpServer, ToolListing};
use crate::{results, tools};

pub(crate) type ClientContext = RequestContext<RoleServer>;

/// A wait looks often at first, since most jobs are short, and then less and less often.
const SHORTEST_POLL: Duration = Duration::from_millis(25);
const LONGEST_POLL: Duration = Duration::from_millis(250);

/// The key of our one question, in the protocol's map of input requests and responses.
pub(crate) const QUESTION_KEY: &str = "user";

/// What a call comes to, before it is put in the protocol's types.
pub(crate) enum ToolAnswer {
    Reply(ToolReply),
    /// The job as a task of the protocol, for the client to poll.
    Task(Value),
    /// A question for the user. The client makes the call again with the answer.
    Question(Value),
}

impl McpServer {
    pub(crate) async fn answer(
        &self,
        tool: &Tool,
        request: CallToolRequestParams,
        context: &ClientContext,
    ) -> Result<ToolAnswer> {
        if self.listing == ToolListing::None {
            let cause = "an agent that Ouroboros started may not call it";
            return refuse(cause, "Do the work directly.");
        }
        let (tool_request, notes) = tool.read_arguments(request.arguments.unwrap_or_default())?;
        let mut call = self.begin_call()?;
        call.notes = notes;

        let capabilities = context.client_capabilities().unwrap_or_default();
        if capabilities.elicitation.is_some() {
            let response = request.input_responses.and_then(|mut all| all.remove(QUESTION_KEY));
            call.user = response.map_or(UserAnswer::NotAskedYet, user_answer);
        }

        let may_begin = tools::may_begin_session(&tool_request);
        let turn = if may_begin { Some(self.beginning.lock().await) } else { None };
        let mut action = tools::call(&tool_request, &mut call).await?;
        if let ToolAction::AskUser { message, field } = &action {
            let question = elicitation(message, field);
            if !can_ask_client(context) {
                return Ok(ToolAnswer::Question(question));
            }
            call.user = ask_user(question, context).await;
            action = tools::call(&tool_request, &mut call).await?;
        }
        if let ToolAction::StartJob(job) = &action {
            call.engine.jobs().detach(job).await?;
        }
        drop(turn);

        let engine = &call.engine;
        let reply = match action {
            ToolAction::Reply(reply) => reply,
            ToolAction::AskUser { .. } => {
                return refuse("the user could not be asked", "Ask them in the chat.");
            }
            ToolAction::Follow { id, until, timeout } => {
                follow(engine, &id, until, timeout.unwrap_or(self.patience), context).await?
            }
            ToolAction::StartJob(PendingJob { id, notes, .. }) => {
                call.notes.extend(notes);
                if tool.waits_for_its_job {
                    let reply =
                        follow(engine, &id, WaitUntil::JobEnds, self.patience, context).await?;

                    // A task's client only polls, so its model would see no handoff and no note.
                    let has_news_for_model = engine.is_chat(Role::Worker)
                        || engine.is_chat(Role::Judge)
                        || !call.notes.is_empty();
                    if capabilities.supports_tasks()
                        && !has_news_for_model
                        && engine.reader().is_running(&id)
                    {
                        return Ok(ToolAnswer::Task(results::job_as_task(engine, &id)?));
                    }
                    reply
                } else {
                    results::job_started(engine, &id)?
                }
            }
        };
        Ok(ToolAnswer::Reply(reply.with_paragraph("notes", call.notes.join("\n"))))
    }
}

/// Waits for the job's end, a handoff or `until`. A client that gives up ends only the waiting.
async fn follow(
    engine: &Engine,
    id: &SessionId,
    until: WaitUntil,
    timeout: Duration,
    context: &ClientContext,
) -> Result<ToolReply> {
    let began = Instant::now();
    let mut last_mark = None;
    let mut progress = ProgressNotifier::default();

    while engine.reader().is_running(id) {
        let mut has_changed = !engine.reader().handoffs(id).is_empty();
        if let WaitUntil::CursorPasses(cursor) = until {
            // The mark is far cheaper to read than the cursor, which cannot move without it.
            let mark = engine.reader().last_event_number()?;
            if last_mark.replace(mark) != Some(mark) {
                has_changed |= engine.reader().milestone_count(id)? > cursor;
            }
        }
        if has_changed || began.elapsed() >= timeout || context.ct.is_cancelled() {
            return Ok(
                results::job_status(engine, id)?.with_fields(json!({"changed": has_changed}))
            );
        }

        progress.notify(engine, id, context).await;
        tokio::time::sleep((began.elapsed() / 20).clamp(SHORTEST_POLL, LONGEST_POLL)).await;
    }

    // Reading a result marks it as delivered, and a client that has given up would not get it.
    if context.ct.is_cancelled() {
        return results::job_status(engine, id);
    }
    Ok(results::job_result(engine, id)?.with_fields(json!({"changed": true})))
}

/// Sends each new line of a job's activity to a client that has asked for progress.
#[derive(Default)]
struct ProgressNotifier {
    last_line: Option<String>,
    count: usize,
}

impl ProgressNotifier {
    async fn notify(&mut self, engine: &Engine, id: &SessionId, context: &ClientContext) {
        let Some(token) = context.meta.get_progress_token() else { return };
        let line = engine.reader().last_activity(id);
        if line.is_none() || line == self.last_line {
            return;
        }

        self.count += 1;
        let progress = json!({"progressToken": token, "progress": self.count, "message": line});
        self.last_line = line;
        if let Some(progress) = serde_json::from_value(progress).or_log("progress is malformed") {
            context.peer.notify_progress(progress).await.or_log("progress could not be sent");
        }
    }
}

/// From protocol 2026-07-28 on, a server cannot send requests to its client.
fn can_ask_client(context: &ClientContext) -> bool {
    let first_without = ProtocolVersion::V_2026_07_28;
    context.protocol_version().is_none_or(|version| version.as_str() < first_without.as_str())
}

fn elicitation(message: &str, field: &Value) -> Value {
    let schema = json!({"type": "object", "properties": {"answer": field}, "required": ["answer"]});
    json!({
        "method": "elicitation/create",
        "params": {"mode": "form", "message": message, "requestedSchema": schema},
    })
}

async fn ask_user(question: Value, context: &ClientContext) -> UserAnswer {
    let request = serde_json::from_value::<ElicitRequest>(question);
    let Some(request) = request.or_log("a question for the user is malformed") else {
        return UserAnswer::Unreachable;
    };
    let asking = context.peer.send_request(ServerRequest::ElicitRequest(request));
    let response = context.ct.run_until_cancelled(asking).await;
    match response.and_then(|response| response.or_log("the user could not be asked")) {
        Some(response) => user_answer(json!(response)),
        None => UserAnswer::Unreachable,
    }
}

fn user_answer(mut response: Value) -> UserAnswer {
    match response["action"].as_str() {
        Some("accept") => UserAnswer::Given(response["content"]["answer"].take()),
        Some("decline") => UserAnswer::Declined,
        // A host that runs with nobody at it answers `cancel`.
        _ => UserAnswer::Unreachable,
    }
}
