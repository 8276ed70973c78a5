//! Every command, flag, setting and variable of Python Ouroboros 0.59.9 that has no twin here.

use self::Translation::{Means, PassedOver, Refused, ValueOnly};

/// What becomes of a command or a flag.
pub(super) enum Translation {
    /// These words of ours take its place.
    Means(&'static str),
    /// The flag goes, and its value stays as a positional argument.
    ValueOnly,
    /// It is named on stderr with this reason, and the command goes on.
    PassedOver(&'static str),
    /// Passing it over would do something else than was asked.
    Refused(&'static str),
}

/// Flags that share a translation.
pub(super) struct ForeignFlags {
    /// The command that has them. If it is empty, any may.
    pub(super) command: &'static str,
    /// With a space between each two.
    pub(super) names: &'static str,
    /// Whether the word after the flag goes with it.
    pub(super) takes_value: bool,
    pub(super) translation: Translation,
}

const fn flags(
    command: &'static str,
    names: &'static str,
    translation: Translation,
) -> ForeignFlags {
    ForeignFlags { command, names, takes_value: false, translation }
}

impl ForeignFlags {
    const fn with_value(self) -> Self {
        Self { takes_value: true, ..self }
    }
}

const HOME: &str = "`OUROBOROS_HOME` moves the whole state folder.";
const SANDBOX: &str = "Each host gets the least that does the job, inside our sandbox.";
const SPLIT: &str = "A failing unit is halved, at most twice.";
const CHECKS: &str = "Checks are always written and always decide, unless you use `--checks-only`.";
const PAUSE: &str = "A host's own limit pauses the run, and `resume` goes on.";
const NO_TELEMETRY: &str = "There is no telemetry.";

pub(super) static COMMANDS: &[(&str, Translation)] = &[
    ("codex doctor", Means("doctor")),
    ("codex refresh", Means("setup refresh --runtime codex")),
    ("zcode start", Means("interview --runtime zcode")),
    ("zcode qa", Means("qa --runtime zcode")),
    ("zcode run", Means("run --runtime zcode")),
    (
        "config undo",
        Refused("`config show` says where each value comes from, and `config set` changes one."),
    ),
    ("artifacts", Refused("Use `cleanup`, `report` and `replay`.")),
    ("harness", Refused("Use `status ID --events` and `lineage diff`.")),
    ("workflow-ir", Refused("`run SEED --dry-run` shows the plan.")),
];

pub(super) static FLAGS: &[ForeignFlags] = &[
    flags("", "--debug -d", PassedOver("`job events ID` has every step.")),
    flags("", "--orchestrator -o", PassedOver("An agent is always used.")),
    flags(
        "",
        "--state-dir --lockfile --trust-root --cache-root --plugin-home-root \
         --catalog-state",
        Refused(HOME),
    ),
    flags(
        "",
        "--install-completion --show-completion",
        Refused("Use `ouroboros completions SHELL`."),
    ),
    flags("run", "--no-orchestrator -O", Refused("`--dry-run` shows the plan and spends nothing.")),
    flags("run", "--no-auto-evaluate --no-check-package", Means("--checks-only")),
    flags(
        "run",
        "--auto-evaluate --auto-evolve --check-package",
        PassedOver("That is the default."),
    ),
    flags("run", "--no-qa", PassedOver("A run has no QA step.")),
    flags("run", "--mcp-tool-prefix", PassedOver("A tool has its server's name.")).with_value(),
    flags("run", "--max-decomposition-depth", PassedOver(SPLIT)).with_value(),
    flags(
        "run",
        "--skip-completed",
        Refused("`resume` repeats nothing. Mark what is done already with `preserves: true`."),
    ),
    flags("status", "--session-id --execution-id", ValueOnly),
    flags(
        "job",
        "--view --cursor",
        PassedOver("`--json` has everything, and `wait` waits for the end."),
    )
    .with_value(),
    flags("resume", "--all -a --list -l", PassedOver("Without an id, all are listed.")),
    flags("cancel", "--list -l", PassedOver("Without an id, all are listed.")),
    flags(
        "config",
        "--web --host --port --no-browser",
        Refused("`ouroboros tui` changes settings, and `ouroboros dashboard` shows them."),
    ),
    flags("mcp info", "--runtime --llm-backend", PassedOver("The tools are the same for all."))
        .with_value(),
    flags("detect", "--backend", PassedOver("Detection calls no model.")).with_value(),
    flags("cleanup", "--state-all", PassedOver("`--older-than DAYS` forgets runs.")),
    flags(
        "plugin",
        "--audit-log",
        Refused("`plugin inspect` shows the audit events, which are always kept."),
    ),
    flags("update", "--prerelease", Refused("Point `update.url` at that release.")),
];

/// Keys, with a space between each two, and what stands in their place.
/// A section's name stands for all its keys that are not ours.
pub(crate) static UNREAD_KEYS: &[(&str, &str)] = &[
    (
        "orchestrator.permission_mode orchestrator.opencode_permission_mode \
         llm.permission_mode llm.opencode_permission_mode",
        SANDBOX,
    ),
    (
        "orchestrator.reasoning_effort orchestrator.default_max_turns llm_profiles \
         llm_role_profiles",
        "The host's own settings hold.",
    ),
    (
        "orchestrator.opencode_mode orchestrator.dsh_config_path \
         orchestrator.verify_bash_path",
        "OpenCode and dsh are started as they need, and bash comes from PATH.",
    ),
    ("orchestrator.ourocode_cli_path", "Add it under `orchestrator.acp_agents`."),
    ("orchestrator.usage_limit_pause_hours", PAUSE),
    (
        "orchestrator.use_worktrees orchestrator.worktree_root \
         orchestrator.worktree_cleanup",
        "Work is always on a branch, and `cleanup` removes that.",
    ),
    (
        "llm.ontology_analysis_model llm.context_compression_model",
        "Use `resilience.reflect_model`. Nothing is compressed by a model.",
    ),
    (
        "economics.default_tier economics.escalation_threshold \
         economics.downgrade_success_streak execution.default_policy",
        "The router decides. `models.default` may name a tier.",
    ),
    (
        "execution.auto_evaluate execution.run_verify_commands \
         execution.transcript_verifier boundary",
        CHECKS,
    ),
    ("execution.exec_sandbox", "Use `checks.sandbox`."),
    (
        "execution.decomposition_mode execution.n_version_tournament \
         execution.max_iterations_per_ac",
        SPLIT,
    ),
    (
        "execution.context_pack execution.project_guidance",
        "Workers get a summary, and hosts read the project's AGENTS.md.",
    ),
    ("execution.tui_autolaunch", "Run `ouroboros tui`."),
    (
        "seed.verify_command_gate",
        "`seed check` names such criteria, and they are never approved unseen.",
    ),
    (
        "runtime_controls",
        "Use `limits.run_seconds`, `limits.attempt_seconds` and `limits.silence_seconds`.",
    ),
    (
        "evaluation consensus clarification drift resilience",
        "Thresholds and stages are fixed. Its `consensus.threshold` of 0.67 would refuse \
         two votes of three.",
    ),
    ("logging", "`job events ID` has every step."),
    ("telemetry", NO_TELEMETRY),
];

/// The same for variables, without `OUROBOROS_`. A `*` stands for any ending.
pub(crate) static UNREAD_VARIABLES: &[(&str, &str)] = &[
    ("AGENT_PERMISSION_MODE LLM_PERMISSION_MODE OPENCODE_PERMISSION_MODE", SANDBOX),
    (
        "RUNTIME_PROFILE AGENT_REASONING_EFFORT DSH_CONFIG_PATH VERIFY_BASH CLI",
        "The host's own settings hold, and programs come from PATH.",
    ),
    (
        "VALIDATION_MODEL DETECTOR_MODEL ONTOLOGY_ANALYSIS_MODEL \
         CONTEXT_COMPRESSION_MODEL",
        "There is no such call.",
    ),
    ("MODEL_TIER_ROUTING", "Naming a model turns routing off."),
    ("CHECK_PACKAGE EVOLVE_STAGE1 SHADOW_REPLAY", CHECKS),
    ("EXEC_SANDBOX", "Use `checks.sandbox`."),
    ("MAX_DECOMPOSITION_DEPTH", SPLIT),
    ("USAGE_LIMIT_PAUSE_HOURS BACKEND_LIMITS", PAUSE),
    ("PHASE_TIMEOUT_* GENERATION_*", "Use `--max-time`, or the `limits` settings."),
    ("AUTO_INVESTIGATOR_* CONTEXT_PACK", "The code is always read, within fixed limits."),
    ("PLUGIN_LOCKFILE PLUGIN_TRUST_ROOT TOOL_CAPABILITIES", HOME),
    (
        "ALLOW_LOCAL_TRANSPORT REQUIRE_CLIENT_GATES",
        "Local servers are allowed, and the engine holds every gate.",
    ),
    (
        "DASHBOARD LOG_LEVEL",
        "The dashboard starts only when asked, and `job events ID` has every step.",
    ),
    ("TELEMETRY POSTHOG_* FIRST_COMMAND_SURFACE IO_JOURNAL_PREVIEWS", NO_TELEMETRY),
];
