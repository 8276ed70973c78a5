//! From one sentence to a verdict, unattended: interview, Seed, review, repair, run.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ouroboros_core::document::Problem;
use ouroboros_core::event::{
    AutoBounds, AutoRequest, Graded, Options, ProcessAttached, Stop, WrittenSeed,
};
use ouroboros_core::interview::{Manner, Question, Round, Stakes, Transcript};
use ouroboros_core::ledger::{LedgerEntry, Section};
use ouroboros_core::limits::Limits;
use ouroboros_core::seed::{Finding, Grade};
use ouroboros_core::text;
use ouroboros_workspace::End;
use serde::Serialize;
use serde_json::{Value, json};

use crate::durable::keys;
use crate::durable::meter::Meter;
use crate::durable::session::{Session, new_id};
use crate::{
    Engine, Error, Interview, InterviewRequest, Reply, Report, Result, RunRequest, State, review_in,
};

pub(crate) const KIND: &str = "auto_";
/// A goal that the interviewer rates lower gives nothing to build on.
const EMPTIEST_GOAL: f64 = 0.3;
/// Guessing ends when this many rounds in a row have not made the request clearer.
const PATIENCE: usize = 2;

#[derive(Debug, Serialize)]
pub struct AutoReport {
    pub auto_session_id: String,
    pub state: State,
    pub phase: &'static str,
    pub goal: String,
    pub interview_id: String,
    /// What it waits for a person to answer.
    pub questions: Vec<Question>,
    pub guesses: Vec<LedgerEntry>,
    pub seed_id: Option<String>,
    pub seed_path: Option<PathBuf>,
    pub grade: Option<Grade>,
    pub findings: Vec<Finding>,
    pub stopped: Option<String>,
    #[serde(skip)]
    pub run: Option<Report>,
}

impl AutoReport {
    /// With the fields of its run, so that whatever reads the result of `run` can read this.
    pub fn to_json(&self) -> Value {
        let mut all = self
            .run
            .as_ref()
            .map_or_else(|| json!({"session_id": null, "verdict": null}), |run| json!(run));
        for (name, value) in json!(self).as_object().into_iter().flatten() {
            all[name] = value.clone();
        }
        all
    }
}

impl Engine {
    /// Records the mission and returns its id. Nothing is spent until it is [resumed](Self::resume_auto).
    pub async fn begin_auto(
        &self,
        goal: &str,
        folder: &Path,
        bounds: AutoBounds,
        options: Options,
    ) -> Result<String> {
        let folder = self.project_folder(folder)?;
        if !bounds.skip_run {
            self.require_agents(&options)?;
            // The run would refuse these too, but only after the interview has been paid for.
            let (repository, _history) = self.repository_for_looking(&folder)?;
            repository.require_recent_git()?;
            crate::workflow::run::require_room_for_branches(&repository)?;
            let snapshot = self.snapshot(&repository).await?;
            crate::folder::require_own_files(&repository, &snapshot, None)?;
        }
        let interview = self
            .start_interview(InterviewRequest { request: goal, folder: &folder, product: false })
            .await?;
        let (goal, interview_id) =
            (interview.transcript().request.text.clone(), interview.id().into());
        let session = self.session(&new_id(KIND, 12))?;
        let run_id = new_id(crate::workflow::run::KIND, 12);
        session.commit(
            &keys::AUTO_REQUEST,
            AutoRequest { goal, folder, interview_id, run_id, bounds, options },
        )?;
        Ok(session.id)
    }

    /// The one that is at work on this very goal, if any is.
    pub fn running_auto(&self, goal: &str, folder: &Path) -> Result<Option<String>> {
        let is_same = |id: &String| {
            self.auto_request(id).is_ok_and(|auto_request| {
                auto_request.goal == goal.trim() && auto_request.folder == folder
            })
        };
        Ok(self.journal.sessions(KIND)?.into_iter().filter(|id| self.is_running(id)).find(is_same))
    }

    pub fn auto_id(&self, typed: &str) -> Result<String> {
        self.find(KIND, typed, "auto --status")
    }

    /// With the bounds that it was last given.
    pub fn auto_request(&self, id: &str) -> Result<AutoRequest> {
        let history = self.journal.history(&self.auto_id(id)?)?;
        history.last().cloned().ok_or_else(|| Error::unfinished(id))
    }

    /// Changes the bounds, and gives `replies` to the questions that it waits on, in order.
    pub fn steer_auto(&self, id: &str, bounds: AutoBounds, replies: Vec<Reply>) -> Result<()> {
        let (session, auto_request) = (self.session(&self.auto_id(id)?)?, self.auto_request(id)?);
        if !replies.is_empty() && session.recall(&keys::GRADED_SEED)?.is_some() {
            return Err(Error::input(
                format!("{id} has its Seed already"),
                "Change it with `ouroboros seed amend`.",
            ));
        }
        let mut interview = self.resume_interview(&auto_request.interview_id)?;
        let mut waiting = awaited(interview.transcript()).into_iter();
        for reply in replies {
            interview.answer(waiting.next().as_ref(), reply)?;
        }
        if bounds != auto_request.bounds {
            session.note(AutoRequest { bounds, ..auto_request })?;
        }
        Ok(())
    }

    /// Goes on from wherever it stands. Limits that are set replace its own.
    pub async fn resume_auto(&self, id: &str, limits: Limits) -> Result<AutoReport> {
        let (session, auto_request) = (self.session(&self.auto_id(id)?)?, self.auto_request(id)?);
        let history = session.history()?;
        let limits = limits.or(history
            .last::<ProcessAttached>()
            .map_or(auto_request.options.limits, |stint| stint.limits));
        session.note(ProcessAttached { limits })?;
        self.run_supervised(&session, self.pursue_mission(&session, auto_request, limits)).await?;
        drop(session);
        self.auto_report(id)
    }

    async fn pursue_mission(
        &self,
        session: &Session<'_>,
        auto_request: AutoRequest,
        limits: Limits,
    ) -> Result<()> {
        let graded = session.step(&keys::GRADED_SEED, async {
            let mut interview = self.resume_interview(&auto_request.interview_id)?;
            let spent = self.journal.history(interview.id())?.usage();
            interview.session.meter =
                Meter::new(&session.id, spent, session.history()?.active_time(), limits).into();
            self.phase("Interview");
            self.interview_alone(&session.id, &auto_request, &mut interview).await?;
            self.phase("Seed");
            self.review_and_repair(&auto_request, &mut interview).await
        });
        let Graded { written, .. } = graded.await?;
        if auto_request.bounds.skip_run {
            return Ok(());
        }
        if self.journal.recall(&auto_request.run_id, &keys::START)?.is_none() {
            let (seed, seed_path) = (written.seed, Some(written.path));
            // The limits are the whole mission's, and the interview has used some of them.
            let before = (
                self.journal.history(&auto_request.interview_id)?.usage(),
                session.history()?.active_time(),
            );
            let options = Options { spent_before: Some(before), ..auto_request.options };
            let order = RunRequest { seed, seed_path, folder: auto_request.folder, options };
            self.begin_as(&auto_request.run_id, order).await?;
        }
        self.resume(&auto_request.run_id, limits).await.map(drop)
    }

    async fn interview_alone(
        &self,
        id: &str,
        auto_request: &AutoRequest,
        interview: &mut Interview<'_>,
    ) -> Result<()> {
        loop {
            // Asked of a person before anything is spent, since the goal itself raises it.
            if let Some(question) = stakes_question(interview.transcript()) {
                let reply = self.ask_requester(auto_request, &question, 0).await;
                let reply = reply
                    .ok_or_else(|| needs_you(id, "it will not guess about this", interview))?;
                interview.answer(Some(&question), reply)?;
            }
            let round = interview.round().await?;
            self.say(format!("Round {}: ambiguity {:.2}", round.number, round.ambiguity));
            let transcript = interview.transcript();
            let is_empty = round.clarity.goal < EMPTIEST_GOAL;
            let is_spent =
                round.number > auto_request.bounds.rounds || has_stalled(&transcript.rounds);
            let is_clear = round.clarity.is_complete() || (is_spent && round.clarity.passes_gate());
            let mut reason = None;
            for question in transcript.pending.clone() {
                let withheld = match question.stakes {
                    Stakes::Ordinary if is_clear => continue,
                    Stakes::Ordinary if is_empty => Some("the goal says too little to build on"),
                    Stakes::Ordinary if is_spent => Some("guessing has not made the request clear"),
                    Stakes::Ordinary => None,
                    _ => Some("it will not guess about this"),
                };
                let told = if is_spent {
                    None
                } else {
                    self.ask_requester(auto_request, &question, round.number).await
                };
                match told.or(withheld.is_none().then_some(Reply::YouDecide)) {
                    Some(reply) => interview.answer(Some(&question), reply)?,
                    None => reason = reason.or(withheld),
                }
            }
            if let Some(reason) = reason {
                return Err(needs_you(id, reason, interview));
            } else if is_clear {
                return Ok(());
            }
        }
    }

    /// The answer of the user's own program. Any failure of it leaves the question to us.
    async fn ask_requester(
        &self,
        auto_request: &AutoRequest,
        question: &Question,
        round: usize,
    ) -> Option<Reply> {
        let (argv, seconds) = auto_request.bounds.requester.clone()?;
        let draft = question.options.first().filter(|_| question.stakes == Stakes::Ordinary);
        let input = json!({
            "question": question.text, "goal": auto_request.goal, "round": round, "options": question.options,
            "draft_answer": draft, "draft_source": if draft.is_some() { "conservative_default" } else { "blocker" },
        });
        let finished = self
            .run_own(argv, input.to_string(), &auto_request.folder, Duration::from_secs(seconds))
            .await;
        let said =
            finished.ok().filter(|finished| finished.end == End::Exited(0)).map(|f| f.stdout);
        let answer = said.and_then(|said| match serde_json::from_str::<Value>(&said) {
            Ok(reply @ Value::Object(_)) => reply["answer"].as_str().map(String::from),
            _ => Some(said),
        });
        let answer = answer.filter(|answer| self.typed_answer(answer).is_ok());
        if answer.is_none() {
            self.say("The requester command gave no answer");
        }
        answer.map(Reply::Text)
    }

    async fn review_and_repair(
        &self,
        auto_request: &AutoRequest,
        interview: &mut Interview<'_>,
    ) -> Result<Graded> {
        let review = |written: WrittenSeed| Graded {
            findings: review_in(&written.seed, &Ok(auto_request.folder.clone())),
            written,
            repairs: 0,
        };
        let mut best = review(interview.write_seed(false).await?);
        for turn in 1..=auto_request.bounds.repairs {
            // Only a person can settle the rest.
            let mendable: Vec<_> =
                best.findings.iter().filter(|f| f.criterion.is_some()).cloned().collect();
            if mendable.is_empty() {
                break;
            }
            self.say(format!("Repair {turn}: {}", text::counted(mendable.len(), "finding")));
            let repaired =
                review(interview.repair_seed(&best.written.seed, &mendable, turn).await?);
            // Dropping a criterion would remove its finding too.
            let count = |graded: &Graded| graded.written.seed.acceptance_criteria.len();
            if repaired.findings.len() >= best.findings.len() || count(&repaired) < count(&best) {
                break;
            }
            best = Graded { repairs: turn, ..repaired };
        }
        self.say(format!("{} has grade {:?}", best.written.seed.id(), Grade::of(&best.findings)));
        Ok(best)
    }

    /// Newest first.
    pub fn auto_reports(&self) -> Result<Vec<AutoReport>> {
        self.readable(self.journal.sessions(KIND)?.iter().map(|id| self.auto_report(id)))
    }

    pub fn auto_report(&self, id: &str) -> Result<AutoReport> {
        let (id, auto_request) = (self.auto_id(id)?, self.auto_request(id)?);
        let is_running = self.is_running(&id);
        let (history, transcript) =
            (self.journal.history(&id)?, self.transcript(&auto_request.interview_id)?);
        let started = self.journal.recall(&auto_request.run_id, &keys::START)?;
        let run = started.map(|_| self.report(&auto_request.run_id)).transpose()?;
        // The run may have been resumed by its own id since.
        let is_over = run.as_ref().is_some_and(|run| run.state == State::Completed);
        let state = if is_running {
            State::Running
        } else if is_over {
            State::Completed
        } else {
            State::of(&history)
        };
        let (graded, ledger) = (history.last::<Graded>(), transcript.ledger());
        let is_waiting = state == State::Paused && graded.is_none();
        Ok(AutoReport {
            state,
            phase: match graded {
                _ if state == State::Completed => "complete",
                None => "interview",
                Some(_) => "run",
            },
            questions: if is_waiting { awaited(&transcript) } else { vec![] },
            guesses: ledger.guesses().cloned().collect(),
            seed_id: graded.map(|graded| graded.written.seed.id()),
            seed_path: graded.map(|graded| graded.written.path.clone()),
            grade: graded.map(|graded| Grade::of(&graded.findings)),
            findings: graded.map(|graded| graded.findings.clone()).unwrap_or_default(),
            stopped: history
                .last::<Stop>()
                .filter(|_| !matches!(state, State::Running | State::Completed))
                .map(|stop| stop.cause.clone()),
            auto_session_id: id,
            goal: auto_request.goal,
            interview_id: auto_request.interview_id,
            run,
        })
    }
}

fn has_stalled(rounds: &[Round]) -> bool {
    rounds.len() > PATIENCE
        && rounds
            .windows(2)
            .rev()
            .take(PATIENCE)
            .all(|pair| pair[0].ambiguity - pair[1].ambiguity < 0.02)
}

/// The question that the goal's own words raise, until someone has answered it.
fn stakes_question(transcript: &Transcript) -> Option<Question> {
    let stakes = Stakes::of(&transcript.request.text);
    let text = format!(
        "The goal touches real stakes ({}). What may the work use and change, and what stands in for the real thing \
         while it is built and checked? Name a secret's variable, never its value.",
        text::name(&stakes)
    );
    let is_answered =
        transcript.answers.iter().any(|said| said.question == text && said.manner == Manner::Said);
    let question =
        Question { text, stakes, section: Section::RuntimeContext, ..Question::default() };
    (stakes != Stakes::Ordinary && !is_answered).then_some(question)
}

fn awaited(transcript: &Transcript) -> Vec<Question> {
    stakes_question(transcript)
        .map_or_else(|| transcript.pending.clone(), |question| vec![question])
}

fn needs_you(id: &str, reason: &str, interview: &Interview<'_>) -> Error {
    let questions = (1..)
        .zip(awaited(interview.transcript()))
        .map(|(n, question)| format!("\n  {n}. {}", question.text));
    Error::Paused(Problem::new(
        format!("{reason}:{}", questions.collect::<String>()),
        format!("Answer in order with `ouroboros auto --resume {id} --answer \"…\"`."),
    ))
}
