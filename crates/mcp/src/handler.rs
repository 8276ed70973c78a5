//! The protocol's methods, each in the SDK's types.

use ouroboros_core::id::SessionId;
use ouroboros_engine::{Engine, Error};
use ouroboros_hosts::{SKILLS, Skill};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CancelTaskParams, GetPromptRequestParams,
    GetPromptResponse, GetPromptResult, GetTaskParams, GetTaskResult, Implementation,
    InputRequiredResult, ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult,
    ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
    ReadResourceResult, ServerCapabilities, ServerConfig, UpdateTaskParams,
};
use rmcp::{ErrorData, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::answer::{ClientContext, QUESTION_KEY, ToolAnswer};
use crate::catalogue::Tool;
use crate::reply::ToolReply;
use crate::server::{McpServer, ToolListing};
use crate::{resources, results};

type Result<T, E = ErrorData> = std::result::Result<T, E>;

const INSTRUCTIONS: &str = "Ouroboros takes a request to verified code. \
    When the user types `ooo <word> …`, call the tool whose description names it, \
    with their words unchanged. Do what each result's `next` says. \
    Questions in a result are for the user. \
    Report a verdict in its own word: unverified is not approved.";

/// The skills that are listed as prompts. Any other can be asked for by its name.
const PROMPTS: [&str; 8] =
    ["interview", "seed", "run", "auto", "evaluate", "ralph", "status", "unstuck"];

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_prompts()
            .enable_resources()
            .enable_tasks();
        let identity = Implementation::new("ouroboros-mcp", env!("CARGO_PKG_VERSION"));
        let info = ServerConfig::new(capabilities.build()).with_server_info(identity);
        if self.listing == ToolListing::None { info } else { info.with_instructions(INSTRUCTIONS) }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: ClientContext,
    ) -> Result<ListToolsResult> {
        let tools: Value = Tool::listed(self.listing).map(Tool::definition).collect();
        from_json(json!({"tools": tools}))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: ClientContext,
    ) -> Result<CallToolResponse> {
        let Some(tool) = Tool::named(&request.name) else {
            let message = format!("there is no tool `{}`", request.name);
            return Err(ErrorData::invalid_params(message, None));
        };

        let is_ourocode = context.client_info().is_some_and(|client| client.name == "ourocode");
        let is_interview = request.name.ends_with("interview");

        // A tool's failure is a result, not an error of the protocol, so that the model reads it.
        let answer = match self.answer(tool, request, &context).await {
            Ok(answer) => answer,
            Err(error) => ToolAnswer::Reply(ToolReply::error(&error.to_string())),
        };
        Ok(match answer {
            ToolAnswer::Reply(reply) if is_ourocode && is_interview => {
                CallToolResponse::Complete(from_json(reply.worded_for_ourocode().into_json())?)
            }
            ToolAnswer::Reply(reply) => CallToolResponse::Complete(from_json(reply.into_json())?),
            ToolAnswer::Question(question) => {
                let requests = from_json(json!({QUESTION_KEY: question}))?;
                InputRequiredResult::from_input_requests(requests).into()
            }
            ToolAnswer::Task(mut task) => {
                task["resultType"] = "task".into();
                CallToolResponse::Task(from_json(task)?)
            }
        })
    }

    async fn get_task(&self, request: GetTaskParams, _: ClientContext) -> Result<GetTaskResult> {
        let (engine, id) = self.job_of_task(&request.task_id)?;
        from_json(results::job_as_task(&engine, &id).map_err(internal_error)?)
    }

    /// No task ever waits for input, so there is nothing to do but to check its id.
    async fn update_task(&self, request: UpdateTaskParams, _: ClientContext) -> Result<()> {
        self.job_of_task(&request.task_id)?;
        Ok(())
    }

    async fn cancel_task(&self, request: CancelTaskParams, _: ClientContext) -> Result<()> {
        let (engine, id) = self.job_of_task(&request.task_id)?;
        engine
            .jobs()
            .cancel_unless_ended(&id, "the client asked for it")
            .await
            .map_err(internal_error)
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: ClientContext,
    ) -> Result<ListPromptsResult> {
        let is_listed =
            |skill: &&Skill| self.listing != ToolListing::None && PROMPTS.contains(&skill.name);
        let input =
            json!({"name": "input", "description": "What follows the command", "required": false});
        let prompt = |skill: &Skill| {
            json!({
                "name": skill.name,
                "description": skill.description(),
                "arguments": [input],
            })
        };
        let prompts: Value = SKILLS.iter().filter(is_listed).map(prompt).collect();
        from_json(json!({"prompts": prompts}))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: ClientContext,
    ) -> Result<GetPromptResponse> {
        let Some(skill) = Skill::named(&request.name) else {
            let message = format!("there is no prompt `{}`", request.name);
            return Err(ErrorData::invalid_params(message, None));
        };
        let input =
            request.arguments.as_ref().and_then(|arguments| arguments.get("input")?.as_str());
        let text = format!("{}\nooo {} {}", skill.body(), skill.name, input.unwrap_or_default());
        let message = json!({"role": "user", "content": {"type": "text", "text": text}});
        Ok(from_json::<GetPromptResult>(json!({"messages": [message]}))?.into())
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: ClientContext,
    ) -> Result<ListResourcesResult> {
        from_json(resources::list())
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: ClientContext,
    ) -> Result<ListResourceTemplatesResult> {
        from_json(resources::templates())
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: ClientContext,
    ) -> Result<ReadResourceResponse> {
        let uri = &request.uri;
        let not_found = |error: Error| {
            ErrorData::resource_not_found(error.to_string(), Some(json!({"uri": uri})))
        };
        let call = self.begin_call().map_err(not_found)?;
        let text = resources::read(&call, uri).map_err(not_found)?.to_string();
        let content = json!({"uri": uri, "mimeType": resources::MIME_TYPE, "text": text});
        Ok(from_json::<ReadResourceResult>(json!({"contents": [content]}))?.into())
    }
}

impl McpServer {
    /// A task's id is its job's.
    fn job_of_task(&self, task_id: &str) -> Result<(Engine, SessionId)> {
        let invalid = |error: Error| ErrorData::invalid_params(error.to_string(), None);
        let call = self.begin_call().map_err(invalid)?;
        let id = call.find_job(task_id).map_err(invalid)?;
        Ok((call.engine, id))
    }
}

/// The SDK's type for this JSON, which is easier to hold against the specification than a builder.
fn from_json<T: DeserializeOwned>(json: Value) -> Result<T> {
    serde_json::from_value(json).map_err(internal_error)
}

#[expect(clippy::needless_pass_by_value, reason = "`map_err` hands the error over")]
fn internal_error(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}
