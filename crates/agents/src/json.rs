//! Reading JSON from another program, in which any field may be missing.

use serde_json::Value;

/// Anthropic counts cached input apart, and so do the hosts that follow its format.
pub(crate) const ANTHROPIC_INPUT: [&str; 3] =
    ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(crate) fn sum(counts: &Value, keys: &[&str]) -> u64 {
    keys.iter().filter_map(|key| counts[key].as_u64()).fold(0, u64::saturating_add)
}
