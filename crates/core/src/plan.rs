//! The plan: units of work, in the order in which they are delivered.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::seed::Criterion;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub units: Vec<Unit>,
}

/// What one worker is asked to do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unit {
    pub number: usize,
    pub criteria: Vec<usize>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unordered {
    #[error("criterion {criterion} depends on criterion {missing}, which does not exist")]
    Missing { criterion: usize, missing: usize },
    #[error("criterion {criterion} is part of a cycle of dependencies")]
    Cycle { criterion: usize },
}

impl Unordered {
    pub fn criterion(&self) -> usize {
        let (Self::Missing { criterion, .. } | Self::Cycle { criterion }) = self;
        *criterion
    }
}

impl Plan {
    /// One unit for each criterion.
    pub fn new(criteria: &[Criterion]) -> Result<Self, Unordered> {
        let units = (1..).zip(order(criteria)?);
        Ok(Self { units: units.map(|(number, c)| Unit { number, criteria: vec![c] }).collect() })
    }
}

/// Criterion numbers in Seed order, except that each comes after those it depends on.
pub(crate) fn order(criteria: &[Criterion]) -> Result<Vec<usize>, Unordered> {
    let needs = |number: usize| criteria[number - 1].depends_on.iter().flatten().copied();
    let mut waiting: BTreeSet<_> = (1..=criteria.len()).collect();
    for &criterion in &waiting {
        if let Some(missing) = needs(criterion).find(|need| !waiting.contains(need)) {
            return Err(Unordered::Missing { criterion, missing });
        }
    }
    let mut order = Vec::new();
    while let Some(&first) = waiting.first() {
        let mut path = BTreeSet::new();
        let mut criterion = first;
        while let Some(need) = needs(criterion).find(|need| waiting.contains(need)) {
            if !path.insert(criterion) {
                return Err(Unordered::Cycle { criterion });
            }
            criterion = need;
        }
        waiting.remove(&criterion);
        order.push(criterion);
    }
    Ok(order)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dependencies_come_first() {
        let ordered = |needs: &[&[usize]]| {
            let criterion =
                |n: &&[usize]| Criterion { depends_on: Some(n.to_vec()), ..<_>::default() };
            order(&needs.iter().map(criterion).collect::<Vec<_>>())
        };
        assert_eq!(ordered(&[&[], &[], &[]]), Ok(vec![1, 2, 3]));
        assert_eq!(ordered(&[&[3], &[], &[2]]), Ok(vec![2, 3, 1]));
        assert_eq!(ordered(&[&[2], &[3], &[2]]), Err(Unordered::Cycle { criterion: 2 }));
        assert_eq!(ordered(&[&[0]]), Err(Unordered::Missing { criterion: 1, missing: 0 }));
    }
}
