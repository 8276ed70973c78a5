//! Every setting: its type, its default and its variables.

use ouroboros_core::document::{Node, Problem};
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Text,
    Choice(&'static [&'static str]),
    List,
    Flag,
    Dollars,
    /// Written as YAML, and checked by whoever reads it.
    Mapping,
    /// A whole number from this one up.
    Count(usize),
}

#[derive(Debug)]
pub(crate) struct Key {
    pub(crate) name: &'static str,
    pub(crate) kind: Kind,
    pub(crate) default: &'static str,
    /// Without their `OUROBOROS_`, the strongest first.
    pub(crate) variables: &'static [&'static str],
    /// Python Ouroboros has it too, so it is kept in `config.yaml`.
    pub(crate) shared: bool,
    pub(crate) about: &'static str,
}

const fn shared(
    name: &'static str,
    kind: Kind,
    default: &'static str,
    variables: &'static [&'static str],
    about: &'static str,
) -> Key {
    Key { name, kind, default, variables, shared: true, about }
}

const fn own(name: &'static str, kind: Kind, default: &'static str, about: &'static str) -> Key {
    Key { name, kind, default, variables: &[], shared: false, about }
}

use Kind::{Choice, Count, Dollars, Flag, List, Mapping, Text};

const ELSEWHERE: &str = "That agent's program, if it is not on PATH.";

#[rustfmt::skip]
pub(crate) static KEYS: &[Key] = &[
    shared("orchestrator.runtime_backend", Text, "", &["AGENT_RUNTIME", "RUNTIME"], "The agent that does the work: a host's name, builtin, command or host. Unset: the first one installed."),
    own("orchestrator.command", List, "", "The program and arguments of the `command` runtime."),
    shared("orchestrator.cli_path", Text, "", &["CLI_PATH"], "Claude Code's program, if it is not on PATH."),
    shared("orchestrator.codex_cli_path", Text, "", &["CODEX_CLI_PATH"], ELSEWHERE),
    shared("orchestrator.copilot_cli_path", Text, "", &["COPILOT_CLI_PATH"], ELSEWHERE),
    shared("orchestrator.opencode_cli_path", Text, "", &["OPENCODE_CLI_PATH"], ELSEWHERE),
    shared("orchestrator.gemini_cli_path", Text, "", &["GEMINI_CLI_PATH"], ELSEWHERE),
    shared("orchestrator.hermes_cli_path", Text, "", &["HERMES_CLI_PATH"], ELSEWHERE),
    shared("orchestrator.pi_cli_path", Text, "", &["PI_CLI_PATH"], ELSEWHERE),
    shared("orchestrator.omp_cli_path", Text, "", &["OMP_CLI_PATH"], ELSEWHERE),
    shared("orchestrator.grok_cli_path", Text, "", &["GROK_CLI_PATH"], ELSEWHERE),
    shared("orchestrator.dsh_cli_path", Text, "", &["DSH_CLI_PATH"], ELSEWHERE),
    shared("orchestrator.goose_cli_path", Text, "", &["GOOSE_CLI_PATH"], ELSEWHERE),
    shared("orchestrator.kiro_cli_path", Text, "", &["KIRO_CLI_PATH"], ELSEWHERE),
    shared("orchestrator.antigravity_cli_path", Text, "", &["ANTIGRAVITY_CLI_PATH"], ELSEWHERE),
    shared("orchestrator.zcode_cli_path", Text, "", &["ZCODE_CLI_PATH"], ELSEWHERE),
    shared("orchestrator.gjc_cli_path", Text, "", &["GJC_CLI_PATH"], ELSEWHERE),
    shared("orchestrator.runtime_profile", Mapping, "", &[], "Agents by stage, like {default: claude, stages: {evaluate: codex}}. Stages: interview, execute, evaluate, reflect."),
    own("orchestrator.acp_agents", Mapping, "", "Further agents that speak ACP, like {mine: {command: [my-agent, acp], state: [~/.mine]}}."),
    Key { variables: &["CALLER"], ..own("orchestrator.caller", Text, "", "The agent to prefer when no runtime is set. `setup` has each host name itself.") },
    shared("orchestrator.max_parallel_workers", Count(1), "3", &["MAX_PARALLEL_WORKERS"], "How many units are worked on at once."),
    shared("llm.backend", Text, "", &["LLM_BACKEND"], "What asks, writes checks and judges: an agent, `api`, or a provider. Unset: the runtime."),
    own("llm.base_url", Text, "", "Another address for the HTTP backend."),
    own("llm.copilot_url", Text, "https://api.githubcopilot.com", "Where `setup models` asks for Copilot's models."),
    own("llm.timeout_seconds", Count(1), "600", "The longest that one model call may take."),
    Key { variables: &["AGENTS_DIR"], ..own("llm.agents_dir", Text, "", "A folder of NAME.md files that replace the agents' prompts.") },
    shared("llm.qa_model", Text, "", &["QA_MODEL"], "The model of `qa`."),
    shared("llm.dependency_analysis_model", Text, "", &["DEPENDENCY_ANALYSIS_MODEL"], "The planner's model."),
    shared("models.default", Text, "", &["MODEL"], "The model of every role. Over HTTP, write it as provider/model."),
    shared("models.pin", Flag, "false", &["PIN_MODELS"], "Use the models of single roles on an agent too, not only over HTTP."),
    shared("clarification.default_model", Text, "", &["CLARIFICATION_MODEL"], "The interviewer's model."),
    shared("execution.default_model", Text, "", &["EXECUTION_MODEL"], "The worker's model."),
    shared("execution.ac_retry_attempts", Count(0), "2", &[], "How often a unit is tried again."),
    shared("execution.cross_harness_redispatch", Flag, "false", &["CROSS_HARNESS_REDISPATCH"], "Give a failing unit's last attempt to another installed agent."),
    shared("execution.auto_evolve", Flag, "true", &[], "Let a rejected run go on with further generations."),
    shared("execution.auto_evolve_max_generations", Count(1), "3", &[], "How many generations such a run has in all."),
    shared("execution.verify_command_timeout_seconds", Count(1), "600", &[], "The longest that a criterion's check may take."),
    shared("evaluation.semantic_model", Text, "", &["SEMANTIC_MODEL"], "The judge's and the arbiter's model."),
    shared("evaluation.assertion_extraction_model", Text, "", &["ASSERTION_EXTRACTION_MODEL"], "The check author's model."),
    shared("resilience.wonder_model", Text, "", &["WONDER_MODEL"], "Wonder's model."),
    shared("resilience.reflect_model", Text, "", &["REFLECT_MODEL"], "The model of Reflect and of `unstuck --ask`."),
    shared("consensus.models", List, "", &["CONSENSUS_MODELS"], "The seats: agents' names, or provider/model."),
    own("consensus.mode", Choice(&["vote", "deliberative"]), "vote", "How a consensus is reached."),
    shared("consensus.advocate_model", Text, "", &["CONSENSUS_ADVOCATE_MODEL"], "The advocate's model."),
    shared("consensus.devil_model", Text, "", &["CONSENSUS_DEVIL_MODEL"], "The devil's advocate's model."),
    shared("consensus.judge_model", Text, "", &["CONSENSUS_JUDGE_MODEL"], "The chair's model."),
    Key { variables: &["AUTO_REQUESTER_COMMAND"], ..own("auto.requester_command", Text, "", "A program that answers the questions of `auto` for you.") },
    Key { variables: &["AUTO_REQUESTER_TIMEOUT_SECONDS"], ..own("auto.requester_seconds", Count(1), "300", "How long it has for each answer.") },
    shared("economics.tiers", Mapping, "", &[], "Models by tier and provider, as Python Ouroboros lists them. `tiers` outranks it."),
    own("tiers.frugal", Text, "", "The worker's model on the cheapest tier. Unset: the host's own."),
    own("tiers.standard", Text, "", "The same for the middle tier."),
    own("tiers.frontier", Text, "", "The same for the dearest tier."),
    own("limits.run_seconds", Count(1), "14400", "The longest that a run may work, over all its resumes."),
    own("limits.tokens", Count(1), "", "The most tokens that a run may spend."),
    own("limits.cost_usd", Dollars, "", "The most US dollars that a run may spend."),
    own("limits.attempt_seconds", Count(1), "3600", "The longest that one attempt may take."),
    own("limits.silence_seconds", Count(1), "900", "The longest that a worker may print nothing."),
    Key { variables: &["NESTING"], ..own("limits.nesting", Count(0), "1", "How many runs may be inside one another.") },
    Key { variables: &["MCP_CONFIG"], ..own("mcp.config", Text, "", "A file of MCP servers for workers. Unset: mcp_servers.yaml here.") },
    Key { variables: &["MCP_ALL_TOOLS"], ..own("mcp.all_tools", Flag, "false", "List every tool of the MCP server, not only the loop's.") },
    own("mcp.patience_seconds", Count(0), "20", "How long a tool waits for a job before it returns the job's id."),
    shared("persistence.database_path", Text, "", &[], "The database of Python Ouroboros, which is only read."),
    Key { variables: &["RELEASES"], ..own("update.url", Text, "", "The folder that has the latest release's files. Unset: the one that this build was made for.") },
    Key { variables: &["EXECUTOR"], ..own("pool.executor", Choice(&["local", "temporal"]), "local", "Where attempts and checks run.") },
    Key { variables: &["REMOTE"], ..own("pool.remote", Text, "", "The git repository through which a pool's code travels: a URL, or an absolute path.") },
    Key { variables: &["QUEUE"], ..own("pool.queue", Text, "ouroboros", "The pool's task queue.") },
    own("otel.endpoint", Text, "", "An OTLP/HTTP collector that gets each finished run's trace."),
    own("checks.sandbox", Choice(&["auto", "bubblewrap", "landlock", "seatbelt", "none"]), "auto", "What confines checks and workers."),
    own("checks.network", Flag, "false", "Let checks use the network, and ports that are open on this machine."),
    own("checks.env", List, "", "Names of variables that checks may see."),
    own("checks.files", List, "", "Ignored files and folders of the project that checks and workers get a copy of."),
    own("checks.registry_credentials", List, "", "Credential files that the installation of packages may read."),
    own("checks.browser", Text, "", "Chromium or Chrome, if it is not on PATH."),
];

impl Key {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        KEYS.iter().find(|key| key.name == name)
    }

    pub(crate) fn read(&self, node: &Node) -> Result<Value, Problem> {
        let name = &format!("`{}`", self.name);
        let refuse = |what: String| {
            Err(Problem::at(node.line, format!("{name} must be {what}"), self.about))
        };
        match self.kind {
            Text => Ok(node.text(name)?.trim().into()),
            Dollars => crate::args::dollars(node.text(name)?)
                .map(Into::into)
                .or_else(|_| refuse("an amount like 2.50".into())),
            Mapping => Ok(node.to_json()),
            Flag => Ok(node.flag(name)?.into()),
            List => {
                node.items().iter().map(|item| item.text(&format!("an item of {name}"))).collect()
            }
            Choice(choices) if choices.contains(&node.text(name)?) => Ok(node.text(name)?.into()),
            Choice(choices) => refuse(format!("one of {}", choices.join(", "))),
            // Large enough for any use, and small enough to add to a clock.
            Count(least) if (least..=1 << 40).contains(&node.count(name)?) => {
                Ok(node.count(name)?.into())
            }
            Count(least) => refuse(format!("at least {least}, and not astronomical")),
        }
    }

    /// A value as it is typed on a command line or in a variable.
    pub(crate) fn parse(&self, typed: &str) -> Result<Value, Problem> {
        use ouroboros_core::document::Value::{List as Items, Scalar};
        let scalar =
            |text: &str| Node { line: 1, value: Scalar { text: text.trim().into(), quoted: true } };
        let node = match (self.kind, typed) {
            (Flag, "1") => scalar("true"),
            (Flag, "0") => scalar("false"),
            (Mapping, yaml) => Node::parse(yaml)?,
            (List, list) if list.starts_with('[') => Node::parse(list)?,
            (List, list) if self.name != "orchestrator.command" => Node {
                line: 1,
                value: Items(list.split(',').filter(|item| !item.is_empty()).map(scalar).collect()),
            },
            (_, text) => scalar(text),
        };
        self.read(&node).map_err(|problem| Problem { line: None, ..problem })
    }
}
