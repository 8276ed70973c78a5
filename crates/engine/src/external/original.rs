//! What Python Ouroboros has left in the state folder. It is read, and never changed.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use ouroboros_core::document::Problem;
use ouroboros_core::event::Registered;
use ouroboros_core::id::SessionId;
use ouroboros_core::interview::{Answer, Manner, Request};
use ouroboros_core::log::OrLog;
use ouroboros_journal::{NewEvent, Original, OriginalRun};
use serde::Deserialize;

use crate::durable::keys;
use crate::folders::paths_in;
use crate::names::INTERVIEW_PREFIX;
use crate::{Engine, Error, InterviewSummary, Result};

const LARGEST_INTERVIEW_BYTES: u64 = 16 << 20;

#[derive(Deserialize)]
struct StoredInterview {
    #[serde(rename = "interview_id")]
    id: SessionId,
    initial_context: String,
    created_at: Timestamp,
    #[serde(default)]
    rounds: Vec<StoredRound>,
    #[serde(default)]
    codebase_paths: Vec<Codebase>,
    ambiguity_score: Option<f64>,
}

#[derive(Deserialize)]
struct StoredRound {
    question: String,
    user_response: Option<String>,
    provenance: Option<String>,
}

#[derive(Deserialize)]
struct Codebase {
    path: PathBuf,
}

/// The runs, interviews and repositories of Python Ouroboros.
#[derive(Clone, Copy)]
pub struct OriginalState<'a> {
    engine: &'a Engine,
}

impl Engine {
    pub fn original(&self) -> OriginalState<'_> {
        OriginalState { engine: self }
    }
}

impl OriginalState<'_> {
    /// Newest first.
    pub fn runs(self, most: usize) -> Result<Vec<OriginalRun>> {
        self.query_database(|original| original.runs(most))
    }

    pub(super) fn repositories(self) -> Result<Vec<Registered>> {
        self.query_database(Original::repositories)
    }

    /// Those that have not been taken up here.
    pub fn interviews(self) -> Result<Vec<InterviewSummary>> {
        let summary = |interview: StoredInterview| InterviewSummary {
            answers: interview.rounds.iter().filter(|round| round.user_response.is_some()).count(),
            interview_id: interview.id,
            started_at: interview.created_at,
            request: interview.initial_context,
            ambiguity: interview.ambiguity_score,
            seed_path: None,
        };
        Ok(self.new_interviews()?.into_iter().map(summary).collect())
    }

    /// Copies the one interview whose id starts with `typed` into the journal, if there is one.
    pub(crate) fn adopt_interview(self, typed: &str) -> Result<Option<SessionId>> {
        let mut found = self.new_interviews()?;
        found.retain(|interview| !typed.is_empty() && interview.id.starts_with(typed));
        let Ok([interview]) = <[StoredInterview; 1]>::try_from(found) else { return Ok(None) };

        let redactor = &self.engine.settings.redactor;
        let codebase = interview.codebase_paths.into_iter().next();
        let request = Request {
            text: redactor.redact(&interview.initial_context),
            folder: codebase.map(|codebase| codebase.path).unwrap_or_default(),
            ..Request::default()
        };
        let mut events = vec![NewEvent::step(&keys::INTERVIEW_REQUEST, request)];
        for StoredRound { question, user_response, provenance } in interview.rounds {
            let Some(answer) = user_response.map(|answer| redactor.redact(&answer)) else {
                continue;
            };
            let is_users = provenance.is_none_or(|who| who == "user");
            let manner = if is_users { Manner::Said } else { Manner::Observed };
            events.push(NewEvent::note(Answer { question, answer, manner, replaces: None }));
        }
        self.engine.journal.append(&interview.id, &events)?;
        Ok(Some(interview.id))
    }

    /// With no database, the answer is empty.
    fn query_database<T>(
        self,
        query: impl Fn(&Original) -> Result<Vec<T>, ouroboros_journal::Error>,
    ) -> Result<Vec<T>> {
        let names = [&*self.engine.settings.original_database, Path::new("ouroboros.db")];
        let paths = names.map(|name| self.engine.folders.state.join(name));
        let Some(path) = paths.iter().find(|path| path.is_file()) else { return Ok(Vec::new()) };
        Original::open(path).and_then(|original| query(&original)).map_err(|error| {
            let cause = format!("{}, of Python Ouroboros, cannot be read: {error}", path.display());
            Error::Outside(Problem::new(cause, "Move it aside, if you no longer need it."))
        })
    }

    fn new_interviews(self) -> Result<Vec<StoredInterview>> {
        let ours = self.engine.journal.sessions(INTERVIEW_PREFIX)?;
        let mut interviews = Vec::new();
        for path in paths_in(&self.engine.folders.state.join("data")) {
            if let Some(id) = interview_id_in_name(&path).filter(|id| !ours.contains(id)) {
                interviews.extend(read_interview(&path).filter(|interview| interview.id == id));
            }
        }
        Ok(interviews)
    }
}

/// The file of `interview_1` is `interview_interview_1.json`.
fn interview_id_in_name(path: &Path) -> Option<SessionId> {
    let id = path.file_name()?.to_str()?.strip_prefix("interview_")?.strip_suffix(".json")?;
    id.starts_with(INTERVIEW_PREFIX).then(|| SessionId::new(id))
}

fn read_interview(path: &Path) -> Option<StoredInterview> {
    const UNREADABLE: &str = "an interview of Python Ouroboros is passed over";
    if fs_err::metadata(path).or_log(UNREADABLE)?.len() > LARGEST_INTERVIEW_BYTES {
        return None;
    }
    serde_json::from_slice(&fs_err::read(path).or_log(UNREADABLE)?).or_log(UNREADABLE)
}
