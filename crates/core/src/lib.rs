//! The types and rules of the loop, as pure functions: no I/O, no clock, no async.

pub mod ambiguity;
pub mod candidate;
pub mod commit_message;
pub mod confinement;
pub mod consensus;
pub mod contract;
pub mod document;
pub mod drift;
pub mod event;
pub mod evidence;
pub mod evolution;
pub mod follow_up;
#[cfg(test)]
mod fuzz;
pub mod handover;
pub mod id;
pub mod import;
pub mod interview;
pub mod judgement;
pub mod ledger;
pub mod left_out;
pub mod limits;
pub mod log;
pub mod mechanical;
pub mod objection;
pub mod outcome;
pub mod plan;
pub mod probe;
pub mod product;
pub mod project;
pub mod publication;
pub mod qa;
pub mod redact;
pub mod revision;
pub mod routing;
pub mod seed;
pub mod shell;
pub mod sketch;
mod stable_hash;
pub mod text;
pub mod trial;
pub mod unpinned;
pub mod usage;
pub mod verdict;

/// Inputs, and the outputs that Python Ouroboros computed for them: 0.41.0 for the router, else
/// 0.59.9.
#[cfg(test)]
fn vectors(rule: &str) -> Vec<(serde_json::Value, serde_json::Value)> {
    let all: serde_json::Value =
        serde_json::from_str(include_str!("../testdata/vectors.json")).unwrap();
    let cases = all[rule].as_array().unwrap();
    cases.iter().map(|case| (case["input"].clone(), case["output"].clone())).collect()
}
