//! What has been begun in the project that a user stands in.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use ouroboros_core::event::{Event, WrittenSeed};
use ouroboros_core::id::SessionId;
use ouroboros_core::product::Product;
use ouroboros_core::seed::Seed;
use serde::Serialize;

use crate::{InterviewStatus, NextCommand, Reader, Report, Result, SessionKind, State};

/// The runs, interviews and `auto`s of one project, newest first.
#[derive(Debug)]
pub struct ProjectSessions {
    pub folder: PathBuf,
    pub all: Vec<ProjectSession>,
    /// The ids of its Seeds and interviews, which tell whose a stored Seed is.
    own_origins: BTreeSet<String>,
    /// The same for every other project.
    other_origins: BTreeSet<String>,
}

#[derive(Debug)]
pub struct ProjectSession {
    pub id: SessionId,
    pub kind: SessionKind,
    pub goal: String,
    pub started_at: Timestamp,
    folder: PathBuf,
    /// The id of a run's Seed.
    seed_id: Option<String>,
    /// The interview and the run that an `auto` is made of.
    parts: Vec<SessionId>,
}

/// Where a project's latest work stands.
#[derive(Debug)]
pub struct ProjectStatus {
    pub folder: PathBuf,
    /// What has been begun since the latest run, and has no run yet.
    pub pending: Vec<PendingRequest>,
    pub runs: Vec<(Report, Vec<NextCommand>)>,
    /// How many older runs are left out.
    pub older_runs: usize,
}

/// An interview or an `auto` that has not come to a run.
#[derive(Debug, Serialize)]
pub struct PendingRequest {
    pub id: SessionId,
    pub state: String,
    pub goal: String,
    pub started_at: Timestamp,
    pub next: Vec<NextCommand>,
}

impl ProjectSessions {
    pub fn of_kind(&self, kind: SessionKind) -> impl Iterator<Item = &ProjectSession> {
        self.all.iter().filter(move |session| session.kind == kind)
    }

    /// The `auto` that has begun this run or interview, if one has.
    pub fn auto_of(&self, part: &SessionId) -> Option<&ProjectSession> {
        self.all.iter().find(|session| session.parts.contains(part))
    }

    /// Whether the Seed, its parent or its interview is this project's. Nothing is known of one
    /// that was imported and never run.
    pub fn owns(&self, seed: &Seed) -> Option<bool> {
        let about = &seed.metadata;
        let origins = [Some(seed.id()), about.parent_seed_id.clone(), about.interview_id.clone()];
        let is_among = |ids: &BTreeSet<_>| origins.iter().flatten().any(|id| ids.contains(id));
        if is_among(&self.own_origins) {
            Some(true)
        } else {
            is_among(&self.other_origins).then_some(false)
        }
    }
}

impl Reader {
    /// The project is the nearest folder at or above `here` in which anything was begun. The search
    /// ends at the top of a git repository, since what lies above is another project.
    pub fn project_sessions(&self, here: &Path) -> Result<ProjectSessions> {
        let here = fs_err::canonicalize(here)?;
        let everywhere = self.sessions_everywhere()?;
        let is_project = |folder: &&Path| {
            folder.join(".git").exists() || everywhere.iter().any(|one| one.folder == *folder)
        };
        let folder = here.ancestors().find(is_project).unwrap_or(&here).to_owned();

        let (all, others): (Vec<_>, _) =
            everywhere.into_iter().partition(|session| session.folder == folder);
        let origin = |one: &ProjectSession| one.seed_id.clone().unwrap_or(one.id.to_string());
        let [own_origins, other_origins] =
            [&all, &others].map(|sessions| sessions.iter().map(origin).collect());
        Ok(ProjectSessions { folder, all, own_origins, other_origins })
    }

    fn sessions_everywhere(&self) -> Result<Vec<ProjectSession>> {
        let mut sessions = Vec::new();
        for (_, id, first) in self.journal.beginnings(i64::MAX, usize::MAX)? {
            let (kind, goal, folder, seed_id, parts) = match first.event {
                Event::RunStarted(start) => {
                    let goal = start.seed.without_secrets(&start.seed.goal);
                    (SessionKind::Run, goal, start.folder, Some(start.seed.id()), vec![])
                }
                Event::InterviewStarted(request) => {
                    (SessionKind::Interview, request.text, request.folder, None, vec![])
                }
                Event::AutoStarted(request) => {
                    let parts = vec![request.interview_id, request.run_id];
                    (SessionKind::Auto, request.goal, request.folder, None, parts)
                }
                _ => continue,
            };
            let started_at = first.at;
            sessions.push(ProjectSession { id, kind, goal, started_at, folder, seed_id, parts });
        }
        Ok(sessions)
    }

    /// The project's latest run or `auto`. An `auto` that has not ended stands for its run, so that
    /// going on with it also does what was to follow the run.
    pub fn latest_job(&self, sessions: &ProjectSessions) -> Result<Option<SessionId>> {
        let Some(latest) = sessions.all.iter().find(|one| one.kind != SessionKind::Interview)
        else {
            return Ok(None);
        };
        Ok(Some(match sessions.auto_of(&latest.id) {
            Some(auto) if self.state(&auto.id)? != State::Completed => auto.id.clone(),
            Some(_) | None => latest.id.clone(),
        }))
    }

    pub fn project_status(&self, here: &Path, most_runs: usize) -> Result<ProjectStatus> {
        let sessions = self.project_sessions(here)?;
        let newer = sessions.all.iter().take_while(|session| session.kind != SessionKind::Run);
        let pending = newer.filter(|session| sessions.auto_of(&session.id).is_none());
        let runs = || sessions.of_kind(SessionKind::Run);
        let reports = runs().take(most_runs).map(|run| {
            let report = self.listed_report(&run.id)?;
            let next = self.next_commands(&report);
            Ok((report, next))
        });
        Ok(ProjectStatus {
            pending: self.readable(pending.map(|session| self.pending_request(session)))?,
            runs: reports.collect::<Result<_>>()?,
            older_runs: runs().count().saturating_sub(most_runs),
            folder: sessions.folder,
        })
    }

    /// Whether the interview has no question left, and a Seed can be written.
    fn is_clear_enough(&self, interview: &SessionId) -> Result<bool> {
        let status = InterviewStatus::of(interview, &self.transcript(interview)?);
        Ok(status.ready && status.questions.is_empty())
    }

    fn pending_request(&self, session: &ProjectSession) -> Result<PendingRequest> {
        let id = &session.id;
        let history = self.journal.history(id)?;
        let (state, words, purpose) = if session.kind == SessionKind::Auto {
            match self.state(id)? {
                State::Running => ("running", format!("job wait {id}"), "wait for its verdict"),
                State::Completed => ("ready", format!("auto --resume {id}"), "have it built"),
                _ => ("stopped", format!("auto --resume {id}"), "go on from where it stopped"),
            }
        } else if let Some(written) = history.last::<WrittenSeed>() {
            ("ready", format!("run {}", written.seed.id()), "have it built")
        } else if let Some(product) = history.last::<Product>() {
            ("ready", format!("interview --file {}", product.pm_id), "make a Seed of it")
        } else if self.is_clear_enough(id)? {
            ("clear", format!("seed {id}"), "write its Seed")
        } else {
            ("open", format!("interview --resume {id}"), "answer its questions")
        };
        Ok(PendingRequest {
            id: id.clone(),
            state: state.into(),
            goal: session.goal.clone(),
            started_at: session.started_at,
            next: vec![NextCommand::new(&words, purpose)],
        })
    }
}
