//! Evolution: how one generation's Seed follows from the last, and when to stop.

mod inherited;
mod lineage;
mod reflection;
mod stuck;

use std::collections::BTreeMap;

pub use self::inherited::InheritedWork;
pub use self::lineage::{
    EvolutionTarget, Generation, Lineage, MOST_GENERATIONS, Rewind, Score, StopReason,
};
pub use self::reflection::Reflection;
pub use self::stuck::{AttemptTrace, Pattern, Persona, PersonaNudge};
use crate::seed::Field;

/// At this similarity an ontology has converged.
pub const CONVERGED: f64 = 0.95;

/// From 0 to 1: 0.5 for shared names, 0.3 for their types, 0.2 for their descriptions too.
pub fn similarity(old: &[Field], new: &[Field]) -> f64 {
    let [old, new] =
        [old, new].map(|fields| fields.iter().map(|f| (&f.name, f)).collect::<BTreeMap<_, _>>());
    let shared: Vec<_> = old.iter().filter_map(|(name, old)| Some((old, new.get(name)?))).collect();
    let typed = || shared.iter().filter(|(old, new)| old.kind == new.kind);
    let exact = typed().filter(|(old, new)| old.description == new.description);
    let all = old.len() + new.len() - shared.len();
    if all == 0 {
        return 1.0;
    }
    0.5 * share(shared.len(), all)
        + 0.3 * share(typed().count(), all)
        + 0.2 * share(exact.count(), all)
}

/// From 0 to 1, and 0 of nothing.
#[expect(clippy::cast_precision_loss, reason = "a Seed's lists are short")]
pub fn share(part: usize, whole: usize) -> f64 {
    part.min(whole) as f64 / whole.max(1) as f64
}

#[cfg(test)]
mod tests;
