//! The interview: questions until the request is clear, then a Seed.

use std::io::Write;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use ouroboros_checks::survey;
use ouroboros_core::ambiguity::{Clarity, GATE};
use ouroboros_core::document::Problem;
use ouroboros_core::event::{Answer, Request, Round, WrittenSeed};
use ouroboros_core::seed::Seed;
use ouroboros_core::{regex, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::{Ask, fraction, tenths};
use crate::session::{Session, new_id};
use crate::{Engine, Error, Part, Result};

const KIND: &str = "interview_";
const LONGEST_REQUEST: usize = 50_000;
const LONGEST_ANSWER: usize = 10_000;

pub struct Interview<'a> {
    session: Session<'a>,
    request: Request,
    answers: Vec<Answer>,
}

#[derive(Debug, Serialize)]
pub struct InterviewSummary {
    pub interview_id: String,
    pub started_at: Timestamp,
    pub request: String,
    pub answers: usize,
    pub ambiguity: Option<f64>,
    pub seed_path: Option<PathBuf>,
}

#[derive(Deserialize, JsonSchema)]
struct Inquiry {
    #[schemars(schema_with = "tenths")]
    goal: f64,
    #[schemars(schema_with = "tenths")]
    constraints: f64,
    #[schemars(schema_with = "tenths")]
    success: f64,
    #[serde(default)]
    #[schemars(schema_with = "tenths")]
    context: Option<f64>,
    #[serde(default)]
    #[schemars(length(max = 5), inner(length(max = 120)))]
    open_points: Vec<String>,
    #[schemars(length(max = 400))]
    question: String,
}

#[derive(Deserialize, JsonSchema)]
struct Draft {
    #[schemars(length(min = 1, max = 600))]
    goal: String,
    #[serde(default)]
    #[schemars(length(max = 12), inner(length(max = 300)))]
    constraints: Vec<String>,
    #[schemars(length(min = 1, max = 12), inner(length(min = 1, max = 400)))]
    acceptance_criteria: Vec<String>,
    #[serde(default)]
    #[schemars(length(max = 8), inner(length(max = 300)))]
    assumptions: Vec<String>,
    ontology: DraftOntology,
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

impl Engine {
    pub fn start_interview(&self, request: &str, folder: &Path) -> Result<Interview<'_>> {
        let text = self.typed("request", request, LONGEST_REQUEST)?;
        self.settings.cast.agent(Part::Interviewer)?;
        let codebase = match self.glance(folder, |tree| {
            let is_source = regex!(
                r"\.(?:rs|py|go|[cm]?[jt]sx?|java|kt|rb|php|c|cc|cpp|cs|swift|sh|html|exs?)$"
            );
            let has_code = tree.paths().any(|path| is_source.is_match(path));
            Ok(has_code.then(|| survey(tree, &text, 6_000)).transpose()?)
        }) {
            // Talking an idea over needs no project.
            Err(Error::Input(_)) => None,
            codebase => codebase?.map(|survey| self.settings.redactor.redact(&survey)),
        };
        let stamp = format!("{KIND}{}", Timestamp::now().strftime("%Y%m%d_%H%M%S"));
        let session = match self.session(&stamp) {
            Ok(session) if session.history()?.records.is_empty() => session,
            _ => self.session(&new_id(&format!("{stamp}_"), 4))?,
        };
        let request =
            session.commit("request", Request { text, folder: folder.into(), codebase })?;
        Ok(Interview { session, request, answers: vec![] })
    }

    pub fn resume_interview(&self, id: &str) -> Result<Interview<'_>> {
        let session = self.session(&self.find(KIND, id, "init list")?)?;
        let history = session.history()?;
        let request = history.last::<Request>().cloned();
        let request = request.ok_or_else(|| {
            Error::input(format!("{id} has no request"), "Start a new interview.")
        })?;
        Ok(Interview { request, answers: history.all().cloned().collect(), session })
    }

    pub fn interviews(&self) -> Result<Vec<InterviewSummary>> {
        let summary = |id: String| {
            let history = self.journal.history(&id)?;
            Ok(InterviewSummary {
                interview_id: id,
                started_at: history.started_at(),
                request: history
                    .last::<Request>()
                    .map(|request| request.text.clone())
                    .unwrap_or_default(),
                answers: history.all::<Answer>().count(),
                ambiguity: history.last::<Round>().map(|round| round.ambiguity),
                seed_path: history.last::<WrittenSeed>().map(|written| written.path.clone()),
            })
        };
        self.journal.sessions(KIND)?.into_iter().map(summary).collect()
    }

    fn typed(&self, what: &str, text: &str, longest: usize) -> Result<String> {
        match text.trim().chars().count() {
            0 => Err(Error::input(
                format!("the {what} is empty"),
                "Say in a sentence what you want.",
            )),
            length if length > longest => Err(Error::input(
                format!("the {what} has {length} characters, and the limit is {longest}"),
                "Shorten it, or put the details in a file of the project.",
            )),
            _ => Ok(self.settings.redactor.redact(text.trim())),
        }
    }
}

impl Interview<'_> {
    pub fn id(&self) -> &str {
        &self.session.id
    }

    /// The score of what has been said so far, and the next question.
    pub async fn round(&self) -> Result<Round> {
        let number = self.answers.len() + 1;
        let key = format!("round/{number}");
        let asked = self.session.step(&key, async {
            let inquiry = self.ask(format!("{key}/reply"), "interviewer", |inquiry: &Inquiry| {
                fraction("goal", inquiry.goal)?;
                fraction("constraints", inquiry.constraints)?;
                fraction("success", inquiry.success)?;
                fraction("context", inquiry.context.unwrap_or(0.0))?;
                let unasked =
                    inquiry.question.trim().is_empty() && !self.clarity(inquiry).is_complete();
                if unasked { Err("`question` is empty".into()) } else { Ok(()) }
            });
            let inquiry = inquiry.await?;
            let clarity = self.clarity(&inquiry);
            let Inquiry { open_points, question, .. } = inquiry;
            Ok(Round { number, clarity, ambiguity: clarity.ambiguity(), open_points, question })
        });
        self.session.conclude(asked.await)
    }

    /// Saves an answer. Nothing is asked of a model until it is safe.
    pub fn answer(&mut self, question: &str, answer: &str) -> Result<()> {
        let answer = self.session.engine.typed("answer", answer, LONGEST_ANSWER)?;
        let key = format!("answer/{}", self.answers.len() + 1);
        self.answers.push(self.session.commit(&key, Answer { question: question.into(), answer })?);
        Ok(())
    }

    /// Writes the Seed of the answers so far; asked again, it gives the same one.
    pub async fn write_seed(&self, force: bool) -> Result<WrittenSeed> {
        let key = format!("seed/{}", self.answers.len());
        let written = self.session.step(&key, async {
            let round = self.round().await?;
            if !round.clarity.passes_gate() && !force {
                let id = self.id();
                return Err(Error::Paused(Problem::new(
                    format!("no Seed was written: the ambiguity is {:.2}, above {GATE}", round.ambiguity),
                    format!("Go on with `ouroboros interview --resume {id}`, or run `ouroboros seed {id} --force`."),
                )));
            }
            let seed_id = new_id("seed_", 12);
            let vet = |draft: &Draft| self.seed(draft, &round, &seed_id).map(drop).map_err(|problem| problem.cause);
            let draft = self.ask(format!("{key}/reply"), "seed-writer", vet).await?;
            let path = self.session.engine.settings.state.join("seeds").join(format!("{seed_id}.yaml"));
            Ok(WrittenSeed { seed: self.seed(&draft, &round, &seed_id)?, path })
        });
        let written = self.session.conclude(written.await)?;
        // The user may have edited the file since.
        if !written.path.exists() {
            let folder = self.session.engine.settings.state.join("seeds");
            fs_err::create_dir_all(&folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(written.seed.to_yaml().as_bytes())?;
            file.persist(&written.path).map_err(std::io::Error::from)?;
        }
        Ok(written)
    }

    async fn ask<T: serde::de::DeserializeOwned + JsonSchema>(
        &self,
        key: String,
        role: &'static str,
        vet: impl Fn(&T) -> Result<(), String>,
    ) -> Result<T> {
        let agent = self.session.engine.settings.cast.agent(Part::Interviewer);
        let input = json!({"request": self.request, "answers": self.answers});
        self.session.ask(Ask { key, role, agent, input }, vet).await
    }

    fn clarity(&self, inquiry: &Inquiry) -> Clarity {
        let context = self.request.codebase.as_ref().map(|_| inquiry.context.unwrap_or(0.0));
        Clarity {
            goal: inquiry.goal,
            constraints: inquiry.constraints,
            success: inquiry.success,
            context,
        }
    }

    /// Goes through the same reader as a file, so that what is written is sure to load.
    fn seed(&self, draft: &Draft, round: &Round, seed_id: &str) -> Result<Seed, Problem> {
        let said = |texts: &[String]| -> Value {
            texts.iter().map(|t| text::squeeze(t)).filter(|t| !t.is_empty()).collect()
        };
        let document = json!({
            "goal": draft.goal,
            "brownfield_context": {
                "project_type": if self.request.codebase.is_some() { "brownfield" } else { "greenfield" },
            },
            "constraints": said(&draft.constraints),
            "acceptance_criteria": said(&draft.acceptance_criteria),
            "assumptions": said(&draft.assumptions),
            "ontology_schema": draft.ontology,
            "requester_answers": self.answers,
            "metadata": {
                "seed_id": seed_id,
                "version": "1.0.0",
                "created_at": Timestamp::now(),
                "ambiguity_score": round.ambiguity,
                "gate_forced": !round.clarity.passes_gate(),
                "interview_id": self.id(),
            },
        });
        Seed::parse(document.to_string().as_bytes())
    }
}
