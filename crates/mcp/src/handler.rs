//! The protocol: lists, calls, and the waiting that a call may do.

use std::time::{Duration, Instant};

use ouroboros_core::limits::Limits;
use ouroboros_engine::{Engine, Error, JobKind, Role, State};
use ouroboros_hosts::{SKILLS, Skill};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CancelTaskParams, ElicitRequest,
    GetPromptRequestParams, GetPromptResponse, GetPromptResult, GetTaskParams, GetTaskResult,
    Implementation, InputRequiredResult, ListPromptsResult, ListResourceTemplatesResult,
    ListResourcesResult, ListToolsResult, PaginatedRequestParams, ProtocolVersion,
    ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, ServerCapabilities,
    ServerConfig, ServerRequest, UpdateTaskParams,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::arguments::Arguments;
use crate::call::{Call, Reply, Step, User, Wake, refuse};
use crate::{Listing, Server, Tool, resources, tools};

type Context = RequestContext<RoleServer>;
type Result<T, E = ErrorData> = std::result::Result<T, E>;

const POLL: Duration = Duration::from_millis(25);
const INSTRUCTIONS: &str = "Ouroboros takes a request to verified code. When the user types `ooo <word> …`, call the tool whose \
    description names it, with their words unchanged. Do what each result's `next` says. Questions in a result are for the user. \
    Report a verdict in its own word: unverified is not approved.";
const PROMPTS: [&str; 8] =
    ["interview", "seed", "run", "auto", "evaluate", "ralph", "status", "unstuck"];

/// What a call comes to, before it is put in the protocol's words.
enum Outcome {
    Reply(Reply),
    Task(Value),
    Question(Value),
}

/// The SDK's type for this JSON, which is shorter to write and easier to hold against the specification.
fn typed<T: DeserializeOwned>(json: Value) -> Result<T> {
    serde_json::from_value(json).map_err(|error| ErrorData::internal_error(error.to_string(), None))
}

impl Server {
    fn call(&self, arguments: Arguments) -> Result<Call<'_>, Error> {
        let (engine, options) = (self.open)(&self.overrides)?;
        Ok(Call { server: self, engine, options, arguments, user: User::Unreachable })
    }

    async fn answer(
        &self,
        tool: &Tool,
        request: CallToolRequestParams,
        context: &Context,
    ) -> Result<Outcome, Error> {
        if self.listing == Listing::None {
            return refuse(
                "an agent that Ouroboros started may not call it",
                "Do the work directly.",
            );
        }
        let mut call = self.call(Arguments::read(tool, request.arguments.unwrap_or_default())?)?;
        let capabilities = context.client_capabilities().unwrap_or_default();
        if capabilities.elicitation.is_some() {
            call.user = request
                .input_responses
                .and_then(|mut all| all.remove("user"))
                .map_or(User::Unasked, heard);
        }
        let turn =
            if tools::may_begin(tool.name) { Some(self.beginning.lock().await) } else { None };
        let mut step = tools::call(tool.name, &call).await?;
        if let Step::Ask { message, field } = step {
            let schema =
                json!({"type": "object", "properties": {"answer": field}, "required": ["answer"]});
            let question = json!({"method": "elicitation/create", "params": {"mode": "form", "message": message, "requestedSchema": schema}});
            // From this version on a server cannot ask: the client makes the call again, with the answer.
            if context
                .protocol_version()
                .is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
            {
                return Ok(Outcome::Question(question));
            }
            call.user = ask(question, context).await;
            step = tools::call(tool.name, &call).await?;
        }
        let engine = &call.engine;
        if let Step::Job { id, limits, .. } = &step {
            start(engine, id, *limits).await?;
        }
        drop(turn);
        let reply = match step {
            Step::Done(reply) => reply,
            Step::Ask { .. } => {
                return refuse("the user could not be asked", "Ask them in the chat.");
            }
            Step::Cancel { id, reason } => {
                engine.cancel(&id, &reason).await?;
                tools::status(engine, &id)?
            }
            Step::Follow { id, wake, seconds } => {
                follow(
                    engine,
                    &id,
                    wake,
                    seconds.map_or(self.patience, Duration::from_secs),
                    context,
                )
                .await?
            }
            Step::Job { id, wait, .. } => {
                let reply = if wait {
                    follow(engine, &id, Wake::Never, self.patience, context).await?
                } else {
                    started(engine, &id)?
                };
                // A task's client only polls, so its model would never see a handoff.
                let needs_model = engine.is_chat(Role::Worker) || engine.is_chat(Role::Judge);
                if wait && capabilities.supports_tasks() && !needs_model && engine.is_running(&id) {
                    return Ok(Outcome::Task(task(engine, &id)?));
                }
                reply
            }
        };
        Ok(Outcome::Reply(reply.say("notes", call.arguments.notes.join("\n"))))
    }

    fn job(&self, id: &str) -> Result<(Call<'_>, String)> {
        let found =
            self.call(Arguments::default()).and_then(|call| call.job(id).map(|id| (call, id)));
        found.map_err(|error| ErrorData::invalid_params(error.to_string(), None))
    }
}

async fn start(engine: &Engine, id: &str, limits: Limits) -> Result<(), Error> {
    // An `auto` that stopped at its Seed has more to do when it is resumed.
    if engine.state(id)? != State::Completed || JobKind::of(id) == JobKind::Auto {
        engine.detach(id, limits).await?;
    }
    Ok(())
}

fn started(engine: &Engine, id: &str) -> Result<Reply, Error> {
    let [runtime, backend] = [Role::Worker, Role::Judge].map(|part| engine.player(part));
    let fields = json!({"runtime_backend": runtime, "llm_backend": backend, "dashboard_url": null, "verification_status": "executed_unverified"});
    Ok(tools::status(engine, id)?
        .with(fields)
        .or(json!({"next_step": "Call ouroboros_job_result.", "job_observer": null})))
}

/// Waits for the job's end, a handoff or `wake`. A client that gives up ends only the waiting.
async fn follow(
    engine: &Engine,
    id: &str,
    wake: Wake,
    patience: Duration,
    context: &Context,
) -> Result<Reply, Error> {
    let (began, mut mark, mut changed) = (Instant::now(), None, false);
    let (mut told, mut count) = (None, 0);
    while engine.is_running(id) {
        let now = Some(engine.journal_mark()?);
        if let Wake::After(cursor) = wake
            && std::mem::replace(&mut mark, now) != now
        {
            changed = engine.cursor(id)? > cursor;
        }
        changed |= !engine.handoffs(id).is_empty();
        if changed || began.elapsed() >= patience || context.ct.is_cancelled() {
            return Ok(tools::status(engine, id)?.with(json!({"changed": changed})));
        }
        if let Some(token) = context.meta.get_progress_token()
            && let Some(line) = engine.activity(id).pop().filter(|line| told.as_ref() != Some(line))
        {
            count += 1;
            if let Ok(progress) =
                typed(json!({"progressToken": token, "progress": count, "message": line}))
            {
                let _ = context.peer.notify_progress(progress).await;
            }
            told = Some(line);
        }
        tokio::time::sleep(POLL.max(began.elapsed() / 20).min(POLL * 10)).await;
    }
    if context.ct.is_cancelled() {
        tools::status(engine, id)
    } else {
        Ok(tools::result(engine, id)?.with(json!({"changed": true})))
    }
}

async fn ask(question: Value, context: &Context) -> User {
    let Ok(request) = typed::<ElicitRequest>(question) else { return User::Unreachable };
    match context
        .ct
        .run_until_cancelled(context.peer.send_request(ServerRequest::ElicitRequest(request)))
        .await
    {
        Some(Ok(response)) => heard(json!(response)),
        _ => User::Unreachable,
    }
}

fn heard(mut response: Value) -> User {
    match response["action"].as_str() {
        Some("accept") => User::Said(response["content"]["answer"].take()),
        Some("decline") => User::Declined,
        // As a host with nobody at it does.
        _ => User::Unreachable,
    }
}

fn task(engine: &Engine, id: &str) -> Result<Value, Error> {
    let mut task = json!({
        "taskId": id, "status": "working", "statusMessage": engine.activity(id).pop(), "ttlMs": null, "pollIntervalMs": 1_000,
        "createdAt": engine.events(id)?.started_at(), "lastUpdatedAt": jiff::Timestamp::now(),
    });
    match engine.state(id)? {
        State::Running => {}
        State::Cancelled => task["status"] = "cancelled".into(),
        _ => {
            (task["status"], task["result"]) =
                ("completed".into(), tools::result(engine, id)?.into_json());
        }
    }
    Ok(task)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_prompts()
            .enable_resources()
            .enable_tasks();
        let identity = Implementation::new("ouroboros-mcp", env!("CARGO_PKG_VERSION"));
        let info = ServerConfig::new(capabilities.build()).with_server_info(identity);
        if self.listing == Listing::None { info } else { info.with_instructions(INSTRUCTIONS) }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult> {
        typed(json!({"tools": Tool::listed(self.listing).map(Tool::definition).collect::<Value>()}))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse> {
        let unknown =
            || ErrorData::invalid_params(format!("there is no tool `{}`", request.name), None);
        let tool = Tool::named(&request.name).ok_or_else(unknown)?;
        Ok(
            match self
                .answer(tool, request, &context)
                .await
                .unwrap_or_else(|error| Outcome::Reply(Reply::error(&error)))
            {
                Outcome::Reply(reply) => CallToolResponse::Complete(typed(reply.into_json())?),
                Outcome::Question(question) => {
                    InputRequiredResult::from_input_requests(typed(json!({"user": question}))?)
                        .into()
                }
                Outcome::Task(mut task) => {
                    task["resultType"] = "task".into();
                    CallToolResponse::Task(typed(task)?)
                }
            },
        )
    }

    async fn get_task(&self, request: GetTaskParams, _: Context) -> Result<GetTaskResult> {
        let (call, id) = self.job(&request.task_id)?;
        typed(
            task(&call.engine, &id)
                .map_err(|error| ErrorData::internal_error(error.to_string(), None))?,
        )
    }

    /// No task ever waits for input, so there is none to take.
    async fn update_task(&self, request: UpdateTaskParams, _: Context) -> Result<()> {
        self.job(&request.task_id).map(drop)
    }

    async fn cancel_task(&self, request: CancelTaskParams, _: Context) -> Result<()> {
        let (call, id) = self.job(&request.task_id)?;
        call.engine
            .cancel(&id, "the client asked for it")
            .await
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListPromptsResult> {
        let arguments = json!([{"name": "input", "description": "What follows the command", "required": false}]);
        let main = SKILLS
            .iter()
            .filter(|skill| self.listing != Listing::None && PROMPTS.contains(&skill.name));
        typed(
            json!({"prompts": main.map(|skill| json!({"name": skill.name, "description": skill.description(), "arguments": arguments})).collect::<Value>()}),
        )
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: Context,
    ) -> Result<GetPromptResponse> {
        let unknown =
            || ErrorData::invalid_params(format!("there is no prompt `{}`", request.name), None);
        let skill = Skill::named(&request.name).ok_or_else(unknown)?;
        let input =
            request.arguments.as_ref().and_then(|arguments| arguments.get("input")?.as_str());
        let text = format!("{}\nooo {} {}", skill.body(), skill.name, input.unwrap_or_default());
        typed::<GetPromptResult>(
            json!({"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}),
        )
        .map(Into::into)
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourcesResult> {
        typed(resources::list())
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourceTemplatesResult> {
        typed(resources::templates())
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: Context,
    ) -> Result<ReadResourceResponse> {
        let read =
            self.call(Arguments::default()).and_then(|call| resources::read(&call, &request.uri));
        let content = read.map_err(|error| {
            ErrorData::resource_not_found(error.to_string(), Some(json!({"uri": request.uri})))
        })?;
        let contents = json!([{"uri": request.uri, "mimeType": "application/json", "text": content.to_string()}]);
        typed::<ReadResourceResult>(json!({"contents": contents})).map(Into::into)
    }
}
