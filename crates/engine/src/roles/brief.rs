//! What every role of a run is told, so that none works from less than the worker does.

use ouroboros_core::seed::{Ontology, Seed};
use ouroboros_core::text;
use serde::Serialize;

/// Every role is told every answer, so a pasted document is cut to this.
const LONGEST_ANSWER: usize = 2_000;

/// Only these parts of the Seed are given to a template, so that none can reach a hidden check.
/// The criteria are left to each prompt, since most are about only some of them.
#[derive(Serialize)]
pub(crate) struct Brief<'a> {
    goal: &'a str,
    constraints: &'a [String],
    answers: Vec<RequesterAnswer>,
    facts: Vec<String>,
    assumptions: &'a [String],
    ontology: &'a Ontology,
    principles: Vec<String>,
    exit_conditions: Vec<String>,
    interface: Vec<&'a str>,
}

#[derive(Serialize)]
struct RequesterAnswer {
    question: String,
    answer: String,
}

impl<'a> Brief<'a> {
    pub(crate) fn new(seed: &'a Seed, interface: Vec<&'a str>) -> Self {
        let told = |text: &str| text::clip(&seed.without_secrets(text), LONGEST_ANSWER).into();
        let answer =
            |(question, answer)| RequesterAnswer { question: told(question), answer: told(answer) };
        Self {
            goal: &seed.goal,
            constraints: &seed.constraints,
            answers: seed.answers("requester_answers").map(answer).collect(),
            facts: seed.answers("repo_facts").map(|(_, fact)| told(fact)).collect(),
            assumptions: &seed.assumptions,
            ontology: &seed.ontology_schema,
            principles: seed.evaluation_principles.iter().map(|p| told(&p.description)).collect(),
            exit_conditions: seed.exit_conditions.iter().map(|c| told(&c.criteria)).collect(),
            interface,
        }
    }

    /// The words by which code is chosen for an excerpt about these criteria.
    pub(crate) fn topic<'c>(&self, criteria: impl IntoIterator<Item = &'c str>) -> String {
        let mut lines = vec![self.goal];
        for criterion in criteria {
            lines.push(criterion);
        }
        lines.extend(self.answers.iter().map(|said| said.answer.as_str()));
        lines.extend(self.facts.iter().map(String::as_str));
        lines.extend(&self.interface);
        lines.join("\n")
    }
}
