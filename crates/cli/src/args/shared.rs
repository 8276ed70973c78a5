//! The flags that many commands have: those that choose agents, and limits.

use std::path::PathBuf;

use clap::Args;
use ouroboros_core::limits::Limits;

#[derive(Args, Default)]
pub(crate) struct AgentArgs {
    /// The agent that does the work, such as claude or codex. `ouroboros doctor` lists them
    #[arg(long, value_name = "NAME")]
    pub(crate) runtime: Option<String>,
    /// What asks, writes checks and judges: an agent's name, or `api`
    #[arg(long, value_name = "NAME")]
    pub(crate) llm_backend: Option<String>,
    /// The model for every role
    #[arg(long, short)]
    pub(crate) model: Option<String>,
    /// At an agent's usage limit, sleep until it resets and then go on
    #[arg(long)]
    pub(crate) wait: bool,
    /// MCP servers whose tools workers get [default: `mcp_servers.yaml` in the state folder]
    #[arg(long, value_name = "FILE")]
    pub(crate) mcp_config: Option<PathBuf>,
    /// Where attempts and checks run: local, or temporal
    #[arg(long, value_name = "NAME", help_heading = "Pool", hide_short_help = true)]
    pub(crate) executor: Option<String>,
    /// The git repository through which a pool's code travels
    #[arg(long, value_name = "URL", help_heading = "Pool", hide_short_help = true)]
    pub(crate) remote: Option<String>,
    /// The pool's task queue [default: ouroboros]
    #[arg(long, value_name = "NAME", help_heading = "Pool", hide_short_help = true)]
    pub(crate) queue: Option<String>,
    #[arg(long, hide = true, overrides_with = "no_pin_models")]
    pub(crate) pin_models: bool,
    #[arg(long, hide = true)]
    pub(crate) no_pin_models: bool,
}

impl AgentArgs {
    /// Each flag that was given, by its name.
    pub(crate) fn overrides(&self) -> Overrides {
        // A job may be resumed from another folder.
        let mcp_config = self.mcp_config.as_ref().map(|path| {
            std::path::absolute(path).unwrap_or_else(|_| path.clone()).display().to_string()
        });
        let pin_models = (self.pin_models || self.no_pin_models).then_some(self.pin_models);
        let flags = [
            ("--runtime", self.runtime.clone()),
            ("--llm-backend", self.llm_backend.clone()),
            ("--model", self.model.clone()),
            ("--executor", self.executor.clone()),
            ("--remote", self.remote.clone()),
            ("--queue", self.queue.clone()),
            ("--pin-models", pin_models.map(|pin| pin.to_string())),
            ("--mcp-config", mcp_config),
            ("--wait", self.wait.then(|| true.to_string())),
        ];
        flags.into_iter().filter_map(|(flag, value)| Some((flag.into(), value?))).collect()
    }
}

/// The values of the flags that choose agents, by the flags' names. A job records them.
pub(crate) type Overrides = std::collections::BTreeMap<String, String>;

#[derive(Args, Clone, Copy)]
#[expect(clippy::struct_field_names, reason = "they are the flags' names")]
pub(crate) struct LimitArgs {
    /// Pause after this much time in all, like 90s, 30m or 2h
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    max_time: Option<u64>,
    /// Pause once this many tokens are spent
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_tokens: Option<u64>,
    /// Pause once this many US dollars are spent
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_cost: Option<f64>,
}

impl From<LimitArgs> for Limits {
    fn from(flags: LimitArgs) -> Self {
        Self { seconds: flags.max_time, tokens: flags.max_tokens, cost_usd: flags.max_cost }
    }
}

/// A time such as `90`, `90s` or `2h`. The bound keeps it small enough to add to a clock.
pub(super) fn seconds(text: &str) -> Result<u64, &'static str> {
    let spelled = || text.parse::<jiff::SignedDuration>().ok()?.as_secs().try_into().ok();
    let seconds = text.parse().ok().or_else(spelled);
    seconds.filter(|seconds| (1..1 << 40).contains(seconds)).ok_or("write it like 90s, 30m or 2h")
}

pub(crate) fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse().ok();
    amount.filter(|amount: &f64| amount.is_finite() && *amount > 0.0).ok_or("write it like 2.50")
}
