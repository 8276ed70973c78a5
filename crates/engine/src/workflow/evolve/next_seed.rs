//! Wonder and Reflect: from what the best work so far shows, to the next generation's Seed.

use ouroboros_core::document::Problem;
use ouroboros_core::event::{Base, Evaluated, SeedDerivation, Start, Stop, StopKind};
use ouroboros_core::evolution::{Lineage, PersonaNudge, Reflection, similarity};
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use ouroboros_journal::NewEvent;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::inherit::notes;
use crate::durable::keys;
use crate::durable::model::ModelCall;
use crate::durable::session::Session;
use crate::prompts::Prompt;
use crate::{Error, Result};

const MOST_QUESTIONS: usize = 5;
const SHOWN_DIFF: usize = 8_000;

#[derive(Deserialize, JsonSchema)]
struct Wondering {
    #[schemars(length(max = 5), inner(length(max = 300)))]
    questions: Vec<String>,
}

impl Session<'_> {
    /// Records this generation's Seed and all that it inherits, at once or not at all.
    pub(super) async fn derive_next_seed(&self, lineage: &Lineage) -> Result<()> {
        if self.recall(&keys::START)?.is_some() {
            return Ok(());
        }
        let first = self.generation(1);
        let (start, base): (Start, Base) =
            (first.require(&keys::START)?, first.require(&keys::BASE)?);
        let parent = self.generation(lineage.head.unwrap_or(1)).require(&keys::START)?.seed;
        let nudge = lineage.pattern().and_then(|pattern| pattern.nudge(&lineage.used_personas()));
        if let Some(PersonaNudge { pattern, persona }) = nudge {
            self.engine.say(format!(
                "Stuck ({}): bringing in the {}",
                text::name(&pattern).replace('_', " "),
                text::name(&persona)
            ));
        }
        let mut conception = SeedDerivation { parent: lineage.head, ..SeedDerivation::default() };
        let mut seed = parent.clone();
        if !start.options.checks_only {
            match self.reflect(lineage, &start, &parent, nudge, &mut conception).await {
                Ok(child) => seed = child,
                // A plain run has the evidence, and can do without their thoughts on it.
                Err(error @ (Error::Unusable { .. } | Error::Agent(_)))
                    if lineage.course.is_repair && !error.is_pause() =>
                {
                    self.engine.say(format!(
                        "Going on with the same Seed: {}",
                        text::headline(&error.to_string(), 200)
                    ));
                }
                Err(error) => return Err(error),
            }
        }
        let mut inherited_work = self.inherit(lineage, &seed, &base)?;
        inherited_work.nudge = nudge;
        inherited_work.notes.extend(
            Some((None, conception.advice.clone())).filter(|(_, advice)| !advice.is_empty()),
        );
        let start = Start { seed_hash: seed.hash(), seed, ..start };
        let steps = [
            NewEvent::step(&keys::SEED_DERIVATION, conception),
            NewEvent::step(&keys::START, start),
            NewEvent::step(&keys::BASE, base),
            NewEvent::step(&keys::PROJECT, first.require(&keys::PROJECT)?),
            NewEvent::step(&keys::INHERITED_WORK, inherited_work),
        ];
        Ok(self.engine.journal.append(&self.id, &steps)?)
    }

    async fn reflect(
        &self,
        lineage: &Lineage,
        first: &Start,
        parent: &Seed,
        nudge: Option<PersonaNudge>,
        conception: &mut SeedDerivation,
    ) -> Result<Seed> {
        let has_converged = lineage.has_converged();
        let mut input = self.findings(lineage, first, parent)?;
        input["earlier_questions"] = json!(lineage.chain().last().map(|parent| &parent.questions));
        self.engine.say("Wonder: what is still unknown?");
        let ask = ModelCall::new(keys::WONDER, Prompt::Wonder, input.clone());
        let Wondering { questions } = self.ask(ask, |_| Ok(())).await?;
        conception.questions =
            questions.iter().take(MOST_QUESTIONS).map(|q| text::headline(q, 300)).collect();

        input["questions"] = json!(conception.questions);
        (input["has_converged"], input["persona"]) =
            (has_converged.into(), json!(nudge.map(|nudge| nudge.persona)));
        self.engine.say("Reflect: what should change?");
        let ask = ModelCall::new(keys::REFLECT, Prompt::Reflect, input);
        let child = |reflection: &Reflection| reflection.apply(&first.seed, parent, has_converged);
        let reflection = self.ask(ask, |reflection| child(reflection).map(drop)).await?;
        self.pause_for_loosening(&reflection, first)?;
        let child = child(&reflection).map_err(Error::Diverged)?;
        conception.similarity =
            Some(similarity(&parent.ontology_schema.fields, &child.ontology_schema.fields));
        conception.advice = parent.without_secrets(&text::clip(reflection.advice.trim(), 1_500));
        Ok(child)
    }

    fn pause_for_loosening(&self, reflection: &Reflection, first: &Start) -> Result<()> {
        if reflection.loosen.is_empty() || self.recall(&keys::LOOSENING_PAUSE)?.is_some() {
            return Ok(());
        }
        let proposals: Vec<_> = reflection
            .loosen
            .iter()
            .map(|p| text::headline(&format!("{}: {}", p.what, p.why), 500))
            .collect();
        let cause = format!(
            "Reflect would loosen the Seed, which only you can do:\n  {}",
            proposals.join("\n  ")
        );
        self.commit(&keys::LOOSENING_PAUSE, Stop { cause: cause.clone(), kind: StopKind::Paused })?;
        let seed = first
            .seed_path
            .as_ref()
            .map_or_else(|| first.seed.id(), |path| path.display().to_string());
        let hint = format!(
            "To agree, run `ouroboros seed amend {seed}` and then the child. To keep the Seed, run `ouroboros resume {}`.",
            self.run
        );
        Err(Error::Paused(Problem::new(cause, hint)))
    }

    /// What they write reaches workers, so they are shown no more than a worker may know.
    fn findings(&self, lineage: &Lineage, first: &Start, seed: &Seed) -> Result<Value> {
        let best = lineage.best();
        let criteria = seed.criteria().map(|(number, criterion)| {
            let evidence = best
                .and_then(|best| best.evidence.get(number - 1))
                .map_or("not tried".into(), text::name);
            json!({"description": criterion.description, "evidence": evidence})
        });
        let (mut findings, mut diff) = (Vec::new(), String::new());
        let history = best.map(|best| self.generation(best.number).history()).transpose()?;
        if let Some((Evaluated { evaluation, verdict }, base)) =
            history.as_ref().and_then(|h| h.last().zip(h.last::<Base>()))
        {
            findings.push(format!("The verdict is {}.", text::name(verdict)));
            for result in &evaluation.criteria {
                let failed = result.checks.iter().filter(|seen| seen.failure().is_some());
                findings.extend(failed.map(|seen| {
                    format!("Criterion {} fails {}.", result.number, seen.check.action.label())
                }));
            }
            findings.extend(notes(seed, evaluation).into_iter().map(|(_, note)| note));
            let repository = self.engine.repository(first, base)?;
            for path in evaluation.changed_files.iter().take(20) {
                diff += &text::clip(
                    &repository.diff(&evaluation.base, &evaluation.candidate, path)?,
                    SHOWN_DIFF / 2,
                );
            }
        }
        let shown =
            |text: &str| self.engine.settings.redactor.redact(&text::clip(text, SHOWN_DIFF));
        Ok(json!({
            "goal": seed.goal, "constraints": seed.constraints, "ontology": seed.ontology_schema,
            "criteria": criteria.collect::<Vec<_>>(), "findings": shown(&findings.join("\n")), "diff": shown(&diff),
        }))
    }
}
