//! What calls to agents and models cost.

use serde::{Deserialize, Serialize};

use crate::text::{counted, grouped};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub calls: u64,
    /// This count includes the tokens that were read from a cache.
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The sum of the costs that were reported; absent if none was.
    pub cost_usd: Option<f64>,
    /// Calls whose cost is not in that sum.
    pub unpriced_calls: u64,
}

impl Usage {
    pub fn of_call(input_tokens: u64, output_tokens: u64, cost_usd: Option<f64>) -> Self {
        Self {
            calls: 1,
            input_tokens,
            output_tokens,
            cost_usd,
            unpriced_calls: cost_usd.is_none().into(),
        }
    }

    /// A call that reported nothing.
    pub fn unknown() -> Self {
        Self::of_call(0, 0, None)
    }

    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.calls += more.calls;
        self.unpriced_calls += more.unpriced_calls;
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.cost_usd = self.cost_usd.into_iter().chain(more.cost_usd).reduce(|a, b| a + b);
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |mut sum, more| {
            sum += more;
            sum
        })
    }
}

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let calls = counted(usize::try_from(self.calls).unwrap_or(usize::MAX), "call");
        let tokens = match (self.input_tokens, self.output_tokens) {
            (0, 0) => "tokens unknown".into(),
            (input, output) => format!("{} tokens in, {} out", grouped(input), grouped(output)),
        };
        match (self.cost_usd, self.unpriced_calls) {
            (None, _) => write!(f, "{calls}, {tokens}, cost unknown"),
            (Some(cost), 0) => write!(f, "{calls}, {tokens}, ${cost:.4}"),
            (Some(cost), unpriced) => {
                write!(f, "{calls}, {tokens}, ${cost:.4}, and unknown for {unpriced}")
            }
        }
    }
}
