//! Tells a group whose tests were all skipped from one that has passed. Runners call both passed.

use ouroboros_core::outcome::Test;

/// The results that wait for their group's, from a runner that gives a group's after its parts'.
#[derive(Default)]
pub(crate) struct OpenGroups(Vec<(usize, Test)>);

impl OpenGroups {
    /// What the next `result` comes to, given the more deeply indented ones just before it.
    pub(crate) fn settle(&mut self, indentation: usize, result: Test) -> Test {
        let outer = self.0.iter().rposition(|(other, _)| *other <= indentation);
        let parts = self.0.split_off(outer.map_or(0, |outer| outer + 1));
        let result = result_of_group(result, parts.into_iter().map(|(_, part)| part));
        self.0.push((indentation, result));
        result
    }
}

pub(crate) fn result_of_group(own: Test, parts: impl Iterator<Item = Test>) -> Test {
    let are_all_skipped = parts.map(|part| part == Test::Skipped).reduce(|all, one| all && one);
    if own == Test::Passed && are_all_skipped == Some(true) { Test::Skipped } else { own }
}
