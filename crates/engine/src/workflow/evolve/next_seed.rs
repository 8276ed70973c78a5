//! Wonder and Reflect: from what the best work so far shows, to the next generation's Seed.

use ouroboros_core::contract::Contract;
use ouroboros_core::document::Problem;
use ouroboros_core::event::{PauseReason, SeedDerivation, Start};
use ouroboros_core::evolution::{Lineage, PersonaNudge, Reflection, similarity};
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use ouroboros_core::verdict::Evaluation;
use ouroboros_journal::{History, NewEvent};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::inherit;
use crate::durable::keys;
use crate::durable::model::ModelCall;
use crate::durable::session::Session;
use crate::prompts::Prompt;
use crate::roles::{Brief, ExcerptRequest, Place};
use crate::workflow::context::checkout_config;
use crate::workflow::run::EvaluatedWork;
use crate::{Error, Result};

const MOST_QUESTIONS: usize = 5;
const SHOWN_BYTES: usize = 8_000;
const SHOWN_FILES: usize = 20;

#[derive(Deserialize, JsonSchema)]
struct WonderReply {
    #[schemars(length(max = 5), inner(length(max = 300)))]
    questions: Vec<String>,
}

/// What the next Seed is derived from.
struct Ancestry<'a> {
    session: &'a Session<'a>,
    lineage: &'a Lineage,
    /// How the lineage began. No later Seed may ask for less than this one's.
    first: &'a Start,
    parent: &'a Seed,
    nudge: Option<PersonaNudge>,
}

/// Records this generation's Seed and all that it inherits, at once or not at all.
pub(super) async fn begin_generation(session: &Session<'_>, lineage: &Lineage) -> Result<()> {
    if session.recall(&keys::START)?.is_some() {
        return Ok(());
    }
    let first_generation = session.generation(1);
    let first = first_generation.start()?;
    let base = first_generation.require(&keys::BASE)?;
    let parent = session.generation(lineage.head.unwrap_or(1)).start()?.seed;

    let nudge = lineage.pattern().and_then(|pattern| pattern.nudge(&lineage.used_personas()));
    if let Some(PersonaNudge { pattern, persona }) = nudge {
        let (pattern, persona) = (text::name(&pattern).replace('_', " "), text::name(&persona));
        session.engine.say(format!("The work is stuck ({pattern}), so the {persona} gives advice"));
    }
    let ancestry = Ancestry { session, lineage, first: &first, parent: &parent, nudge };
    let mut derivation = SeedDerivation { parent: lineage.head, ..SeedDerivation::default() };
    let seed = ancestry.next_seed(&mut derivation).await?;

    let mut inherited = inherit::from_lineage(session, lineage, &seed, &base.commit)?;
    inherited.nudge = nudge;
    if !derivation.advice.is_empty() {
        inherited.notes.push((None, derivation.advice.clone()));
    }
    session.append(&[
        NewEvent::step(&keys::SEED_DERIVATION, derivation),
        NewEvent::step(&keys::START, Start { seed_hash: seed.hash(), seed, ..first }),
        NewEvent::step(&keys::BASE, base),
        NewEvent::step(&keys::PROJECT, first_generation.require(&keys::PROJECT)?),
        NewEvent::step(&keys::INHERITED_WORK, inherited),
    ])
}

impl Ancestry<'_> {
    /// Whatever Wonder and Reflect have said goes into `derivation`, even if the second fails.
    async fn next_seed(&self, derivation: &mut SeedDerivation) -> Result<Seed> {
        if self.first.options.checks_only {
            return Ok(self.parent.clone());
        }
        match self.wonder_and_reflect(derivation).await {
            // A plain run has the evidence, and can do without their thoughts on it.
            Err(error @ (Error::Unusable { .. } | Error::Agent(_)))
                if self.lineage.target.is_repair && !error.is_pause() =>
            {
                let cause = text::headline(&error.to_string(), 200);
                self.session.engine.say(format!("Going on with the same Seed: {cause}"));
                Ok(self.parent.clone())
            }
            result => result,
        }
    }

    async fn wonder_and_reflect(&self, derivation: &mut SeedDerivation) -> Result<Seed> {
        let Self { session, lineage, first, parent, nudge } = *self;
        let best =
            lineage.best().map(|best| session.generation(best.number).history()).transpose()?;
        let (mut input, excerpt) = self.what_is_known(best.as_ref())?;
        let place = self.place_of(best.as_ref().and_then(EvaluatedWork::of))?;
        input["earlier_questions"] = json!(lineage.chain().last().map(|last| &last.questions));
        session.engine.say("Wonder: what is still unknown?");
        let call = ModelCall::new(keys::WONDER, Prompt::Wonder, input.clone())
            .standing_in(&place, excerpt.clone());
        let WonderReply { questions } = session.ask(call, |_| Ok(())).await?;
        let questions = questions.iter().take(MOST_QUESTIONS);
        derivation.questions = questions.map(|question| text::headline(question, 300)).collect();

        let has_converged = lineage.has_converged();
        input["questions"] = json!(derivation.questions);
        input["has_converged"] = has_converged.into();
        input["persona"] = json!(nudge.map(|nudge| nudge.persona));
        session.engine.say("Reflect: what should change?");
        let call =
            ModelCall::new(keys::REFLECT, Prompt::Reflect, input).standing_in(&place, excerpt);
        let child_of =
            |reflection: &Reflection| reflection.apply(&first.seed, parent, has_converged);
        let reflection = session.ask(call, |reflection| child_of(reflection).map(drop)).await?;
        self.pause_if_loosened(&reflection)?;

        let child = child_of(&reflection).map_err(Error::Diverged)?;
        let (old, new) = (&parent.ontology_schema.fields, &child.ontology_schema.fields);
        derivation.similarity = Some(similarity(old, new));
        derivation.advice = parent.without_secrets(&text::clip(reflection.advice.trim(), 1_500));
        Ok(child)
    }

    /// Only the user can ask for less. One who resumes has declined.
    fn pause_if_loosened(&self, reflection: &Reflection) -> Result<()> {
        if reflection.loosen.is_empty() {
            return Ok(());
        }
        let mut lines = vec!["Reflect would loosen the Seed, which only you can do:".to_owned()];
        for proposal in &reflection.loosen {
            lines.push(text::headline(&format!("{}: {}", proposal.what, proposal.why), 500));
        }
        let seed = match &self.first.seed_path {
            Some(path) => path.display().to_string(),
            None => self.first.seed.id(),
        };
        let hint = format!(
            "To agree, run `ouroboros seed amend {seed}` and then the child. \
             To keep the Seed, run `ouroboros resume {}`.",
            self.session.run
        );
        let problem = Problem::new(lines.join("\n  "), hint);
        let pause = Error::Paused(PauseReason::LooseningProposed, problem);
        self.session.pause_once(&keys::LOOSENING_PAUSE, pause)
    }

    /// What Wonder and Reflect write reaches workers, so they are shown no more than a worker may
    /// know.
    fn what_is_known(&self, history: Option<&History>) -> Result<(Value, ExcerptRequest)> {
        let (seed, best) = (self.parent, self.lineage.best());
        let mut criteria = Vec::new();
        for (number, criterion) in seed.criteria() {
            let evidence = best.and_then(|best| best.evidence.get(number - 1));
            let evidence = evidence.map_or("not tried".into(), text::name);
            criteria.push(json!({"description": criterion.description, "evidence": evidence}));
        }

        let (findings, diff) = match history.and_then(EvaluatedWork::of) {
            Some(work) => (findings_on(seed, &work), self.diff_of(work.evaluation)?),
            None => Default::default(),
        };
        let redactor = &self.session.engine.settings.redactor;
        let shown = |text: &str| redactor.redact(&text::clip(text, SHOWN_BYTES));
        let contract = history.and_then(History::contract);
        let brief = Brief::new(seed, contract.iter().flat_map(Contract::whole_interface).collect());
        let topic = brief.topic(seed.criteria().map(|(_, criterion)| &*criterion.description));
        let input = json!({
            "brief": brief,
            "criteria": criteria,
            "findings": shown(&findings),
            "diff": shown(&diff),
        });
        Ok((input, ExcerptRequest::new(topic, SHOWN_BYTES)))
    }

    /// The best work so far, or the base if nothing has been built.
    fn place_of(&self, best: Option<EvaluatedWork<'_>>) -> Result<Place<'static>> {
        let (engine, base) =
            (self.session.engine, self.session.generation(1).require(&keys::BASE)?);
        let repository = engine.reader.repository(self.first, &base)?;
        let tree = repository.tree(best.map_or(&base.commit, |work| &work.candidate.commit))?;
        Place::for_reading(tree, None, |scratch| {
            checkout_config(engine, self.first, &base, &repository, scratch)
        })
    }

    fn diff_of(&self, evaluation: &Evaluation) -> Result<String> {
        let base = self.session.generation(1).require(&keys::BASE)?;
        let repository = self.session.engine.reader.repository(self.first, &base)?;
        let mut diff = String::new();
        for path in evaluation.changed_files.iter().take(SHOWN_FILES) {
            let of_file = repository.diff(&evaluation.base, &evaluation.candidate, path)?;
            diff += &text::clip(&of_file, SHOWN_BYTES / 2);
        }
        Ok(diff)
    }
}

fn findings_on(seed: &Seed, work: &EvaluatedWork<'_>) -> String {
    let mut lines = vec![format!("The verdict is {}.", text::name(&work.verdict))];
    for result in &work.evaluation.criteria {
        for seen in result.checks.iter().filter(|seen| seen.failure().is_some()) {
            lines.push(format!("Criterion {} fails {}.", result.number, seen.check.action.label()));
        }
    }
    lines.extend(inherit::notes(seed, work.evaluation).into_iter().map(|(_, note)| note));
    lines.join("\n")
}
