//! From the answers to a Seed, in which the requester's own words bind, and in `auto` its guesses.

use jiff::Timestamp;
use ouroboros_core::ambiguity::GATE;
use ouroboros_core::document::Problem;
use ouroboros_core::event::WrittenSeed;
use ouroboros_core::interview::{Manner, Round};
use ouroboros_core::ledger::{Ledger, Source};
use ouroboros_core::seed::{Finding, Seed};
use ouroboros_journal::StepKey;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Interview, round};
use crate::durable::keys;
use crate::durable::model::ModelCall;
use crate::names::{SEED_PREFIX, new_id};
use crate::prompts::Prompt;
use crate::{Error, Result};

/// What becomes of a criterion that rests only on answers which were left to us.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Guesses {
    /// It is listed as an assumption, for the requester to take up.
    AreAssumed,
    /// It is built and checked, and marked as guessed. In `auto`, nobody is there to take it up.
    Bind,
}

#[derive(Deserialize, JsonSchema)]
struct Draft {
    #[schemars(length(min = 1, max = 600))]
    goal: String,
    #[serde(default)]
    #[schemars(with = "Vec<SourcedText>", length(max = 12))]
    constraints: Vec<DraftClaim>,
    #[schemars(with = "Vec<Claim>", length(min = 1, max = 12))]
    acceptance_criteria: Vec<DraftClaim>,
    #[serde(default)]
    #[schemars(length(max = 8), inner(length(max = 300)))]
    assumptions: Vec<String>,
    ontology: DraftOntology,
}

/// A bare sentence, as `command` agents may give it, rests on the request.
#[derive(Deserialize)]
#[serde(untagged, expecting = "an object with `text` and `from`")]
enum DraftClaim {
    Bare(String),
    Sourced(Claim),
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
struct Claim {
    #[serde(flatten)]
    sourced: SourcedText,
    example: Option<Example>,
    #[schemars(length(max = 200))]
    judge_only: Option<String>,
    #[serde(skip)]
    is_guessed: bool,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
struct SourcedText {
    #[schemars(length(min = 1, max = 400))]
    text: String,
    #[schemars(length(min = 1, max = 6), inner(regex(pattern = "^(R|[AF][0-9]+)$")))]
    from: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct Example {
    #[schemars(length(max = 200))]
    when: String,
    #[schemars(length(max = 200))]
    then: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct DraftOntology {
    name: String,
    description: String,
    #[schemars(length(max = 12))]
    fields: Vec<DraftField>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct DraftField {
    name: String,
    r#type: String,
    description: String,
}

impl Interview<'_> {
    /// Writes the Seed of the answers so far; asked again, it gives the same one.
    pub async fn write_seed(&mut self, force: bool) -> Result<WrittenSeed> {
        let round = self.closing_round(force).await?;
        self.write_draft(&self.seed_key(), &round, Guesses::AreAssumed, json!({})).await
    }

    pub(crate) async fn write_seed_with_guesses(&mut self) -> Result<WrittenSeed> {
        let round = self.closing_round(false).await?;
        self.write_draft(&self.seed_key(), &round, Guesses::Bind, json!({})).await
    }

    /// Has the Seed of `auto` written again, with what its review found.
    pub(crate) async fn repair_seed(
        &mut self,
        seed: &Seed,
        findings: &[Finding],
        turn: usize,
    ) -> Result<WrittenSeed> {
        let round = self.score().await?;
        let faults: Vec<_> = findings.iter().map(|finding| &finding.message).collect();
        let earlier = json!({
            "constraints": seed.constraints,
            "acceptance_criteria": seed.acceptance_criteria,
        });
        let key = keys::repaired_seed(&self.seed_key(), turn);
        let review = json!({"faults": faults, "earlier": earlier.to_string()});
        self.write_draft(&key, &round, Guesses::Bind, review).await
    }

    /// The score of all that was said, if it lets the interview end.
    pub(super) async fn closing_round(&mut self, force: bool) -> Result<Round> {
        let (round, id) = (self.score().await?, self.id());
        if round.clarity.passes_gate() || force {
            return Ok(round);
        }
        self.session.conclude(Err(Error::paused(Problem::new(
            format!("no Seed was written: the ambiguity is {:.2}, above {GATE}", round.ambiguity),
            format!(
                "Go on with `ouroboros interview --resume {id}`, \
                 or run `ouroboros seed {id} --force`."
            ),
        ))))
    }

    fn seed_key(&self) -> StepKey<WrittenSeed> {
        keys::written_seed(self.transcript.turns, self.transcript.goal.as_deref())
    }

    async fn write_draft(
        &self,
        key: &StepKey<WrittenSeed>,
        round: &Round,
        guesses: Guesses,
        extra: Value,
    ) -> Result<WrittenSeed> {
        let engine = self.session.engine;
        let written = self.session.step(key, async {
            let seed_id = new_id(SEED_PREFIX, 12);
            let mut input = round::transcript_for_prompt(&self.transcript, usize::MAX);
            for (name, value) in extra.as_object().into_iter().flatten() {
                input[name] = value.clone();
            }
            input["guesses_bind"] = (guesses == Guesses::Bind).into();
            input["assumed"] = assumptions_in(&self.transcript.ledger()).collect();

            let place = self.place().await?;
            let call = ModelCall::new(keys::reply_for(key), Prompt::SeedWriter, input)
                .standing_in(&place, self.excerpt_request());
            let seed_of = |draft: &Draft| self.seed_of(draft, round, guesses, &seed_id);
            let validate =
                |draft: &Draft| seed_of(draft).map(drop).map_err(|problem| problem.cause);
            let seed = seed_of(&self.session.ask(call, validate).await?)?;
            let Some(seed) = seed else {
                return Err(Error::paused(Problem::new(
                    "no Seed was written: every criterion would rest on a guess",
                    format!(
                        "Say what it must do, with `ouroboros interview --resume {}`.",
                        self.id()
                    ),
                )));
            };
            Ok(WrittenSeed { path: engine.seeds().path_of(&seed_id), seed })
        });
        let written = self.session.conclude(written.await)?;
        engine.seeds().store(&written.seed)?;
        Ok(written)
    }

    /// The Seed of a draft, or nothing if no criterion binds. It goes through the same reader as a
    /// file, so that what is written is sure to load.
    fn seed_of(
        &self,
        draft: &Draft,
        round: &Round,
        guesses: Guesses,
        seed_id: &str,
    ) -> Result<Option<Seed>, Problem> {
        let (transcript, ledger) = (&self.transcript, self.transcript.ledger());
        let mut assumptions: Vec<_> =
            draft.assumptions.iter().map(|text| text.trim().to_owned()).collect();
        let constraints =
            binding_claims(&draft.constraints, &ledger, Guesses::AreAssumed, &mut assumptions)?;
        let criteria =
            binding_claims(&draft.acceptance_criteria, &ledger, guesses, &mut assumptions)?;
        if criteria.is_empty() && !draft.acceptance_criteria.is_empty() {
            return Ok(None);
        }
        assumptions.extend(assumptions_in(&ledger));
        let mut seen = std::collections::HashSet::new();
        assumptions.retain(|text| !text.is_empty() && seen.insert(text.clone()));
        let criterion = |Claim { sourced, example, judge_only, is_guessed }| {
            let mut criterion = json!({"description": sourced.text, "from": sourced.from});
            match example {
                Some(example) => criterion["example"] = json!(example),
                None => criterion["verify_exemption_reason"] = json!(judge_only),
            }
            if is_guessed {
                criterion["guessed"] = true.into();
            }
            criterion
        };
        let said = transcript.answers.iter().filter(|answer| answer.manner == Manner::Said);
        let answers: Value =
            said.map(|said| json!({"question": said.question, "answer": said.answer})).collect();
        let constraints: Value = constraints.into_iter().map(|claim| claim.sourced.text).collect();
        let has_code = transcript.request.codebase.is_some();
        let project_type = if has_code { "brownfield" } else { "greenfield" };
        let mut document = json!({
            "goal": transcript.goal.as_ref().unwrap_or(&draft.goal),
            "brownfield_context": {"project_type": project_type},
            "constraints": constraints,
            "acceptance_criteria": criteria.into_iter().map(criterion).collect::<Value>(),
            "assumptions": assumptions,
            "ontology_schema": draft.ontology,
            "requester_answers": answers,
            "metadata": {
                "seed_id": seed_id,
                "version": "1.0.0",
                "created_at": Timestamp::now(),
                "ambiguity_score": round.ambiguity,
                "gate_forced": !round.clarity.passes_gate(),
                "interview_id": self.id(),
            },
        });
        if let Some(issue) = &transcript.request.issue {
            document["metadata"]["issue"] = issue.as_str().into();
        }
        let facts = transcript.facts().map(|fact| {
            json!({"question": fact.topic, "answer": fact.finding, "evidence": [fact.place()]})
        });
        for (key, list) in
            [("repo_facts", facts.collect()), ("open_questions", json!(transcript.deferred()))]
        {
            if list != json!([]) {
                document[key] = list;
            }
        }
        Seed::parse(document.to_string().as_bytes()).map(Some)
    }
}

/// What was guessed in the interview, which every Seed from it assumes.
fn assumptions_in(ledger: &Ledger) -> impl Iterator<Item = String> {
    ledger.guesses().map(|guess| match &guess.evidence {
        Some(question) => format!("{question} → {}", guess.value),
        None => guess.value.clone(),
    })
}

/// The claims that rest on something the requester said, or on `guesses` that bind. The others
/// become assumptions.
fn binding_claims(
    written: &[DraftClaim],
    ledger: &Ledger,
    guesses: Guesses,
    assumptions: &mut Vec<String>,
) -> Result<Vec<Claim>, Problem> {
    let mut claims = Vec::new();
    for written in written {
        let mut claim = match written {
            DraftClaim::Sourced(claim) => claim.clone(),
            DraftClaim::Bare(text) => Claim {
                sourced: SourcedText { text: text.clone(), from: vec!["R".into()] },
                ..Claim::default()
            },
        };
        let (mut was_said, mut was_guessed) = (false, false);
        for id in &claim.sourced.from {
            let unknown =
                || Problem::new(format!("`from` names `{id}`, which is not in the interview"), "");
            let source = ledger.entry(id).ok_or_else(unknown)?.source;
            was_said |= source.binds();
            was_guessed |= source == Source::ConservativeDefault;
        }
        claim.is_guessed = !was_said && was_guessed && guesses == Guesses::Bind;
        if !was_said && !claim.is_guessed {
            assumptions.push(claim.sourced.text);
        } else if !claim.sourced.text.trim().is_empty() {
            claims.push(claim);
        }
    }
    Ok(claims)
}
