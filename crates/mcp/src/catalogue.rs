//! Every tool, as data.
//!
//! A description is paid for in every conversation, so each word must earn its place.

use std::sync::LazyLock;

use ouroboros_core::document::Problem;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use self::ToolEffect::{Changes, HandsOver, Reads, Spends};
use crate::arguments;
use crate::parameters::ToolRequest;
use crate::schema::{Parameter, input_schema, parameters_of};
use crate::server::ToolListing;

const PREFIX: &str = "ouroboros_";

pub static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let others = other_tools().into_iter().map(|tool| Tool { is_for_the_loop: false, ..tool });
    tools_of_the_loop().into_iter().chain(others).collect()
});

pub struct Tool {
    /// Without the prefix.
    name: &'static str,
    pub description: &'static str,
    effect: ToolEffect,
    /// The loop needs it, so it is always listed.
    is_for_the_loop: bool,
    /// Whether a call waits a while for the end of the job that it starts.
    pub(crate) waits_for_its_job: bool,
    parameters: fn() -> Vec<Parameter>,
    parse: Box<dyn Fn(Value) -> serde_json::Result<ToolRequest> + Send + Sync>,
}

/// What a host is told about a tool, so that it can decide whether to ask the user first.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ToolEffect {
    Reads,
    /// It may call a model or start an agent, and only adds to the journal and to its own branch.
    Spends,
    /// It stops something, or changes what the user has.
    Changes,
    /// It changes what the user has, here or on their remote.
    HandsOver,
}

#[expect(clippy::too_many_lines, reason = "it is a table")]
fn tools_of_the_loop() -> Vec<Tool> {
    vec![
        Tool::new(
            "interview",
            ToolRequest::Interview,
            Spends,
            "`ooo interview`: make a request clear. Start with initial_context; go on with \
             session_id and the user's answers. Returns questions to show the user.",
        ),
        Tool::new(
            "generate_seed",
            ToolRequest::GenerateSeed,
            Spends,
            "`ooo seed`: write the Seed, the specification, once the user says that the \
             interview is done.",
        ),
        Tool::new(
            "start_execute_seed",
            ToolRequest::ExecuteSeed,
            Spends,
            "`ooo run`: build a Seed on a branch, check it and judge it. Returns a job. The \
             user's files are not touched.",
        )
        .returning_at_once(),
        Tool::new(
            "auto",
            ToolRequest::Auto,
            Spends,
            "`ooo auto`: interview, Seed, run and verdict from one goal, unattended. Pauses \
             with questions where it must not guess.",
        ),
        Tool::new(
            "job_wait",
            ToolRequest::JobWait,
            Reads,
            "Wait until a job has come further, has ended or hands you something. Returns its \
             result at the end.",
        ),
        Tool::new("job_status", ToolRequest::JobStatus, Reads, "Where a job stands, at once."),
        Tool::new(
            "job_result",
            ToolRequest::JobResult,
            Reads,
            "The result of a job that has ended.",
        ),
        Tool::new(
            "cancel_job",
            ToolRequest::CancelJob,
            Changes,
            "`ooo cancel`: stop a job. It can be resumed.",
        ),
        Tool::new(
            "submit_fanout_results",
            ToolRequest::SubmitHandoffs,
            Spends,
            "Hand back what a job's handoffs asked of you, and wait for what follows.",
        ),
        Tool::new(
            "session_status",
            ToolRequest::SessionStatus,
            Reads,
            "`ooo status`: a run's state, criteria, drift and spend.",
        ),
        Tool::new(
            "evaluate",
            ToolRequest::Evaluate,
            Spends,
            "`ooo evaluate`: run every check of a run again, and judge its work.",
        ),
        Tool::new(
            "accept",
            ToolRequest::Accept,
            Changes,
            "Ask the user to confirm that they checked criteria by hand. Only their own reply \
             counts.",
        ),
        Tool::new(
            "revise",
            ToolRequest::Revise,
            Spends,
            "`ooo revise`, `ooo rebase`: change a run's work as the user says, or move it onto \
             newer code, in a new run.",
        ),
        Tool::new(
            "apply",
            ToolRequest::Apply,
            HandsOver,
            "`ooo apply`, `ooo pr`: bring a run's approved work into the user's files, a commit \
             or a pull request. Only when they ask.",
        ),
        Tool::new(
            "evolve_step",
            ToolRequest::EvolveStep,
            Spends,
            "`ooo evolve`: one more generation. A new lineage needs a Seed.",
        ),
        Tool::new(
            "ralph",
            ToolRequest::Ralph,
            Spends,
            "`ooo ralph`: generations until the work is approved or there is a reason to stop. \
             Returns a job.",
        )
        .returning_at_once(),
        Tool::new(
            "lineage_status",
            ToolRequest::LineageStatus,
            Reads,
            "A lineage's criteria by generation, and why it stopped.",
        ),
        Tool::new(
            "qa",
            ToolRequest::Qa,
            Spends,
            "`ooo qa`: a model's opinion of a text against a quality bar. It runs nothing.",
        ),
        Tool::new(
            "lateral_think",
            ToolRequest::LateralThink,
            Reads,
            "`ooo unstuck`: ways of thinking to apply to a stuck problem or a decision.",
        ),
        Tool::new(
            "pm_interview",
            ToolRequest::ProductInterview,
            Spends,
            "`ooo pm`: a product interview that ends in a requirements document.",
        ),
    ]
}

/// The other names that Python Ouroboros has.
#[expect(clippy::too_many_lines, reason = "it is a table")]
fn other_tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "execute_seed",
            ToolRequest::ExecuteSeed,
            Spends,
            "As start_execute_seed, but waits a while for the verdict.",
        ),
        Tool::new(
            "start_evaluate",
            ToolRequest::Evaluate,
            Spends,
            "As evaluate, but returns a job at once.",
        )
        .returning_at_once(),
        Tool::new("checklist_verify", ToolRequest::Evaluate, Spends, "The same as evaluate."),
        Tool::new("start_auto", ToolRequest::Auto, Spends, "As auto, but returns a job at once.")
            .returning_at_once(),
        Tool::new(
            "start_evolve_step",
            ToolRequest::EvolveStep,
            Spends,
            "As evolve_step, but returns a job at once.",
        )
        .returning_at_once(),
        Tool::new("start_ralph", ToolRequest::Ralph, Spends, "The same as ralph.")
            .returning_at_once(),
        Tool::new(
            "cancel_execution",
            ToolRequest::CancelExecution,
            Changes,
            "The same as cancel_job.",
        ),
        Tool::new(
            "ac_tree_hud",
            ToolRequest::CriteriaTree,
            Reads,
            "A run's units and criteria, as text to show.",
        ),
        Tool::new(
            "ac_dashboard",
            ToolRequest::CriteriaDashboard,
            Reads,
            "The same as lineage_status.",
        ),
        Tool::new(
            "evolve_rewind",
            ToolRequest::Rewind,
            Changes,
            "Go on from an earlier generation. The later ones are kept.",
        ),
        Tool::new(
            "measure_drift",
            ToolRequest::MeasureDrift,
            Spends,
            "How far an output is from a Seed.",
        ),
        Tool::new(
            "query_events",
            ToolRequest::QueryEvents,
            Reads,
            "A session's events: type, step and time, without their content.",
        ),
        Tool::new(
            "query_projection",
            ToolRequest::Projection,
            Reads,
            "A run's phase, units and attempts.",
        ),
        Tool::new(
            "project_status",
            ToolRequest::ProjectStatus,
            Reads,
            "A project's runs and what they spent.",
        ),
        Tool::new(
            "brownfield",
            ToolRequest::Brownfield,
            Changes,
            "The repositories that interviews draw on.",
        ),
        Tool::new(
            "fetch_artifact",
            ToolRequest::FetchArtifact,
            Reads,
            "Not available: a job's result holds everything.",
        ),
        Tool::new(
            "session_signal",
            ToolRequest::SignalWorker,
            Reads,
            "Not available: a worker takes no messages.",
        ),
        Tool::new(
            "session_signal_targets",
            ToolRequest::SignalWorker,
            Reads,
            "Not available: a worker takes no messages.",
        ),
        Tool::new(
            "record_conductor_decision",
            ToolRequest::RecordDecision,
            Reads,
            "Not available: the engine records its own decisions.",
        ),
    ]
}

impl Tool {
    /// The payload of the variant `request` gives both the schema and the parser.
    fn new<T: JsonSchema + DeserializeOwned + 'static>(
        name: &'static str,
        request: fn(T) -> ToolRequest,
        effect: ToolEffect,
        description: &'static str,
    ) -> Self {
        Self {
            name,
            description,
            effect,
            is_for_the_loop: true,
            waits_for_its_job: true,
            parameters: parameters_of::<T>,
            parse: Box::new(move |arguments| serde_json::from_value(arguments).map(request)),
        }
    }

    fn returning_at_once(self) -> Self {
        Self { waits_for_its_job: false, ..self }
    }

    /// The name by which clients call it.
    pub fn full_name(&self) -> String {
        format!("{PREFIX}{}", self.name)
    }

    pub(crate) fn named(full_name: &str) -> Option<&'static Self> {
        let name = full_name.strip_prefix(PREFIX)?;
        TOOLS.iter().find(|tool| tool.name == name)
    }

    pub fn listed(listing: ToolListing) -> impl Iterator<Item = &'static Self> {
        TOOLS.iter().filter(move |tool| match listing {
            ToolListing::None => false,
            ToolListing::Loop => tool.is_for_the_loop,
            ToolListing::All => true,
        })
    }

    /// Its entry in `tools/list`.
    pub fn definition(&self) -> Value {
        json!({
            "name": self.full_name(),
            "description": self.description,
            "inputSchema": input_schema(&(self.parameters)()),
            "annotations": {
                "readOnlyHint": self.effect == Reads,
                "destructiveHint": matches!(self.effect, Changes | HandsOver),
                "openWorldHint": matches!(self.effect, Spends | HandsOver),
            },
        })
    }

    /// The request that these arguments make, and a note on each that the tool does not have.
    pub(crate) fn read_arguments(
        &self,
        given: Map<String, Value>,
    ) -> Result<(ToolRequest, Vec<String>), Problem> {
        let fitted = arguments::fit(&(self.parameters)(), given)?;
        let request = (self.parse)(fitted.values.into())
            .map_err(|error| Problem::new(error.to_string(), "Correct it, and call again."))?;
        Ok((request, fitted.notes))
    }

    fn reference_row(&self) -> String {
        let mut names = Vec::new();
        for parameter in (self.parameters)().iter().filter(|parameter| parameter.is_listed) {
            let star = if parameter.is_required { "*" } else { "" };
            names.push(format!("`{}{star}`", parameter.name));
        }
        format!("| `{}` | {} | {} |\n", self.name, self.description, names.join(", "))
    }
}

/// The manual's page on the tools.
pub fn reference() -> String {
    let table = |heading: &str, is_for_the_loop: bool| {
        let tools = TOOLS.iter().filter(|tool| tool.is_for_the_loop == is_for_the_loop);
        let rows: String = tools.map(Tool::reference_row).collect();
        format!("\n## {heading}\n\n| Tool | What it does | Arguments |\n|---|---|---|\n{rows}")
    };
    let introduction = "# MCP tools\n\n\
        This page is the output of `ouroboros mcp info --markdown`. \
        Each name begins with `ouroboros_`, and `*` marks\n\
        what is required. [The server](mcp.md) explains jobs, handoffs and results.\n";
    let listed = table("Listed", true);
    let others = table("Listed only with `mcp.all_tools`, and always callable", false);
    format!("{introduction}{listed}{others}")
}
