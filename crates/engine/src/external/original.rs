//! What Python Ouroboros has left in the state folder. It is read, and never changed.

use std::path::PathBuf;

use jiff::Timestamp;
use ouroboros_core::document::Problem;
use ouroboros_core::event::Registered;
use ouroboros_core::interview::{Answer, Manner, Request};
use ouroboros_journal::{NewEvent, Original, OriginalRun};
use serde::Deserialize;

use crate::durable::keys;
use crate::{Engine, Error, InterviewSummary, Result};

const LARGEST_INTERVIEW: u64 = 16 << 20;

#[derive(Deserialize)]
struct Interview {
    #[serde(rename = "interview_id")]
    id: String,
    initial_context: String,
    created_at: Timestamp,
    #[serde(default)]
    rounds: Vec<Round>,
    #[serde(default)]
    codebase_paths: Vec<Codebase>,
    ambiguity_score: Option<f64>,
}

#[derive(Deserialize)]
struct Round {
    question: String,
    user_response: Option<String>,
    provenance: Option<String>,
}

#[derive(Deserialize)]
struct Codebase {
    path: PathBuf,
}

impl Engine {
    /// Newest first.
    pub fn original_runs(&self, most: usize) -> Result<Vec<OriginalRun>> {
        self.in_original(|original| original.runs(most))
    }

    pub(crate) fn original_repositories(&self) -> Result<Vec<Registered>> {
        self.in_original(Original::repositories)
    }

    fn in_original<T>(
        &self,
        read: impl Fn(&Original) -> Result<Vec<T>, ouroboros_journal::Error>,
    ) -> Result<Vec<T>> {
        let places = [&*self.settings.original_database, "ouroboros.db".as_ref()]
            .map(|name| self.settings.state.join(name));
        let Some(path) = places.iter().find(|path| path.is_file()) else { return Ok(vec![]) };
        Original::open(path).and_then(|original| read(&original)).map_err(|error| {
            let cause = format!("{}, of Python Ouroboros, cannot be read: {error}", path.display());
            Error::Outside(Problem::new(cause, "Move it aside, if you no longer need it."))
        })
    }

    /// Those that have not been taken up here.
    pub(crate) fn original_interviews(&self) -> Result<Vec<InterviewSummary>> {
        let summary = |interview: Interview| InterviewSummary {
            answers: interview.rounds.iter().filter(|round| round.user_response.is_some()).count(),
            interview_id: interview.id,
            started_at: interview.created_at,
            request: interview.initial_context,
            ambiguity: interview.ambiguity_score,
            seed_path: None,
        };
        Ok(self.interview_files()?.into_iter().map(summary).collect())
    }

    /// Copies the one interview whose id starts with `typed` into the journal, if there is one.
    pub(crate) fn adopt_interview(&self, typed: &str) -> Result<Option<String>> {
        let mut found = self.interview_files()?;
        found.retain(|interview| !typed.is_empty() && interview.id.starts_with(typed));
        let Ok([interview]) = <[Interview; 1]>::try_from(found) else { return Ok(None) };
        let redact = |text: &str| self.settings.redactor.redact(text);
        let request = Request {
            text: redact(&interview.initial_context),
            folder: interview
                .codebase_paths
                .first()
                .map(|first| first.path.clone())
                .unwrap_or_default(),
            ..Request::default()
        };
        let answer = |Round { question, user_response, provenance }: Round| {
            let manner = if provenance.is_none_or(|who| who == "user") {
                Manner::Said
            } else {
                Manner::Observed
            };
            Some(NewEvent::note(Answer {
                question,
                answer: redact(&user_response?),
                manner,
                replaces: None,
            }))
        };
        let mut entries = vec![NewEvent::step(&keys::INTERVIEW_REQUEST, request)];
        entries.extend(interview.rounds.into_iter().filter_map(answer));
        self.journal.append(&interview.id, &entries)?;
        Ok(Some(interview.id))
    }

    fn interview_files(&self) -> Result<Vec<Interview>> {
        let ours = self.journal.sessions(crate::names::INTERVIEW_PREFIX)?;
        let files = self.settings.state.join("data").read_dir().into_iter().flatten().flatten();
        let read = |file: std::fs::DirEntry| {
            let name = file.file_name().into_string().ok()?;
            let id = name.strip_prefix("interview_")?.strip_suffix(".json")?;
            let is_new = id.starts_with(crate::names::INTERVIEW_PREFIX)
                && ours.iter().all(|known| known != id);
            (is_new && file.metadata().ok()?.len() <= LARGEST_INTERVIEW).then_some(())?;
            let interview: Interview =
                serde_json::from_slice(&fs_err::read(file.path()).ok()?).ok()?;
            Some(interview).filter(|interview| interview.id == id)
        };
        Ok(files.filter_map(read).collect())
    }
}
