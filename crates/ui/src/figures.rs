//! Time, tokens and money, written so that a part is never taken for the whole.

use ouroboros_core::text::{self, grouped};
use ouroboros_engine::{Inspection, SpendLine};
use serde::Serialize;

const UNKNOWN: &str = "unknown";

/// Something that a run spends, against its limit.
#[derive(Debug, Serialize)]
pub(crate) struct Gauge {
    pub(crate) name: &'static str,
    pub(crate) spent: String,
    pub(crate) limit: Option<String>,
    /// What `spent` lacks, if it is only a part.
    pub(crate) gap: Option<String>,
}

/// `more` is the number of seconds that have passed since the run was read.
pub(crate) fn gauges(run: &Inspection, more: u64) -> [Gauge; 4] {
    let (in_all, limits) = (&run.spending.in_all, run.report.limits);
    let calls = in_all.usage.calls;
    let gap = |silent: u64| {
        (1..calls).contains(&silent).then(|| format!("unknown for {silent} of {calls} calls"))
    };
    [
        Gauge {
            name: "Time",
            spent: clock(run.report.active_seconds + more),
            limit: limits.seconds.map(clock),
            gap: None,
        },
        Gauge { name: "Calls", spent: grouped(calls), limit: None, gap: None },
        Gauge {
            name: "Tokens",
            spent: tokens(in_all.usage.tokens(), in_all),
            limit: limits.tokens.map(grouped),
            gap: gap(in_all.uncounted_calls),
        },
        Gauge {
            name: "Cost",
            spent: cost(in_all),
            limit: limits.cost_usd.map(dollars),
            gap: gap(in_all.usage.unpriced_calls),
        },
    ]
}

/// A row of the table of costs: its name, calls, tokens in, tokens out and cost.
pub(crate) fn spend_row(line: &SpendLine) -> [String; 5] {
    [
        text::capitalised(&line.name.replace('-', " ")),
        grouped(line.usage.calls),
        tokens(line.usage.input_tokens, line),
        tokens(line.usage.output_tokens, line),
        cost(line),
    ]
}

fn tokens(count: u64, line: &SpendLine) -> String {
    match line.uncounted_calls {
        0 => grouped(count),
        _ if line.usage.tokens() == 0 => UNKNOWN.into(),
        _ => format!("≥{}", grouped(count)),
    }
}

fn cost(line: &SpendLine) -> String {
    match (line.usage.cost_usd, line.usage.unpriced_calls) {
        (None, _) => UNKNOWN.into(),
        (Some(cost), 0) => dollars(cost),
        (Some(cost), _) => format!("≥{}", dollars(cost)),
    }
}

/// Such as `$1,204.50`. A small sum gets two more places, so that it does not look like nothing.
fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.01 {
        return format!("${amount:.4}");
    }
    let rounded = format!("{amount:.2}");
    let (whole, cents) = rounded.split_at(rounded.len() - ".00".len());
    format!("${}{cents}", grouped(whole))
}

/// Such as `0:07` or `1:02:03`.
pub(crate) fn clock(seconds: u64) -> String {
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
        (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
    }
}
