//! `ouroboros.plugin.json`.

use ouroboros_core::document::{Node, Problem, pasted};
use ouroboros_core::{regex, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) const FILE: &str = "ouroboros.plugin.json";
const SCHEMAS: [&str; 5] = ["0.1", "0.2", "0.3", "0.4", "0.6"];

/// What a plugin says of itself. Fields that only describe it are kept as they are, for `plugin
/// inspect`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "struct Manifest")]
pub struct PluginManifest {
    schema_version: String,
    pub name: String,
    pub version: String,
    #[serde(default)]
    pub description: String,
    source: Value,
    pub commands: Vec<DeclaredCommand>,
    capabilities: Vec<Value>,
    pub permissions: Vec<Permission>,
    pub entrypoint: Entrypoint,
    #[serde(default)]
    pub hooks: Vec<Hook>,
    audit: Option<Value>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "struct Command")]
pub struct DeclaredCommand {
    pub namespace: String,
    pub name: String,
    pub summary: String,
    pub usage: String,
    pub risk: Risk,
    #[serde(default)]
    pub requires_confirmation: bool,
    /// Scopes that it needs besides the plugin's required ones.
    #[serde(default)]
    pub permissions: Vec<String>,
    pub timeout_seconds: Option<u32>,
    arguments: Option<Value>,
    result_states: Option<Value>,
    upstream: Option<Value>,
    artifacts: Option<Value>,
    handoff: Option<Value>,
    redaction: Option<Value>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    ReadOnly,
    Write,
    Destructive,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Permission {
    pub scope: String,
    pub risk: Risk,
    pub required: bool,
    #[serde(default)]
    pub reason: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entrypoint {
    r#type: EntrypointKind,
    pub command: String,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum EntrypointKind {
    Command,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hook {
    pub name: HookMoment,
    pub entrypoint: Entrypoint,
    pub failure_policy: FailurePolicy,
    #[serde(default)]
    pub permissions: Vec<String>,
    pub timeout_seconds: Option<u16>,
    description: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HookMoment {
    BeforeInvocation,
    AfterInvocation,
    BeforeToolCall,
    AfterToolCall,
    OnError,
    OnCancel,
    OnRewind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailurePolicy {
    FailOpen,
    FailClosed,
}

impl PluginManifest {
    pub(crate) fn parse(source: &str) -> Result<Self, Problem> {
        let mend = "Correct the manifest.";
        let mut json: Value = serde_json::from_str(source).map_err(|error| {
            Problem::at(
                error.line(),
                format!("not valid JSON: {error}"),
                pasted(source).unwrap_or(mend),
            )
        })?;
        // Of a key that is given twice, a reviewer might read the other one.
        if let Some(twice) = Node::repeated_key(source) {
            return Err(twice);
        }
        drop_extensions(&mut json);
        let commands = json.get_mut("commands").and_then(Value::as_array_mut);
        commands.into_iter().flatten().for_each(drop_extensions);
        let manifest: Self = serde_path_to_error::deserialize(json)
            .map_err(|error| Problem::new(error.to_string(), mend))?;
        manifest.fault().map_or(Ok(manifest), |fault| Err(Problem::new(fault, mend)))
    }

    /// A plugin calls no tool through us, so a hook that is to guard such calls would guard nothing.
    pub(crate) fn require_working_hooks(&self) -> Result<(), Problem> {
        let guards_tools = |hook: &Hook| {
            hook.name == HookMoment::BeforeToolCall
                && hook.failure_policy == FailurePolicy::FailClosed
        };
        if self.hooks.iter().any(guards_tools) {
            return Err(Problem::new(
                format!("{} relies on a `before_tool_call` hook, which never runs here", self.name),
                "Make that check in `before_invocation`, or let the hook fail open.",
            ));
        }
        Ok(())
    }

    /// The first rule that it breaks, of those that its types do not enforce.
    fn fault(&self) -> Option<String> {
        let is_declared = |scope: &String| self.permissions.iter().any(|p| p.scope == *scope);
        let used = self.commands.iter().flat_map(|command| &command.permissions);
        let mut used = used.chain(self.hooks.iter().flat_map(|hook| &hook.permissions));
        let is_scope = |scope| regex!(r"^[a-z][a-z0-9_-]*(?::[a-z0-9_-]+){0,3}$").is_match(scope);
        let closes_late = |hook: &&Hook| {
            hook.failure_policy == FailurePolicy::FailClosed
                && !matches!(hook.name, HookMoment::BeforeInvocation | HookMoment::BeforeToolCall)
        };
        let mut entrypoints = self.hooks.iter().map(|h| &h.entrypoint).chain([&self.entrypoint]);
        Some(if !SCHEMAS.contains(&&*self.schema_version) {
            format!("`schema_version` must be one of {}", SCHEMAS.join(", "))
        } else if !is_name(&self.name) {
            "`name` must be 3 to 64 of a-z, 0-9 and inner hyphens".into()
        } else if !regex!(r"^\d+\.\d+\.\d+(?:[-+][\w.+-]+)?$").is_match(&self.version) {
            "`version` must be like 1.0.0".into()
        } else if self.commands.is_empty() {
            "`commands` is empty".into()
        } else if let Some(odd) = self.permissions.iter().find(|p| !is_scope(&p.scope)) {
            format!("`{}` is not a scope like github:read", odd.scope)
        } else if let Some(scope) = used.find(|scope| !is_declared(scope)) {
            format!("the scope `{scope}` is used, but is not under `permissions`")
        } else if let Some(hook) = self.hooks.iter().find(closes_late) {
            format!("`{}` comes too late to fail closed", text::name(&hook.name))
        } else {
            format!("`{}` is not a command", entrypoints.find(|e| e.words().is_empty())?.command)
        })
    }
}

impl Entrypoint {
    pub(crate) fn words(&self) -> Vec<String> {
        shlex::split(&self.command).unwrap_or_default()
    }
}

/// It becomes a folder's name, so it must not lead elsewhere.
pub(crate) fn is_name(name: &str) -> bool {
    regex!("^[a-z0-9][a-z0-9-]{1,62}[a-z0-9]$").is_match(name)
}

/// Removes the objects under `x-…` keys, which are the author's own and mean nothing to us.
fn drop_extensions(json: &mut Value) {
    if let Some(fields) = json.as_object_mut() {
        fields.retain(|key, value| !(key.starts_with("x-") && value.is_object()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXAMPLE: &str = include_str!("../../../examples/line-count/ouroboros.plugin.json");

    #[test]
    fn each_fault_is_named() {
        PluginManifest::parse(
            &EXAMPLE.replace("\"description\"", "\"x-mine\": {}, \"description\""),
        )
        .unwrap();
        for (from, to, words) in [
            ("\"0.6\"", "\"0.5\"", "schema_version"),
            ("\"name\": \"line-count\"", "\"name\": \"../up\"", "`name` must be"),
            ("\"permissions\"", "\"permisions\"", "unknown field `permisions`"),
            ("\"description\"", "\"version\": \"2.0.0\", \"description\"", "given twice"),
            ("\"risk\": \"read_only\"", "\"risk\": \"none\"", "commands[0].risk"),
            ("\"usage\"", "\"permissions\": [\"net:all\"], \"usage\"", "not under `permissions`"),
            ("sh count.sh", "sh 'count.sh", "is not a command"),
            ("\"type\": \"command\"", "\"type\": \"module\"", "entrypoint"),
            (EXAMPLE, "[]", "Manifest"),
        ] {
            let problem = PluginManifest::parse(&EXAMPLE.replacen(from, to, 1)).unwrap_err();
            assert!(problem.cause.contains(words), "{problem}");
        }
    }
}
