//! Decides which trees each check runs on, and has a [`CheckRunner`] run it there.
//!
//! Whether a passing check shows anything depends on what it does elsewhere: on the base, and on
//! the candidate with the old tests. So a [`Verifier`] goes through four steps:
//!
//! 1. `change.rs` sorts the change into product code and test material.
//! 2. `trees.rs` mixes the base's and the candidate's parts into the trees that a verdict needs.
//! 3. `verifier.rs` runs each criterion's checks on those trees, and `project_checks.rs` the
//!    project's own. `guard_run.rs` puts the old tests back, `own_tests.rs` tries the worker's, and
//!    `unrun_tests.rs` finds any that nothing ran.
//! 4. `probes.rs` tries whether a check that turned green can turn red again, and `unpinned.rs`
//!    which changed lines no check would miss.
//!
//! Outcomes are handed on as they came. What they mean is decided in `ouroboros_core`, by
//! `trial.rs`, `evidence.rs`, `mechanical.rs` and `verdict.rs`.

mod change;
mod guard_run;
mod own_tests;
mod probes;
mod project_checks;
mod runner;
mod store;
mod test_changes;
mod trees;
mod unpinned;
mod unrun_tests;
mod verifier;
mod work;

pub use self::runner::CheckRunner;
pub use self::store::{GitTrees, TreeStore};
pub use self::verifier::{Verifier, WITH_ONLY_NEW_TESTS};
pub use self::work::WorkToVerify;

#[cfg(test)]
mod tests;
