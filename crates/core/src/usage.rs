//! What calls to agents and models cost.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub calls: u64,
    /// Cached tokens included.
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Absent unless every call reported its cost.
    pub cost_usd: Option<f64>,
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.reduce(|a, b| Self {
            calls: a.calls + b.calls,
            input_tokens: a.input_tokens.saturating_add(b.input_tokens),
            output_tokens: a.output_tokens.saturating_add(b.output_tokens),
            cost_usd: a.cost_usd.zip(b.cost_usd).map(|(a, b)| a + b),
        })
        .unwrap_or_default()
    }
}
