//! Changes to a Seed, given part by part.

use super::{Criterion, Seed};
use crate::document::Problem;

/// Changes to a Seed. Numbers are those of the parent, from 1.
#[derive(Debug, Default)]
pub struct Amendment {
    pub goal: Option<String>,
    pub reworded: Vec<(usize, String)>,
    pub added: Vec<String>,
    pub removed: Vec<usize>,
    pub added_constraints: Vec<String>,
    pub removed_constraints: Vec<usize>,
}

impl Amendment {
    pub fn applied_to(self, parent: &Seed) -> Result<Seed, Problem> {
        let count = parent.acceptance_criteria.len();
        for number in self.removed.iter().chain(self.reworded.iter().map(|(number, _)| number)) {
            require_number(*number, count, "criterion")?;
        }
        for number in &self.removed_constraints {
            require_number(*number, parent.constraints.len(), "constraint")?;
        }

        let mut child = parent.clone();
        child.goal = self.goal.unwrap_or(child.goal);
        for (number, description) in self.reworded {
            let criterion = &mut child.acceptance_criteria[number - 1];
            criterion.description = description;
            // The example and the sources were those of the old words.
            criterion.kept.retain(|key, _| !["example", "from", "guessed"].contains(&key.as_str()));
        }

        child.acceptance_criteria = without_criteria(&child, &self.removed);
        child.acceptance_criteria.extend(self.added.into_iter().map(Criterion::new));

        let numbered = (1..).zip(child.constraints);
        let kept = numbered.filter(|(number, _)| !self.removed_constraints.contains(number));
        child.constraints = kept.map(|(_, constraint)| constraint).collect();
        child.constraints.extend(self.added_constraints);

        // Reading it back holds the child to every rule for a Seed. The user never sees that text,
        // so a line of it would mislead.
        Seed::parse(child.to_yaml().as_bytes()).map_err(|problem| Problem { line: None, ..problem })
    }
}

fn require_number(number: usize, count: usize, what: &str) -> Result<(), Problem> {
    if (1..=count).contains(&number) {
        return Ok(());
    }
    let hint = format!("The Seed has {count}, numbered from 1.");
    Err(Problem::new(format!("there is no {what} {number}"), hint))
}

/// The other criteria, with their dependencies renumbered. Without criterion 1, a dependency on
/// `[1, 2]` becomes one on `[1]`.
fn without_criteria(seed: &Seed, removed: &[usize]) -> Vec<Criterion> {
    let numbers = 1..=seed.acceptance_criteria.len();
    let kept: Vec<_> = numbers.filter(|number| !removed.contains(number)).collect();
    let new_number = |old: &usize| kept.iter().position(|number| number == old).map(|at| at + 1);

    let mut criteria = Vec::new();
    for number in &kept {
        let mut criterion = seed.criterion(*number).clone();
        if let Some(needs) = &mut criterion.depends_on {
            *needs = needs.iter().filter_map(new_number).collect();
        }
        criteria.push(criterion);
    }
    criteria
}
