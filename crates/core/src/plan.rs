//! The plan: units of work, and which must wait for which.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::routing::Difficulty;
use crate::seed::Criterion;

/// More criteria in one unit would make a prompt, and a failure, too wide to be of use.
pub const LARGEST_UNIT: usize = 6;

/// Every unit comes after those that it waits for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub units: Vec<Unit>,
}

/// What one worker is asked to do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unit {
    pub number: usize,
    pub criteria: Vec<usize>,
    /// Units that must have been merged, and must not have failed.
    pub needs: Vec<usize>,
    /// A unit that must merely have ended.
    pub after: Option<usize>,
    /// As the planner rates it, if there was one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub difficulty: Option<Difficulty>,
}

/// A planner's proposal for one unit.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Group {
    /// Criterion numbers.
    pub criteria: Vec<usize>,
    /// Numbers of criteria in other units that must be done first.
    #[serde(default)]
    pub needs: Vec<usize>,
    #[serde(default)]
    pub difficulty: Option<Difficulty>,
}

/// Why the criteria cannot be put in an order.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unordered {
    #[error("criterion {criterion} depends on criterion {missing}, which does not exist")]
    Missing { criterion: usize, missing: usize },
    #[error("criterion {criterion} is part of a cycle of dependencies")]
    Cycle { criterion: usize },
    #[error(
        "criterion {criterion} must be in exactly one unit, of at most {LARGEST_UNIT} criteria"
    )]
    Misplaced { criterion: usize },
}

impl Unordered {
    pub fn criterion(&self) -> usize {
        let (Self::Missing { criterion, .. }
        | Self::Cycle { criterion }
        | Self::Misplaced { criterion }) = self;
        *criterion
    }
}

impl Plan {
    /// One unit for each criterion. One that declares no dependencies keeps its place in the Seed.
    pub fn in_seed_order(criteria: &[Criterion]) -> Result<Self, Unordered> {
        let groups =
            (1..=criteria.len()).map(|number| Group { criteria: vec![number], ..Group::default() });
        let mut plan = Self::of_groups(criteria, &groups.collect::<Vec<_>>())?;
        for unit in plan.units.iter_mut().skip(1) {
            let undeclared = criteria[unit.criteria[0] - 1].depends_on.is_none();
            unit.after = undeclared.then_some(unit.number - 1);
        }
        Ok(plan)
    }

    /// Cuts a plan that has one criterion in each unit down to the `open` criteria, and puts up to
    /// `size` of those in a unit. Of criteria 1 to 5, with 2, 3 and 5 open and a size of 2, the
    /// units are `2, 3` and `5`.
    #[must_use]
    pub fn only(mut self, open: &[usize], size: usize) -> Self {
        self.units.retain(|unit| open.contains(&unit.criteria[0]));
        let number =
            |old: &usize| Some(self.units.iter().position(|unit| unit.number == *old)? / size + 1);
        let unit = |(n, parts): (usize, &[Unit])| {
            let needs = parts.iter().flat_map(|part| &part.needs).filter_map(number);
            let follows = n > 1 && parts.iter().any(|part| part.after.is_some());
            Unit {
                number: n,
                criteria: parts.iter().map(|part| part.criteria[0]).collect(),
                needs: needs
                    .filter(|need| *need != n)
                    .collect::<BTreeSet<_>>()
                    .into_iter()
                    .collect(),
                after: follows.then_some(n - 1),
                difficulty: None,
            }
        };
        Self { units: (1..).zip(self.units.chunks(size)).map(unit).collect() }
    }

    /// For each unit, the longest chain of units that it builds on.
    pub fn depths(&self) -> Vec<usize> {
        self.units.iter().fold(Vec::new(), |mut depths, unit| {
            depths.push(unit.needs.iter().map(|need| depths[need - 1] + 1).max().unwrap_or(0));
            depths
        })
    }

    /// The proposed units in an order in which they can be done. A criterion's own `depends_on`
    /// replaces what its group is said to need.
    pub fn of_groups(criteria: &[Criterion], groups: &[Group]) -> Result<Self, Unordered> {
        let group_of = group_of_each_criterion(criteria.len(), groups)?;
        let mut waits = Vec::new();
        for (at, group) in groups.iter().enumerate() {
            waits.push(groups_needed_by(at, group, criteria, &group_of)?);
        }

        let mut order = topological_order(&waits)
            .map_err(|at| Unordered::Cycle { criterion: groups[at].criteria[0] })?;
        order.retain(|at| !groups[*at].criteria.is_empty());

        let number = |at: &usize| order.iter().position(|placed| placed == at).map(|n| n + 1);
        let unit = |(n, &at): (usize, &usize)| Unit {
            number: n + 1,
            criteria: groups[at].criteria.clone(),
            needs: waits[at].iter().filter_map(number).collect(),
            after: None,
            difficulty: groups[at].difficulty,
        };
        Ok(Self { units: order.iter().enumerate().map(unit).collect() })
    }
}

/// For each criterion, the index of the one group that has it.
fn group_of_each_criterion(count: usize, groups: &[Group]) -> Result<Vec<usize>, Unordered> {
    let mut group_of = vec![None; count];
    for (at, group) in groups.iter().enumerate() {
        for &criterion in &group.criteria {
            match group_of.get_mut(criterion.wrapping_sub(1)) {
                Some(place @ None) if group.criteria.len() <= LARGEST_UNIT => *place = Some(at),
                _ => return Err(Unordered::Misplaced { criterion }),
            }
        }
    }
    let placed = |(criterion, group): (usize, Option<usize>)| {
        group.ok_or(Unordered::Misplaced { criterion })
    };
    (1..).zip(group_of).map(placed).collect()
}

/// The indices of the groups that the group at `at` must wait for.
fn groups_needed_by(
    at: usize,
    group: &Group,
    criteria: &[Criterion],
    group_of: &[usize],
) -> Result<BTreeSet<usize>, Unordered> {
    let mut needed = BTreeSet::new();
    for &criterion in &group.criteria {
        let declared = criteria[criterion - 1].depends_on.as_ref();
        for &other in declared.unwrap_or(&group.needs) {
            let Some(&others_group) = group_of.get(other.wrapping_sub(1)) else {
                return Err(Unordered::Missing { criterion, missing: other });
            };
            // A need within the group is met by doing the group. But a criterion that the Seed
            // makes depend on itself is kept, so that it is reported as a cycle.
            if others_group != at || (declared.is_some() && other == criterion) {
                needed.insert(others_group);
            }
        }
    }
    Ok(needed)
}

/// The indices in their own order, except that each comes after those that it waits for. The error
/// is an index that lies on a cycle.
fn topological_order(waits: &[BTreeSet<usize>]) -> Result<Vec<usize>, usize> {
    let mut waiting: BTreeSet<_> = (0..waits.len()).collect();
    let mut order = Vec::new();
    while let Some(mut at) = waiting.first().copied() {
        let mut path = BTreeSet::new();
        while let Some(&earlier) = waits[at].iter().find(|earlier| waiting.contains(earlier)) {
            if !path.insert(at) {
                return Err(at);
            }
            at = earlier;
        }
        waiting.remove(&at);
        order.push(at);
    }
    Ok(order)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn criteria(depends_on: &[Option<&[usize]>]) -> Vec<Criterion> {
        let criterion =
            |n: Option<&[usize]>| Criterion { depends_on: n.map(Vec::from), ..<_>::default() };
        depends_on.iter().copied().map(criterion).collect()
    }

    /// Such as `1,2 3<1 4~2`: each unit's criteria, the units it needs, and the one it follows.
    fn sketch(plan: Result<Plan, Unordered>) -> String {
        let list =
            |numbers: &[usize]| numbers.iter().map(usize::to_string).collect::<Vec<_>>().join(",");
        let unit = |unit: &Unit| {
            let needs = if unit.needs.is_empty() {
                String::new()
            } else {
                format!("<{}", list(&unit.needs))
            };
            format!(
                "{}{needs}{}",
                list(&unit.criteria),
                unit.after.map(|n| format!("~{n}")).unwrap_or_default()
            )
        };
        plan.map_or_else(
            |e| e.to_string(),
            |plan| plan.units.iter().map(unit).collect::<Vec<_>>().join(" "),
        )
    }

    #[test]
    fn dependencies_come_first_and_the_rest_keep_their_order() {
        let plan = |depends_on| sketch(Plan::in_seed_order(&criteria(depends_on)));
        assert_eq!(plan(&[None, None, Some(&[])]), "1 2~1 3");
        assert_eq!(plan(&[Some(&[3]), Some(&[]), Some(&[2])]), "2 3<1 1<2");
        assert!(plan(&[Some(&[2]), Some(&[3]), Some(&[2])]).contains("2 is part of a cycle"));
        assert!(plan(&[Some(&[0])]).contains("does not exist"));
    }

    #[test]
    fn a_proposal_yields_to_the_seed() {
        let plan = |groups: &[(&[usize], &[usize])]| {
            let groups = groups.iter().map(|(c, n)| Group {
                criteria: c.to_vec(),
                needs: n.to_vec(),
                difficulty: None,
            });
            sketch(Plan::of_groups(
                &criteria(&[None, None, Some(&[]), Some(&[1])]),
                &groups.collect::<Vec<_>>(),
            ))
        };
        assert_eq!(plan(&[(&[4], &[]), (&[1, 2], &[2]), (&[3], &[1])]), "1,2 4<1 3");
        assert!(plan(&[(&[1, 2], &[4]), (&[3, 4], &[])]).contains("cycle"));
        assert!(plan(&[(&[1, 2, 3], &[])]).contains("criterion 4 must be in exactly one"));
        assert!(
            plan(&[(&[1, 2, 3, 4], &[]), (&[2], &[])])
                .contains("criterion 2 must be in exactly one")
        );
    }
}
