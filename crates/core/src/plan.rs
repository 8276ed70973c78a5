//! The plan: units of work, and which must wait for which.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::seed::Criterion;

/// More would make a prompt, and a failure, too wide to be of use.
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
}

/// A planner's proposal for one unit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Group {
    /// Criterion numbers.
    pub criteria: Vec<usize>,
    /// Numbers of criteria in other units that must be done first.
    #[serde(default)]
    pub needs: Vec<usize>,
}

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
            (1..=criteria.len()).map(|number| Group { criteria: vec![number], needs: vec![] });
        let mut plan = Self::of_groups(criteria, groups.collect())?;
        for unit in plan.units.iter_mut().skip(1) {
            let undeclared = criteria[unit.criteria[0] - 1].depends_on.is_none();
            unit.after = undeclared.then_some(unit.number - 1);
        }
        Ok(plan)
    }

    /// Only the `open` criteria of a plan that has one in each unit, up to `size` to a unit.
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

    /// The proposed units, except that what the Seed declares wins.
    pub fn of_groups(criteria: &[Criterion], mut groups: Vec<Group>) -> Result<Self, Unordered> {
        let mut home = vec![None; criteria.len()];
        for (at, group) in groups.iter().enumerate() {
            for &criterion in &group.criteria {
                let place = home
                    .get_mut(criterion.wrapping_sub(1))
                    .filter(|_| group.criteria.len() <= LARGEST_UNIT);
                if place.is_none_or(|place| place.replace(at).is_some()) {
                    return Err(Unordered::Misplaced { criterion });
                }
            }
        }
        if let Some(at) = home.iter().position(Option::is_none) {
            return Err(Unordered::Misplaced { criterion: at + 1 });
        }
        let mut waits = Vec::new();
        for (at, Group { criteria: members, needs }) in groups.iter().enumerate() {
            let mut groups_needed = BTreeSet::new();
            for &criterion in members {
                for &missing in criteria[criterion - 1].depends_on.as_ref().unwrap_or(needs) {
                    let group = home.get(missing.wrapping_sub(1)).copied().flatten();
                    let group = group.ok_or(Unordered::Missing { criterion, missing })?;
                    if group != at
                        || criteria[criterion - 1].depends_on.is_some() && missing == criterion
                    {
                        groups_needed.insert(group);
                    }
                }
            }
            waits.push(groups_needed);
        }
        let mut order =
            sort(&waits).map_err(|at| Unordered::Cycle { criterion: groups[at].criteria[0] })?;
        order.retain(|at| !groups[*at].criteria.is_empty());
        let number = |at: &usize| order.iter().position(|placed| placed == at).map(|n| n + 1);
        let unit = |(n, &at): (usize, &usize)| Unit {
            number: n + 1,
            criteria: std::mem::take(&mut groups[at].criteria),
            needs: waits[at].iter().filter_map(number).collect(),
            after: None,
        };
        Ok(Self { units: order.iter().enumerate().map(unit).collect() })
    }
}

/// Indices in their own order, except that each comes after those it waits for; or one on a cycle.
fn sort(waits: &[BTreeSet<usize>]) -> Result<Vec<usize>, usize> {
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
            let groups =
                groups.iter().map(|(c, n)| Group { criteria: c.to_vec(), needs: n.to_vec() });
            sketch(Plan::of_groups(
                &criteria(&[None, None, Some(&[]), Some(&[1])]),
                groups.collect(),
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
