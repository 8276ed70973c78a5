//! An interview's record: the request, each round and each answer, and what follows from them.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ambiguity::Clarity;
use crate::ledger::{EntryStatus, Ledger, LedgerEntry, Section, Source};
use crate::{regex, text};

/// What the user asked for, before any question.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    pub text: String,
    pub folder: PathBuf,
    /// A summary of the code that is already there, if there is any.
    pub codebase: Option<String>,
    /// Summaries of other repositories, from the registry.
    pub references: Vec<String>,
    /// It leads to a product's requirements, not to a Seed.
    pub product: bool,
    /// The GitHub issue that the text is from, as `owner/name#12`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub issue: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub number: usize,
    pub clarity: Clarity,
    pub ambiguity: f64,
    pub open_points: Vec<String>,
    /// The first of `questions`, which is all that the earliest journals have.
    pub question: String,
    #[serde(default)]
    pub questions: Vec<Question>,
    #[serde(default)]
    pub facts: Vec<Fact>,
    /// What the request itself settles, in its own words.
    #[serde(default)]
    pub stated: Vec<Point>,
    /// What the request takes for granted.
    #[serde(default)]
    pub assumptions: Vec<Point>,
    #[serde(default)]
    pub goal: String,
    #[serde(default)]
    pub criteria: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    #[schemars(length(min = 1, max = 400))]
    pub text: String,
    #[serde(default)]
    #[schemars(length(max = 4), inner(length(max = 200)))]
    pub options: Vec<String>,
    #[serde(default)]
    pub section: Section,
    /// The decision, in a word or two. The same decision always has the same topic.
    #[serde(default)]
    #[schemars(length(max = 40))]
    pub topic: String,
    #[serde(default)]
    pub stakes: Stakes,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stakes {
    #[default]
    Ordinary,
    Credentials,
    Payments,
    Destructive,
    Production,
    Legal,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Point {
    pub section: Section,
    #[schemars(length(max = 40))]
    pub topic: String,
    #[schemars(length(max = 200))]
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fact {
    #[schemars(length(max = 40))]
    pub topic: String,
    #[schemars(length(max = 300))]
    pub finding: String,
    pub path: String,
    pub line: usize,
    #[schemars(length(max = 200))]
    pub quote: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    pub question: String,
    pub answer: String,
    pub manner: Manner,
    /// The number of the answer that this one corrects.
    pub replaces: Option<usize>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Manner {
    #[default]
    Said,
    /// Left to us, by the requester or for want of one.
    Guessed,
    Deferred,
    /// Reported by an agent from code or research, which nobody checked.
    Observed,
}

/// The goal as the requester confirmed or rewrote it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Goal {
    pub text: String,
}

impl Stakes {
    /// A second line of defence, for English only. The first is the interviewer's own flag.
    pub fn of(text: &str) -> Self {
        let patterns = [
            (
                Self::Credentials,
                regex!(concat!(
                    r"(?i)\b(?:our|my|real|live|prod(?:uction)?|which)(?: \w+){0,2} ",
                    r"(?:credentials?|(?:api|secret|access|private) (?:keys?|tokens?))\b"
                )),
            ),
            (
                Self::Production,
                regex!(concat!(
                    r"(?i)\b(?:(?:to|in|on|against) prod(?:uction)?",
                    r"(?:\s*$|[.,;:?]| (?:with|using|and)\b)",
                    r"|prod(?:uction)? (?:\w+ )?",
                    r"(?:database|db|server|cluster|account|bucket|password|token|key)s?\b)",
                )),
            ),
            (
                Self::Payments,
                regex!(concat!(
                    r"(?i)\b(?:charge|bill|refund) (?:\w+ ){0,2}(?:cards?|customers)\b",
                    r"|\breal (?:money|payments?)\b"
                )),
            ),
            (
                Self::Destructive,
                regex!(concat!(
                    r"(?i)\b(?:wipe|purge|drop|erase|delete) (?:all |every )?",
                    r"(?:our|the existing|the live|real) "
                )),
            ),
        ];
        let found = patterns.into_iter().find(|(_, pattern)| pattern.is_match(text));
        found.map_or(Self::Ordinary, |(stakes, _)| stakes)
    }
}

impl Fact {
    /// The line of `file` that holds the quotation: the nearest to the one that was named.
    pub fn locate(&self, file: &str) -> Option<usize> {
        const SHORTEST_QUOTE: usize = 8;
        let first = self.quote.lines().map(text::squeeze).find(|line| !line.is_empty())?;
        let quote = text::squeeze(&self.quote);
        if quote.chars().count() < SHORTEST_QUOTE || !text::squeeze(file).contains(&quote) {
            return None;
        }
        let holders = (1..).zip(file.lines()).filter(|(_, l)| text::squeeze(l).contains(&first));
        holders.map(|(number, _)| number).min_by_key(|number: &usize| number.abs_diff(self.line))
    }

    pub fn place(&self) -> String {
        format!("{}:{}", self.path, self.line)
    }
}

/// An interview as it stands, folded from its events.
#[derive(Debug, Clone, Default)]
pub struct Transcript {
    pub request: Request,
    pub rounds: Vec<Round>,
    /// As they stand, after any corrections. The first is number 1.
    pub answers: Vec<Answer>,
    pub goal: Option<String>,
    /// The last round's questions that have no answer yet.
    pub pending: Vec<Question>,
    /// How many answers and corrections there have been.
    pub turns: usize,
}

impl Transcript {
    /// The question that the request's own words raise, until someone has answered it.
    pub fn stakes_question(&self) -> Option<Question> {
        let stakes = Stakes::of(&self.request.text);
        if stakes == Stakes::Ordinary {
            return None;
        }

        // An answer is stored with its question's words, so rewording these asks paused autos
        // again.
        let text = format!(
            "The goal touches real stakes ({}). What may the work use and change, \
             and what stands in for the real thing while it is built and checked? \
             Name a secret's variable, never its value.",
            crate::text::name(&stakes)
        );
        let mut answers = self.answers.iter();
        if answers.any(|answer| answer.question == text && answer.manner == Manner::Said) {
            return None;
        }
        Some(Question { text, stakes, section: Section::RuntimeContext, ..Question::default() })
    }

    /// The questions that a paused `auto` waits on, in the order in which it takes their answers.
    pub fn awaited_questions(&self) -> Vec<Question> {
        match self.stakes_question() {
            Some(question) => vec![question],
            None => self.pending.clone(),
        }
    }

    pub fn ask(&mut self, mut round: Round) {
        if round.questions.is_empty() && !round.question.is_empty() {
            round.questions.push(Question { text: round.question.clone(), ..Question::default() });
        }
        self.pending.clone_from(&round.questions);
        self.rounds.push(round);
    }

    pub fn answer(&mut self, answer: Answer) {
        self.turns += 1;
        // A goal was confirmed for the answers until then, so it must be confirmed again.
        self.goal = None;
        if let Some(earlier) = answer.replaces.and_then(|n| self.answers.get_mut(n.wrapping_sub(1)))
        {
            *earlier = answer;
            // The open questions may follow from the answer that was withdrawn.
            self.pending.clear();
        } else {
            self.pending.retain(|question| question.text != answer.question);
            self.answers.push(answer);
        }
    }

    pub fn facts(&self) -> impl Iterator<Item = &Fact> {
        self.rounds.iter().flat_map(|round| &round.facts)
    }

    pub fn question(&self, text: &str) -> Option<&Question> {
        self.rounds.iter().flat_map(|round| &round.questions).rfind(|asked| asked.text == text)
    }

    /// Questions that were put off, and never answered since.
    pub fn deferred(&self) -> Vec<&str> {
        let is_put_off = |question: &&str| {
            let last = self.answers.iter().rfind(|answer| answer.question == **question);
            last.is_some_and(|answer| answer.manner == Manner::Deferred)
        };
        let mut questions: Vec<_> =
            self.answers.iter().map(|answer| answer.question.as_str()).filter(is_put_off).collect();
        questions.dedup();
        questions
    }

    /// Every decision so far. The order of entering matters, since each entry is settled against
    /// those before it.
    pub fn ledger(&self) -> Ledger {
        let mut ledger = Ledger::default();
        let request = &self.request.text;
        ledger.enter(entry("R".into(), Section::Goal, "request", request, Source::UserGoal));
        if let Some(goal) = &self.goal {
            ledger.enter(entry("G".into(), Section::Goal, "goal", goal, Source::UserGoal));
        }

        let stated = self.rounds.iter().flat_map(|round| &round.stated);
        for (n, Point { section, topic, text }) in (1..).zip(stated) {
            ledger.enter(entry(format!("R{n}"), *section, topic, text, Source::UserGoal));
        }
        for (n, fact) in (1..).zip(self.facts()) {
            ledger.enter(fact_entry(format!("F{n}"), fact));
        }
        let assumed = self.rounds.last().into_iter().flat_map(|round| &round.assumptions);
        for (n, Point { section, topic, text }) in (1..).zip(assumed) {
            ledger.enter(entry(format!("H{n}"), *section, topic, text, Source::Assumption));
        }
        for (n, answer) in (1..).zip(&self.answers) {
            ledger.enter(self.answer_entry(format!("A{n}"), answer));
        }
        let blocking = self.pending.iter().filter(|asked| asked.stakes != Stakes::Ordinary);
        for (n, asked) in (1..).zip(blocking) {
            let id = format!("B{n}");
            ledger.enter(entry(id, asked.section, ledger_key(asked), &asked.text, Source::Blocker));
        }
        ledger
    }

    fn answer_entry(&self, id: String, answer: &Answer) -> LedgerEntry {
        let unlisted = Question { text: answer.question.clone(), ..Question::default() };
        let asked = self.question(&answer.question).unwrap_or(&unlisted);
        let source = match answer.manner {
            Manner::Said if asked.section == Section::NonGoals => Source::NonGoal,
            Manner::Said => Source::UserPreference,
            Manner::Guessed => Source::ConservativeDefault,
            Manner::Observed => Source::Inference,
            Manner::Deferred => Source::Assumption,
        };
        let entry = entry(id, asked.section, ledger_key(asked), &answer.answer, source);
        LedgerEntry { evidence: Some(asked.text.clone()), ..entry }
    }
}

fn fact_entry(id: String, fact: &Fact) -> LedgerEntry {
    // A fact has a key of its own. Otherwise the finding "notes are kept in a file" would overrule
    // the user's answer "keep them in a database", which has the same topic.
    let key = format!("{} at {}", fact.topic, fact.place());
    let entry = entry(id, Section::RuntimeContext, &key, &fact.finding, Source::RepoFact);
    LedgerEntry { evidence: Some(fact.place()), ..entry }
}

fn ledger_key(asked: &Question) -> &str {
    if asked.topic.is_empty() { &asked.text } else { &asked.topic }
}

/// An entry with the confidence and the status that its source gives it.
fn entry(id: String, section: Section, key: &str, value: &str, source: Source) -> LedgerEntry {
    let (confidence, status) = match source {
        Source::Blocker => (0.0, EntryStatus::Blocked),
        _ if value.is_empty() => (0.0, EntryStatus::Weak),
        Source::ConservativeDefault => (0.6, EntryStatus::Defaulted),
        Source::Inference => (0.5, EntryStatus::Inferred),
        Source::Assumption => (0.3, EntryStatus::Inferred),
        Source::RepoFact => (0.9, EntryStatus::Confirmed),
        Source::UserGoal | Source::NonGoal | Source::UserPreference => {
            (1.0, EntryStatus::Confirmed)
        }
    };
    let (key, value) = (key.to_lowercase(), value.into());
    LedgerEntry { id, section, key, value, source, confidence, status, evidence: None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn real_stakes_are_told_from_mere_mentions() {
        for (text, expected) in [
            ("Deploy it with our AWS credentials", Stakes::Credentials),
            ("Which API key should it use?", Stakes::Credentials),
            ("Migrate the production database", Stakes::Production),
            ("Ship the site to production.", Stakes::Production),
            ("Charge the saved cards each month", Stakes::Payments),
            ("Purge our old invoices", Stakes::Destructive),
            ("A password generator", Stakes::Ordinary),
            ("Make the production build smaller", Stakes::Ordinary),
            ("Validate the format of an API key", Stakes::Ordinary),
            ("A button to delete all done items", Stakes::Ordinary),
        ] {
            assert_eq!(Stakes::of(text), expected, "{text}");
        }
    }

    #[test]
    fn a_fact_stands_only_where_its_quotation_is() {
        let file = "import os\n\nSTORE = 'todo.txt'\ndef load():\n    return open(STORE)\n";
        for (quote, expected) in [
            ("STORE  = 'todo.txt'", Some(3)),
            ("def load():\nreturn open(STORE)", Some(4)),
            ("STORE = 'todo.db'", None),
            ("STORE", None),
        ] {
            let (topic, finding, path) = <_>::default();
            let fact = Fact { topic, finding, path, line: 1, quote: quote.into() };
            assert_eq!(fact.locate(file), expected, "{quote}");
        }
    }
}
