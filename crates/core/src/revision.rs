//! From what a user says of finished work, to the Seed that asks for it.
//!
//! A model turns the words into changes. It may take a demand away, as Reflect may not, but only
//! where it quotes the user's words for that.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::seed::{Amendment, Difference, Seed};
use crate::text;

/// In characters. Every role is told the text, and pays for it in every call.
pub const LONGEST_REVISION: usize = 20_000;

/// What every role is told that the user's words are an answer to.
const QUESTION: &str = "Having seen the work, what should change? This overrides earlier answers.";

/// What the user wants changed, or their answer to a question about that.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RevisionText {
    pub text: String,
    /// The ids of the review comments that it was made of, so that none is taken twice.
    pub comments: Vec<String>,
}

/// What has come of the user's words.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revised {
    /// How the child Seed differs from its parent, without any hidden check.
    pub differences: Vec<Difference>,
    /// The parent's criteria that the words go against, by number and description.
    pub contradicted: Vec<(usize, String)>,
    pub outdated: Outdated,
}

/// What no longer holds of the earlier contract, although no criterion's words have changed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Outdated {
    /// Names that will no longer exist. Every check that uses one is written again.
    pub names: Vec<String>,
    /// Numbers of criteria that stay as they are, but whose checks expect what is to change.
    pub checks_of: Vec<usize>,
    /// Numbers of the lines of the shared interface that no longer hold.
    pub interface: Vec<usize>,
}

/// The reviser's reply. Every number is one of the Seed as it is now.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Revision {
    /// Only if you cannot go on without an answer.
    pub question: Option<String>,
    /// Criteria that cannot hold together with what is asked now.
    contradicts: Vec<usize>,
    goal: Option<NewGoal>,
    changed_criteria: Vec<Replacement>,
    added_criteria: Vec<String>,
    changed_constraints: Vec<Replacement>,
    added_constraints: Vec<String>,
    /// Criteria whose own command or expected files would refuse the revised work.
    drops_own_checks_of: Vec<usize>,
    /// Assumptions that their words overturn, or that use a name which will no longer exist.
    drops_assumptions: Vec<usize>,
    outdated: Outdated,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
struct NewGoal {
    text: String,
    /// The requester's words that ask for it, exactly.
    asked_for_by: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
struct Replacement {
    number: usize,
    /// Its whole new text, or null to remove it.
    text: Option<String>,
    /// The requester's words that ask for it, exactly.
    asked_for_by: String,
}

impl Revision {
    /// With no model to read them, the words become a constraint, and every check stays.
    pub fn as_constraint(said: &str) -> Self {
        Self { added_constraints: vec![said.into()], ..Self::default() }
    }

    /// The criteria of `parent` that the words go against.
    pub fn contradicted(&self, parent: &Seed) -> Vec<(usize, String)> {
        let named = parent.criteria().filter(|(number, _)| self.contradicts.contains(number));
        named.map(|(number, criterion)| (number, criterion.description.clone())).collect()
    }

    /// The child of `parent` for all that the user has `said`, or why this reply cannot give one.
    pub fn apply(&self, parent: &Seed, said: &str) -> Result<(Seed, Revised), String> {
        self.require_grounds(parent, said)?;

        let mut edited = parent.clone();
        for number in &self.drops_own_checks_of {
            let criterion = &mut edited.acceptance_criteria[number - 1];
            (criterion.verify_command, criterion.output_assertion) = (None, None);
            criterion.expected_artifacts.clear();
        }
        let assumed = (1..).zip(edited.assumptions);
        let kept = assumed.filter(|(number, _)| !self.drops_assumptions.contains(number));
        edited.assumptions = kept.map(|(_, assumption)| assumption).collect();

        let mut child = self.amendment(parent).applied_to(&edited).map_err(|fault| fault.cause)?;
        let differences = parent.public_diff(&child);
        if differences.is_empty() {
            return Err("it changes nothing; if nothing else fits, add a constraint".into());
        }
        for (number, criterion) in child.criteria() {
            let command = criterion.verify_command.as_deref().unwrap_or_default();
            if let Some(name) = self.outdated.name_in(command) {
                return Err(format!(
                    "the own command of what is to be criterion {number} uses `{name}`, so that \
                     criterion must be changed and lose its own checks"
                ));
            }
        }

        // Under `--checks-only` the words are a constraint already.
        if !child.constraints.iter().any(|constraint| constraint == said) {
            let answers = child.kept.entry("requester_answers").or_insert_with(|| json!([]));
            if let Value::Array(answers) = answers {
                answers.push(json!({"question": QUESTION, "answer": said}));
            }
        }
        let (contradicted, outdated) = (self.contradicted(parent), self.outdated.clone());
        Ok((child.child_of(parent, said), Revised { differences, contradicted, outdated }))
    }

    /// Whatever takes a demand away must rest on the user's own words.
    fn require_grounds(&self, parent: &Seed, said: &str) -> Result<(), String> {
        let replacements = self.changed_criteria.iter().chain(&self.changed_constraints);
        let quotes = replacements.map(|replacement| &replacement.asked_for_by);
        for quote in quotes.chain(self.goal.iter().map(|goal| &goal.asked_for_by)) {
            let quote = text::squeeze(quote);
            if quote.is_empty() || !text::squeeze(said).contains(&quote) {
                return Err(format!("{quote:?} is no passage of what the requester has said"));
            }
        }

        let exists = |number: &usize| (1..=parent.acceptance_criteria.len()).contains(number);
        for number in self.contradicts.iter().chain(&self.drops_own_checks_of) {
            if !exists(number) || self.changed_criteria.iter().all(|one| one.number != *number) {
                return Err(format!("criterion {number} must be among the changed criteria too"));
            }
        }
        Ok(())
    }

    fn amendment(&self, parent: &Seed) -> Amendment {
        let public = |text: &str| parent.without_secrets(text.trim());
        let mut amendment = Amendment {
            goal: self.goal.as_ref().map(|goal| public(&goal.text)),
            added: self.added_criteria.iter().map(|text| public(text)).collect(),
            ..Amendment::default()
        };
        for Replacement { number, text, .. } in &self.changed_criteria {
            match text {
                Some(text) => amendment.reworded.push((*number, public(text))),
                None => amendment.removed.push(*number),
            }
        }
        for Replacement { number, text, .. } in &self.changed_constraints {
            amendment.removed_constraints.push(*number);
            amendment.added_constraints.extend(text.as_deref().map(public));
        }
        amendment.added_constraints.extend(self.added_constraints.iter().map(|text| public(text)));
        amendment
    }
}

/// A line for each criterion that a revision goes against, and for each change to the Seed.
pub fn lines_on(contradicted: &[(usize, String)], differences: &[Difference]) -> Vec<String> {
    let against = contradicted.iter().map(|(number, description)| {
        format!("It contradicts criterion {number}: {}", text::headline(description, 200))
    });
    against.chain(differences.iter().map(|one| text::headline(&one.to_string(), 400))).collect()
}

impl Outdated {
    /// The first of the names that `source` uses.
    pub fn name_in(&self, source: &str) -> Option<&str> {
        let mut names = self.names.iter().map(|name| name.trim());
        names.find(|name| !name.is_empty() && text::count_word(source, name) > 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAID: &str = "Call it make_slug,\nand stop dropping dots.";

    fn revised(reply: &Value) -> Result<(Seed, Revised), String> {
        let own = json!({"description": "It makes slugs", "verify_command": "./try slugify"});
        let parent = json!({
            "goal": "Slugs",
            "constraints": ["No packages"],
            "assumptions": ["Text is UTF-8", "Nobody wants dots"],
            "acceptance_criteria": [own, "Dots are dropped"],
        });
        let parent = Seed::parse(parent.to_string().as_bytes()).unwrap();
        serde_json::from_value::<Revision>(reply.clone()).unwrap().apply(&parent, SAID)
    }

    fn change(number: usize, text: Option<&str>, quote: &str) -> Value {
        json!([{"number": number, "text": text, "asked_for_by": quote}])
    }

    #[test]
    fn a_demand_goes_only_where_the_user_is_quoted() {
        let renamed = change(1, Some("make_slug makes slugs"), "make_slug");
        for (reply, fault) in [
            (json!({}), "changes nothing"),
            (json!({"changed_criteria": change(2, None, "keep dots")}), "no passage"),
            (json!({"changed_constraints": change(1, None, " ")}), "no passage"),
            (json!({"goal": {"text": "Less", "asked_for_by": "less"}}), "no passage"),
            (json!({"changed_criteria": change(3, None, "dots")}), "no criterion 3"),
            (json!({"drops_own_checks_of": [1], "added_criteria": ["x"]}), "among the changed"),
            (json!({"contradicts": [2], "added_criteria": ["Dots stay"]}), "among the changed"),
            (json!({"changed_criteria": renamed, "outdated": {"names": ["slugify"]}}), "its own"),
        ] {
            let found = revised(&reply).unwrap_err();
            assert!(found.contains(fault), "{reply}: {found}");
        }
    }

    #[test]
    fn a_contradicted_criterion_is_named_and_the_words_are_kept() {
        let removal = change(2, None, "make_slug, and stop dropping");
        let (child, revised) =
            revised(&json!({"changed_criteria": removal, "contradicts": [2]})).unwrap();
        assert_eq!(child.acceptance_criteria.len(), 1);
        assert_eq!(revised.contradicted, [(2, "Dots are dropped".into())]);
        assert_eq!(child.answers("requester_answers").last().unwrap().1, SAID);
    }

    #[test]
    fn a_guess_that_the_user_has_overturned_is_no_longer_told_to_anyone() {
        let reply = json!({"added_criteria": ["Dots stay"], "drops_assumptions": [2]});
        assert_eq!(revised(&reply).unwrap().0.assumptions, ["Text is UTF-8"]);
    }

    #[test]
    fn a_command_that_is_dropped_is_listed_and_stays_hidden() {
        let renamed = change(1, Some("make_slug makes slugs"), "make_slug");
        let (child, revised) =
            revised(&json!({"changed_criteria": renamed, "drops_own_checks_of": [1]})).unwrap();
        assert_eq!(child.criterion(1).verify_command, None);
        let shown = json!(revised.differences).to_string();
        assert!(shown.contains("verify_command") && !shown.contains("./try"), "{shown}");
    }
}
