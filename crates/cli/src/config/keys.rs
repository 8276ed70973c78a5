//! Every setting: its type, its default and its variables.

use std::sync::LazyLock;

use ouroboros_agents::{HOSTS, Host};
use ouroboros_core::document::{Node, Problem};
use ouroboros_core::event::USUAL_BRANCH_PREFIX;
use serde_json::Value;

use self::ValueKind::{Choice, Count, Dollars, Flag, List, Mapping, Text};

/// This is large enough for any use, and small enough to add to a clock.
const LARGEST_COUNT: usize = 1 << 40;

/// Every setting, in the order in which they are shown.
pub(crate) static KEYS: LazyLock<Vec<SettingKey>> = LazyLock::new(|| {
    let program_keys: Vec<_> = HOSTS.iter().map(program_key).collect();
    [RUNTIME_KEYS, &program_keys, OTHER_KEYS].concat()
});

#[derive(Debug, Clone, Copy)]
pub(crate) struct SettingKey {
    /// It is written as `section.leaf`.
    pub(crate) name: &'static str,
    kind: ValueKind,
    /// The default as it would be typed, or nothing if there is none.
    pub(crate) default: &'static str,
    /// The variables that set it, without their `OUROBOROS_`. The strongest comes first.
    pub(crate) variables: &'static [&'static str],
    pub(super) file: SettingsFile,
    pub(crate) about: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum ValueKind {
    Text,
    Choice(&'static [&'static str]),
    List,
    Flag,
    Dollars,
    /// It is written as YAML, and checked by whoever reads it.
    Mapping,
    /// A whole number from this one up.
    Count(usize),
}

/// Where `config set` puts a key. Either file is read for every key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum SettingsFile {
    /// `config.yaml`, for a key that Python Ouroboros has too.
    Shared,
    /// `settings.yaml`.
    Own,
}

const fn shared(name: &'static str, kind: ValueKind, about: &'static str) -> SettingKey {
    SettingKey { file: SettingsFile::Shared, ..own(name, kind, about) }
}

const fn own(name: &'static str, kind: ValueKind, about: &'static str) -> SettingKey {
    SettingKey { name, kind, default: "", variables: &[], file: SettingsFile::Own, about }
}

/// The key that names a host's program, such as `orchestrator.codex_cli_path`.
fn program_key(host: &Host) -> SettingKey {
    // The table is made once and lives as long as the process, so nothing is lost by leaking.
    let key = shared(host.path_key().leak(), Text, "That agent's program, if it is not on PATH.");
    let variable: &str = key.leaf().to_uppercase().leak();
    let key = key.with_variables(vec![variable].leak());

    if key.leaf().starts_with(host.name) {
        return key;
    }
    // This key does not say which host it is for.
    SettingKey { about: format!("{}'s program, if it is not on PATH.", host.title).leak(), ..key }
}

const RUNTIME_KEYS: &[SettingKey] = &[
    shared(
        "orchestrator.runtime_backend",
        Text,
        "The agent that does the work: a host's name, builtin, command or host. Unset: the \
         first one installed.",
    )
    .with_variables(&["AGENT_RUNTIME", "RUNTIME"]),
    own("orchestrator.command", List, "The program and arguments of the `command` runtime."),
];

const OTHER_KEYS: &[SettingKey] = &[
    shared(
        "orchestrator.runtime_profile",
        Mapping,
        "Agents by stage, like {default: claude, stages: {evaluate: codex}}. Stages: \
         interview, execute, evaluate, reflect.",
    ),
    own(
        "orchestrator.acp_agents",
        Mapping,
        "Further agents that speak ACP, like {mine: {command: [my-agent, acp], state: \
         [~/.mine]}}.",
    ),
    own(
        "orchestrator.backup_hosts",
        List,
        "Hosts that take over, in this order, while an agent is at a limit or out of reach.",
    ),
    own(
        "orchestrator.caller",
        Text,
        "The agent to prefer when no runtime is set. `setup` has each host name itself.",
    )
    .with_variables(&["CALLER"]),
    shared("orchestrator.max_parallel_workers", Count(1), "How many units are worked on at once.")
        .with_default("3")
        .with_variables(&["MAX_PARALLEL_WORKERS"]),
    shared(
        "llm.backend",
        Text,
        "What asks, writes checks and judges: an agent, `api`, or a provider. Unset: the \
         runtime.",
    )
    .with_variables(&["LLM_BACKEND"]),
    own("llm.base_url", Text, "Another address for the HTTP backend."),
    own("llm.copilot_url", Text, "Where `setup models` asks for Copilot's models.")
        .with_default("https://api.githubcopilot.com"),
    own("llm.timeout_seconds", Count(1), "The longest that one model call may take.")
        .with_default("1200"),
    own("llm.tools", Flag, "Let roles read the project, and the check author run it.")
        .with_default("true"),
    own("llm.max_turns", Count(1), "How often a role may use a tool for one answer.")
        .with_default("50"),
    own(
        "llm.max_tokens",
        Count(1),
        "The most tokens that a role's tool turns may take for one answer.",
    )
    .with_default("2000000"),
    own("llm.agents_dir", Text, "A folder of NAME.md files that replace the agents' prompts.")
        .with_variables(&["AGENTS_DIR"]),
    shared("llm.qa_model", Text, "The model of `qa`.").with_variables(&["QA_MODEL"]),
    shared("llm.dependency_analysis_model", Text, "The planner's model.")
        .with_variables(&["DEPENDENCY_ANALYSIS_MODEL"]),
    shared(
        "models.default",
        Text,
        "The model of every role. Over HTTP, write it as provider/model.",
    )
    .with_variables(&["MODEL"]),
    shared(
        "models.pin",
        Flag,
        "Use the models of single roles on an agent too, not only over HTTP.",
    )
    .with_default("false")
    .with_variables(&["PIN_MODELS"]),
    shared("clarification.default_model", Text, "The interviewer's model.")
        .with_variables(&["CLARIFICATION_MODEL"]),
    shared("execution.default_model", Text, "The worker's model.")
        .with_variables(&["EXECUTION_MODEL"]),
    shared("execution.ac_retry_attempts", Count(0), "How often a unit is tried again.")
        .with_default("2"),
    shared(
        "execution.cross_harness_redispatch",
        Flag,
        "Give a failing unit's last attempt to another installed agent.",
    )
    .with_default("false")
    .with_variables(&["CROSS_HARNESS_REDISPATCH"]),
    shared("execution.auto_evolve", Flag, "Let a rejected run go on with further generations.")
        .with_default("true"),
    shared(
        "execution.auto_evolve_max_generations",
        Count(1),
        "How many generations such a run has in all.",
    )
    .with_default("3"),
    shared(
        "execution.verify_command_timeout_seconds",
        Count(1),
        "The longest that a criterion's check may take.",
    )
    .with_default("600"),
    shared("evaluation.semantic_model", Text, "The judge's and the arbiter's model.")
        .with_variables(&["SEMANTIC_MODEL"]),
    shared("evaluation.assertion_extraction_model", Text, "The check author's model.")
        .with_variables(&["ASSERTION_EXTRACTION_MODEL"]),
    shared("resilience.wonder_model", Text, "Wonder's model.").with_variables(&["WONDER_MODEL"]),
    shared("resilience.reflect_model", Text, "The model of Reflect and of `unstuck --ask`.")
        .with_variables(&["REFLECT_MODEL"]),
    shared("consensus.models", List, "The seats: agents' names, or provider/model.")
        .with_variables(&["CONSENSUS_MODELS"]),
    own("consensus.mode", Choice(&["vote", "deliberative"]), "How a consensus is reached.")
        .with_default("vote"),
    shared("consensus.advocate_model", Text, "The advocate's model.")
        .with_variables(&["CONSENSUS_ADVOCATE_MODEL"]),
    shared("consensus.devil_model", Text, "The devil's advocate's model.")
        .with_variables(&["CONSENSUS_DEVIL_MODEL"]),
    shared("consensus.judge_model", Text, "The chair's model.")
        .with_variables(&["CONSENSUS_JUDGE_MODEL"]),
    own("auto.requester_command", Text, "A program that answers the questions of `auto` for you.")
        .with_variables(&["AUTO_REQUESTER_COMMAND"]),
    own("auto.requester_seconds", Count(1), "How long it has for each answer.")
        .with_default("300")
        .with_variables(&["AUTO_REQUESTER_TIMEOUT_SECONDS"]),
    shared(
        "economics.tiers",
        Mapping,
        "Models by tier and provider, as Python Ouroboros lists them. `tiers` outranks it.",
    ),
    own("tiers.frugal", Text, "The worker's model on the cheapest tier. Unset: the host's own."),
    own("tiers.standard", Text, "The same for the middle tier."),
    own("tiers.frontier", Text, "The same for the dearest tier."),
    own("limits.run_seconds", Count(1), "The longest that a run may work, over all its resumes.")
        .with_default("14400"),
    own("limits.tokens", Count(1), "The most tokens that a run may spend."),
    own("limits.cost_usd", Dollars, "The most US dollars that a run may spend."),
    own("limits.attempt_seconds", Count(1), "The longest that one attempt may take.")
        .with_default("3600"),
    own("limits.silence_seconds", Count(1), "The longest that a worker may print nothing.")
        .with_default("900"),
    own("limits.wait", Flag, "Sleep until an agent's usage limit resets, instead of pausing.")
        .with_default("false"),
    own("limits.wait_seconds", Count(1), "The longest that one call may sleep so.")
        .with_default("604800"),
    own("limits.nesting", Count(0), "How many runs may be inside one another.")
        .with_default("1")
        .with_variables(&["NESTING"]),
    own(
        "notify.command",
        List,
        "Gets JSON on stdin when a run ends, waits or needs you: a shell line, or a list of words.",
    ),
    own("git.branch_prefix", Text, "What the name of a run's branch, or of a pull request's, begins with.")
        .with_default(USUAL_BRANCH_PREFIX),
    own("mcp.config", Text, "A file of MCP servers for workers. Unset: mcp_servers.yaml here.")
        .with_variables(&["MCP_CONFIG"]),
    own("mcp.all_tools", Flag, "List every tool of the MCP server, not only the loop's.")
        .with_default("false")
        .with_variables(&["MCP_ALL_TOOLS"]),
    own(
        "mcp.require_token",
        Flag,
        "Over HTTP, refuse calls without the token. Only a server on loopback can do without.",
    )
    .with_default("true"),
    own(
        "mcp.patience_seconds",
        Count(0),
        "How long a tool waits for a job before it returns the job's id.",
    )
    .with_default("20"),
    shared(
        "persistence.database_path",
        Text,
        "The database of Python Ouroboros, which is only read.",
    ),
    own(
        "update.url",
        Text,
        "The folder that has the latest release's files. Unset: the one that this build was \
         made for.",
    )
    .with_variables(&["RELEASES"]),
    own("pool.executor", Choice(&["local", "temporal"]), "Where attempts and checks run.")
        .with_default("local")
        .with_variables(&["EXECUTOR"]),
    own(
        "pool.remote",
        Text,
        "The git repository through which a pool's code travels: a URL, or an absolute path.",
    )
    .with_variables(&["REMOTE"]),
    own("pool.queue", Text, "The pool's task queue.")
        .with_default("ouroboros")
        .with_variables(&["QUEUE"]),
    own("otel.endpoint", Text, "An OTLP/HTTP collector that gets each finished run's trace."),
    own(
        "checks.sandbox",
        Choice(&["auto", "bubblewrap", "landlock", "seatbelt", "none"]),
        "What confines checks and workers.",
    )
    .with_default("auto"),
    own(
        "checks.network",
        Flag,
        "Let checks use the network, and ports that are open on this machine.",
    )
    .with_default("false"),
    own("checks.env", List, "Names of variables that checks may see."),
    own(
        "checks.files",
        List,
        "Ignored files and folders of the project that checks and workers get a copy of.",
    ),
    own(
        "checks.registry_credentials",
        List,
        "Credential files that the installation of packages may read.",
    ),
    own(
        "checks.cache_megabytes",
        Count(0),
        "How much is kept of bases' results, builds and packages. 0 keeps nothing.",
    )
    .with_default("5000"),
    own(
        "checks.probe_seconds",
        Count(0),
        "How long the search for unpinned lines may take. 0 turns it off. Unset, it is as long as stage 1 took, and at least 20.",
    )
    .with_variables(&["PROBE_SECONDS"]),
    own("checks.max_unpinned", Count(0), "More unpinned lines than this withhold approval."),
    own("checks.browser", Text, "Chromium or Chrome, if it is not on PATH."),
];

impl SettingKey {
    const fn with_default(self, default: &'static str) -> Self {
        Self { default, ..self }
    }

    const fn with_variables(self, variables: &'static [&'static str]) -> Self {
        Self { variables, ..self }
    }

    pub(crate) fn section(&self) -> &'static str {
        self.name.split_once('.').unwrap_or_default().0
    }

    pub(crate) fn leaf(&self) -> &'static str {
        self.name.split_once('.').unwrap_or_default().1
    }

    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        KEYS.iter().find(|key| key.name == name)
    }

    /// Reads a value from a file.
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
            Count(least) if (least..=LARGEST_COUNT).contains(&node.count(name)?) => {
                Ok(node.count(name)?.into())
            }
            Count(least) => refuse(format!("at least {least}, and not astronomical")),
        }
    }

    /// Reads a value as it is typed on a command line or in a variable.
    pub(crate) fn parse(&self, typed: &str) -> Result<Value, Problem> {
        use ouroboros_core::document::Value::{List as Items, Scalar};
        let scalar =
            |text: &str| Node { line: 1, value: Scalar { text: text.trim().into(), quoted: true } };
        let node = match (self.kind, typed) {
            (Flag, "1") => scalar("true"),
            (Flag, "0") => scalar("false"),
            (Mapping, yaml) => Node::parse(yaml)?,
            (List, list) if list.starts_with('[') => Node::parse(list)?,
            // A comma in a command is part of an argument, and does not begin the next.
            (List, list) if self.leaf() != "command" => Node {
                line: 1,
                value: Items(list.split(',').filter(|item| !item.is_empty()).map(scalar).collect()),
            },
            (_, text) => scalar(text),
        };
        self.read(&node).map_err(|problem| Problem { line: None, ..problem })
    }
}
