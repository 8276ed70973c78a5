//! Every tool, as data. A description is paid for in every conversation, so each word must earn its place.

use std::fmt::Write;

use serde_json::{Map, Value, json};

use self::Effect::{Changes, Reads, Spends};
use self::Kind::{Flag, List, Number, Object, Text, Whole};
use crate::Listing;

pub(crate) const PREFIX: &str = "ouroboros_";

pub struct Tool {
    /// Without the prefix.
    pub name: &'static str,
    /// The loop needs it, so it is always listed.
    pub is_core: bool,
    effect: Effect,
    about: &'static str,
    pub(crate) parameters: &'static [Parameter],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Reads,
    /// It may call a model or start an agent, and only adds to the journal and to its own branch.
    Spends,
    /// It stops something, or changes what the user has.
    Changes,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Text,
    Whole,
    Number,
    Flag,
    List,
    Object,
}

/// The name, with a `*` if it is required; the type; and a word on it, if the name is not enough.
pub(crate) type Parameter = (&'static str, Kind, &'static str);

const fn core(
    name: &'static str,
    effect: Effect,
    about: &'static str,
    parameters: &'static [Parameter],
) -> Tool {
    Tool { name, is_core: true, effect, about, parameters }
}

const fn more(
    name: &'static str,
    effect: Effect,
    about: &'static str,
    parameters: &'static [Parameter],
) -> Tool {
    Tool { name, is_core: false, effect, about, parameters }
}

const CWD: Parameter = ("cwd", Text, "The project's folder");
const SEED_PATH: Parameter = ("seed_path", Text, "A Seed's id or file");
const SEED_CONTENT: Parameter = ("seed_content", Text, "A Seed as YAML");
const ANSWERS: Parameter =
    ("answers", List, "The user's words, one for each question in order; or /decide, /later");
const CHECKS_ONLY: Parameter = ("checks_only", Flag, "No model but the worker");
const SESSION: Parameter = ("session_id*", Text, "");
const JOB: Parameter = ("job_id*", Text, "");
const LINEAGE: Parameter = ("lineage_id*", Text, "A run's id, or a name");
const LIMIT: Parameter = ("limit", Whole, "");

#[rustfmt::skip]
const EXECUTE: &[Parameter] = &[
    SEED_PATH, SEED_CONTENT, CWD, ("session_id", Text, "Resume this run instead"), ("auto_evolve", Flag, "Repair rejected work; default true"),
    CHECKS_ONLY, ("model_tier", Text, "small, medium or large"), ("idempotency_key", Text, ""), ("max_total_seconds", Whole, ""),
];
const EVALUATE: &[Parameter] = &[SESSION, ("trigger_consensus", Flag, "Have several seats vote")];
#[rustfmt::skip]
const AUTO: &[Parameter] = &[
    ("goal", Text, ""), CWD, ("resume", Text, "An earlier auto's id"), ANSWERS, ("skip_run", Flag, "Stop at the Seed"),
    ("max_interview_rounds", Whole, ""), ("max_repair_rounds", Whole, ""), ("pipeline_timeout_seconds", Whole, ""),
    ("user_preferences", Object, "What the user has settled, by topic"),
];
const EVOLVE: &[Parameter] = &[
    LINEAGE,
    SEED_PATH,
    SEED_CONTENT,
    ("project_dir", Text, ""),
    ("execute", Flag, "Default true"),
    CHECKS_ONLY,
];
#[rustfmt::skip]
const RALPH: &[Parameter] = &[
    LINEAGE, SEED_PATH, SEED_CONTENT, ("project_dir", Text, ""), ("execute", Flag, "Default true"), CHECKS_ONLY,
    ("max_generations", Whole, "Default 10"), ("max_total_seconds", Whole, ""),
];

#[rustfmt::skip]
pub static TOOLS: &[Tool] = &[
    core("interview", Spends, "`ooo interview`: make a request clear. Start with initial_context; go on with session_id and the user's answers. Returns questions to show the user.", &[
        ("initial_context", Text, "The request"), ("session_id", Text, ""), ANSWERS, ("answer", Text, "One answer"),
        ("revise", Whole, "The number of an earlier answer to replace"), CWD, ("interview_id", Text, "An id of your choice"),
    ]),
    core("generate_seed", Spends, "`ooo seed`: write the Seed, the specification, once the user says that the interview is done.", &[
        ("session_id", Text, "The interview"), ("goal", Text, "As the user confirmed it"), ("force", Flag, "Although it is not clear"),
        ("session_context", Object, "With no interview: goal, acceptance_criteria, constraints"),
    ]),
    core("start_execute_seed", Spends, "`ooo run`: build a Seed on a branch, check it and judge it. Returns a job. The user's files are not touched.", EXECUTE),
    core("auto", Spends, "`ooo auto`: interview, Seed, run and verdict from one goal, unattended. Pauses with questions where it must not guess.", AUTO),
    core("job_wait", Reads, "Wait until a job has come further, has ended or hands you something. Returns its result at the end.", &[
        JOB, ("cursor", Whole, "From the last result"), ("timeout_seconds", Whole, "At most 50"), ("wait_for", Text, "terminal, to sleep through progress"),
    ]),
    core("job_status", Reads, "Where a job stands, at once.", &[JOB]),
    core("job_result", Reads, "The result of a job that has ended.", &[JOB]),
    core("cancel_job", Changes, "`ooo cancel`: stop a job. It can be resumed.", &[JOB, ("reason", Text, "")]),
    core("submit_fanout_results", Spends, "Hand back what a job's handoffs asked of you, and wait for what follows.", &[
        ("fanout_id*", Text, "The job's id"), ("results*", List, "[{key, content}], or {key, undispatched: true} to decline"),
    ]),
    core("session_status", Reads, "`ooo status`: a run's state, criteria, drift and spend.", &[("session_id", Text, "Default: the latest")]),
    core("evaluate", Spends, "`ooo evaluate`: run every check of a run again, and judge its work.", EVALUATE),
    core("accept", Changes, "Ask the user to confirm that they checked criteria by hand. Only their own reply counts.", &[SESSION, ("criteria*", List, "Numbers")]),
    core("apply", Changes, "Bring a run's approved work into the user's files, uncommitted. Only when they ask.", &[SESSION, ("undo", Flag, "Take the last apply back")]),
    core("evolve_step", Spends, "`ooo evolve`: one more generation. A new lineage needs a Seed.", EVOLVE),
    core("ralph", Spends, "`ooo ralph`: generations until the work is approved or there is a reason to stop. Returns a job.", RALPH),
    core("lineage_status", Reads, "A lineage's criteria by generation, and why it stopped.", &[LINEAGE]),
    core("qa", Spends, "`ooo qa`: a model's opinion of a text against a quality bar. It runs nothing.", &[
        ("artifact*", Text, ""), ("quality_bar*", Text, ""), ("artifact_type", Text, ""), ("reference", Text, ""),
        ("pass_threshold", Number, "Default 0.8"), ("qa_session_id", Text, ""), SEED_CONTENT,
    ]),
    core("lateral_think", Reads, "`ooo unstuck`: ways of thinking to apply to a stuck problem or a decision.", &[
        ("problem_context*", Text, ""), ("current_approach", Text, ""), ("persona", Text, "hacker, researcher, simplifier, architect, contrarian or all"),
        ("personas", List, ""), ("stagnation_pattern", Text, "spinning, oscillation, no_drift or diminishing_returns"),
    ]),
    core("pm_interview", Spends, "`ooo pm`: a product interview that ends in a requirements document.", &[
        ("initial_context", Text, ""), ("session_id", Text, ""), ANSWERS, ("answer", Text, ""), ("action", Text, "generate, to finish"), ("force", Flag, ""), CWD,
    ]),
    more("execute_seed", Spends, "As start_execute_seed, but waits a while for the verdict.", EXECUTE),
    more("start_evaluate", Spends, "As evaluate, but returns a job at once.", EVALUATE),
    more("checklist_verify", Spends, "The same as evaluate.", EVALUATE),
    more("start_auto", Spends, "As auto, but returns a job at once.", AUTO),
    more("start_evolve_step", Spends, "As evolve_step, but returns a job at once.", EVOLVE),
    more("start_ralph", Spends, "The same as ralph.", RALPH),
    more("cancel_execution", Changes, "The same as cancel_job.", &[("execution_id*", Text, ""), ("reason", Text, "")]),
    more("ac_tree_hud", Reads, "A run's units and criteria, as text to show.", &[SESSION, ("cursor", Whole, ""), ("max_nodes", Whole, "Default 50")]),
    more("ac_dashboard", Reads, "The same as lineage_status.", &[LINEAGE, ("ac_index", Whole, "Only this criterion")]),
    more("evolve_rewind", Changes, "Go on from an earlier generation. The later ones are kept.", &[LINEAGE, ("to_generation*", Whole, "")]),
    more("measure_drift", Spends, "How far an output is from a Seed.", &[
        ("current_output*", Text, ""), ("seed_content*", Text, ""), ("session_id", Text, ""), ("constraint_violations", List, ""), ("current_concepts", List, ""),
    ]),
    more("query_events", Reads, "A session's events: type, step and time, without their content.", &[
        ("session_id", Text, "Default: the latest run"), ("event_type", Text, ""), LIMIT, ("offset", Whole, ""),
    ]),
    more("query_projection", Reads, "A run's phase, units and attempts.", &[("session_id", Text, ""), ("execution_id", Text, ""), ("seed_id", Text, ""), LIMIT]),
    more("project_status", Reads, "A project's runs and what they spent.", &[("project_dir", Text, ""), LIMIT]),
    more("brownfield", Changes, "The repositories that interviews draw on.", &[
        ("action", Text, "query, scan, register, set_default or set_defaults"), ("path", Text, ""), ("name", Text, ""), ("desc", Text, ""),
        ("is_default", Flag, ""), ("default_only", Flag, ""), ("scan_root", Text, ""), ("indices", Text, "Like 1,3"), ("text", Text, "A filter"),
        ("offset", Whole, ""), LIMIT,
    ]),
    more("fetch_artifact", Reads, "Not available: a job's result holds everything.", &[]),
    more("session_signal", Reads, "Not available: a worker takes no messages.", &[]),
    more("session_signal_targets", Reads, "Not available: a worker takes no messages.", &[]),
    more("record_conductor_decision", Reads, "Not available: the engine records its own decisions.", &[]),
];

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Text => "string",
            Whole => "integer",
            Number => "number",
            Flag => "boolean",
            List => "array",
            Object => "object",
        }
    }
}

impl Tool {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        TOOLS.iter().find(|tool| Some(tool.name) == name.strip_prefix(PREFIX))
    }

    pub fn listed(listing: Listing) -> impl Iterator<Item = &'static Self> {
        TOOLS.iter().filter(move |tool| {
            listing == Listing::All || (listing == Listing::Loop && tool.is_core)
        })
    }

    /// As `tools/list` gives it.
    pub fn definition(&self) -> Value {
        let mut properties = Map::new();
        for (name, kind, about) in self.parameters {
            let mut schema = json!({"type": kind.name()});
            if *kind == List {
                // Some models' APIs refuse an array whose items have no type.
                schema["items"] = match *name {
                    "criteria*" => json!({"type": "integer"}),
                    "results*" => json!({"type": "object"}),
                    _ => json!({"type": "string"}),
                };
            }
            if !about.is_empty() {
                schema["description"] = (*about).into();
            }
            properties.insert(name.trim_end_matches('*').into(), schema);
        }
        let required: Vec<_> =
            self.parameters.iter().filter_map(|(name, ..)| name.strip_suffix('*')).collect();
        json!({
            "name": format!("{PREFIX}{}", self.name),
            "description": self.about,
            "inputSchema": {"type": "object", "properties": properties, "required": required},
            "annotations": {
                "readOnlyHint": self.effect == Reads, "destructiveHint": self.effect == Changes, "openWorldHint": self.effect == Spends,
            },
        })
    }
}

/// The manual's page on the tools.
pub fn reference() -> String {
    let mut page = String::from(
        "# MCP tools\n\nThis page is the output of `ouroboros mcp info --markdown`. Each name begins with `ouroboros_`, and `*` marks\n\
         what is required. [The server](mcp.md) explains jobs, handoffs and results.\n",
    );
    for (heading, is_core) in
        [("Listed", true), ("Listed only with `mcp.all_tools`, and always callable", false)]
    {
        let _ =
            write!(page, "\n## {heading}\n\n| Tool | What it does | Arguments |\n|---|---|---|\n");
        for tool in TOOLS.iter().filter(|tool| tool.is_core == is_core) {
            let arguments: Vec<_> =
                tool.parameters.iter().map(|(name, ..)| format!("`{name}`")).collect();
            let _ =
                writeln!(page, "| `{}` | {} | {} |", tool.name, tool.about, arguments.join(", "));
        }
    }
    page
}
