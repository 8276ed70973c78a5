//! From one sentence to a verdict, unattended: interview, Seed, review, repair, run.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ouroboros_core::document::Problem;
use ouroboros_core::event::{
    AutoBounds, AutoRequest, Graded, Options, ProcessAttached, WrittenSeed,
};
use ouroboros_core::id::SessionId;
use ouroboros_core::interview::{Question, Round, Stakes};
use ouroboros_core::limits::Limits;
use ouroboros_core::log::OrLog;
use ouroboros_core::seed::Grade;
use ouroboros_core::text;
use ouroboros_workspace::End;
use serde_json::{Value, json};

use super::context::require_room_for_branches;
use super::project::require_own_files;
use super::supervise::run_supervised;
use crate::durable::keys;
use crate::durable::meter::Meter;
use crate::durable::session::Session;
use crate::names::{AUTO_PREFIX, RUN_PREFIX, new_session_id};
use crate::{
    AutoReport, Engine, Error, Interview, InterviewReply, InterviewRequest, Result, RunRequest,
    SendPullRequest, Sender, Wording, review_in,
};

/// A goal whose clarity the interviewer rates lower gives nothing to build on.
const EMPTIEST_GOAL: f64 = 0.3;
/// Guessing ends when this many rounds in a row have not made the request clearer.
const PATIENCE: usize = 2;
/// A round that lowers the ambiguity by less has not made the request clearer.
const SMALLEST_GAIN: f64 = 0.02;

/// Why `auto` leaves a question to a person, where it would otherwise guess.
#[derive(Clone, Copy)]
enum NoGuess {
    RealStakes,
    EmptyGoal,
    OutOfRounds,
}

impl Engine {
    /// Records what is asked, and returns its id. Nothing is spent until it is resumed.
    pub(crate) async fn record_auto(
        &self,
        goal: &str,
        issue: Option<&str>,
        folder: PathBuf,
        bounds: AutoBounds,
        options: Options,
    ) -> Result<SessionId> {
        if !bounds.skip_run {
            self.require_runnable(&folder, &options).await?;
        }
        if bounds.pull_request {
            self.require_pull_request_possible(&folder).await?;
        }
        let request = InterviewRequest { request: goal, folder: &folder, product: false, issue };
        let interview = self.start_interview(request).await?;

        let request = AutoRequest {
            goal: interview.transcript().request.text.clone(),
            folder,
            interview_id: interview.id().clone(),
            run_id: new_session_id(RUN_PREFIX),
            bounds,
            options,
        };
        let session = self.session(&new_session_id(AUTO_PREFIX))?;
        session.commit(&keys::AUTO_REQUEST, request)?;
        Ok(session.id)
    }

    /// The run would refuse the same, but only after the interview has been paid for.
    async fn require_runnable(&self, folder: &Path, options: &Options) -> Result<()> {
        self.require_agents(options)?;
        let (repository, _history) = self.repository_for_looking(folder)?;
        repository.require_recent_git()?;
        require_room_for_branches(&repository, &self.settings.branch_prefix)?;
        let snapshot = self.snapshot(&repository).await?;
        require_own_files(&repository, &snapshot, None)
    }

    /// Changes the bounds, and gives `replies` to the questions that it waits on, in order.
    pub(crate) fn update_auto(
        &self,
        id: &SessionId,
        bounds: AutoBounds,
        replies: Vec<InterviewReply>,
    ) -> Result<()> {
        let session = self.session(id)?;
        let request = self.reader.auto_request(id)?;

        let mut interview = self.resume_interview(&request.interview_id)?;
        let mut waiting = interview.transcript().awaited_questions().into_iter();
        for reply in replies {
            interview.answer(waiting.next().as_ref(), reply)?;
        }

        if bounds != request.bounds {
            session.note(AutoRequest { bounds, ..request })?;
        }
        Ok(())
    }

    /// Goes on from wherever it stands. Limits that are set replace its own.
    pub(crate) async fn resume_auto(&self, id: &SessionId, limits: Limits) -> Result<AutoReport> {
        let session = self.session(id)?;
        let request = self.reader.auto_request(id)?;
        let limits = limits.or(session.history()?.limits().unwrap_or(request.options.limits));

        session.note(ProcessAttached { limits })?;
        run_supervised(&session, self.run_auto(&session, request, limits)).await?;

        // While the session holds its lock, the report would call it running.
        drop(session);
        self.reader.auto_report(id)
    }

    async fn run_auto(
        &self,
        session: &Session<'_>,
        request: AutoRequest,
        limits: Limits,
    ) -> Result<()> {
        let graded = session.step(&keys::GRADED_SEED, async {
            let mut interview = self.resume_interview(&request.interview_id)?;
            let spent = self.journal.history(interview.id())?.usage();
            let time = session.history()?.active_time();
            interview.session.meter = Meter::new(&session.id, spent, time, limits).into();

            self.heading("Interview");
            self.interview_unattended(&session.id, &request, &mut interview).await?;
            self.heading("Seed");
            self.write_and_repair_seed(&request, &mut interview).await
        });
        let WrittenSeed { seed, path } = graded.await?.written;
        if request.bounds.skip_run {
            return Ok(());
        }

        if !self.reader.is_recorded_run(&request.run_id)? {
            // The limits cover the whole of `auto`, and the interview has used some of them.
            let spent = self.journal.history(&request.interview_id)?.usage();
            let time = session.history()?.active_time();
            let options = Options { spent_before: Some((spent, time)), ..request.options };
            let run = RunRequest { seed, seed_path: Some(path), folder: request.folder, options };
            self.begin_run(&request.run_id, run).await?;
        }
        let report = self.resume(&request.run_id, limits).await?;

        if request.bounds.pull_request && !report.changed_files.is_empty() {
            self.heading("Pull request");
            let id = request.run_id.to_string();
            let asked = SendPullRequest { id, wording: Wording::ByModel, ..<_>::default() };
            let plan = self.plan_pull_request(&asked, &Sender::terminal()).await?;
            // The user agreed to send the work, and has not been shown anything else.
            if !plan.other_commits.is_empty() {
                let commits = text::some_of(&plan.other_commits);
                return Err(Error::paused(Problem::new(
                    format!("the pull request would publish commits of yours too: {commits}"),
                    format!(
                        "Push them first, or see and send it all with `ouroboros pr {}`.",
                        asked.id
                    ),
                )));
            }
            plan.notes.iter().for_each(|note| self.say(note));
            self.send_pull_request(plan).await?.notes.iter().for_each(|note| self.say(note));
        }
        Ok(())
    }

    /// Answers round after round until the request is clear, or pauses for a person.
    async fn interview_unattended(
        &self,
        id: &SessionId,
        request: &AutoRequest,
        interview: &mut Interview<'_>,
    ) -> Result<()> {
        loop {
            // The goal itself raises this question, so it comes before anything is spent.
            if let Some(question) = interview.transcript().stakes_question() {
                let Some(reply) = self.ask_requester(request, &question, 0).await else {
                    return Err(pause_for_answers(id, NoGuess::RealStakes, interview));
                };
                interview.answer(Some(&question), reply)?;
            }

            let round = interview.round().await?;
            self.say(format!("Round {}: ambiguity {:.2}", round.number, round.ambiguity));
            let transcript = interview.transcript();
            let is_last = round.number > request.bounds.rounds || has_stalled(&transcript.rounds);
            let is_clear = round.clarity.is_complete() || (is_last && round.clarity.passes_gate());

            let mut reason_to_pause = None;
            for question in transcript.pending.clone() {
                let no_guess = if question.stakes != Stakes::Ordinary {
                    Some(NoGuess::RealStakes)
                } else if is_clear {
                    continue;
                } else if round.clarity.goal < EMPTIEST_GOAL {
                    Some(NoGuess::EmptyGoal)
                } else {
                    is_last.then_some(NoGuess::OutOfRounds)
                };

                // The bound on rounds holds for a requester too, or it could go on without end.
                let reply = if is_last {
                    None
                } else {
                    self.ask_requester(request, &question, round.number).await
                };
                match (reply, no_guess) {
                    (Some(reply), _) => interview.answer(Some(&question), reply)?,
                    (None, None) => interview.answer(Some(&question), InterviewReply::YouDecide)?,
                    (None, Some(reason)) => reason_to_pause = reason_to_pause.or(Some(reason)),
                }
            }

            if let Some(reason) = reason_to_pause {
                return Err(pause_for_answers(id, reason, interview));
            }
            if is_clear {
                return Ok(());
            }
        }
    }

    /// The answer of the user's own program. If that fails, it is as if there were none.
    async fn ask_requester(
        &self,
        request: &AutoRequest,
        question: &Question,
        round: usize,
    ) -> Option<InterviewReply> {
        let (argv, seconds) = request.bounds.requester.clone()?;
        let draft = question.options.first().filter(|_| question.stakes == Stakes::Ordinary);
        let input = json!({
            "question": question.text,
            "goal": request.goal,
            "round": round,
            "options": question.options,
            "draft_answer": draft,
            "draft_source": if draft.is_some() { "conservative_default" } else { "blocker" },
        });

        let timeout = Duration::from_secs(seconds);
        let finished =
            self.run_users_program(argv, input.to_string(), &request.folder, timeout).await;
        let answer = finished
            .or_log("the requester command could not be run")
            .filter(|finished| finished.end == End::Exited(0))
            .and_then(|finished| requester_answer(finished.stdout))
            .filter(|answer| self.checked_answer(answer).is_ok());
        if answer.is_none() {
            self.say("The requester command gave no answer");
        }
        answer.map(InterviewReply::Text)
    }

    /// Has the Seed written again for as long as that removes findings.
    async fn write_and_repair_seed(
        &self,
        request: &AutoRequest,
        interview: &mut Interview<'_>,
    ) -> Result<Graded> {
        let grade = |written: WrittenSeed, repairs| {
            let findings = review_in(&written.seed, &Ok(request.folder.clone()));
            Graded { written, findings, repairs }
        };
        let criteria = |graded: &Graded| graded.written.seed.acceptance_criteria.len();

        let mut best = grade(interview.write_seed_with_guesses().await?, 0);
        for turn in 1..=request.bounds.repairs {
            // A finding that is not about one criterion takes a person to settle.
            let mut repairable = best.findings.clone();
            repairable.retain(|finding| finding.criterion.is_some());
            if repairable.is_empty() {
                break;
            }

            self.say(format!("Repair {turn}: {}", text::counted(repairable.len(), "finding")));
            let written = interview.repair_seed(&best.written.seed, &repairable, turn).await?;
            let repaired = grade(written, turn);

            // Dropping a criterion would remove its finding too, and is no repair.
            if repaired.findings.len() >= best.findings.len()
                || criteria(&repaired) < criteria(&best)
            {
                break;
            }
            best = repaired;
        }

        self.say(format!("{} has grade {:?}", best.written.seed.id(), Grade::of(&best.findings)));
        Ok(best)
    }
}

/// A requester prints its answer as text, or as `{"answer": …}`.
fn requester_answer(output: String) -> Option<String> {
    match serde_json::from_str(&output) {
        Ok(Value::Object(reply)) => reply.get("answer")?.as_str().map(String::from),
        Ok(_) | Err(_) => Some(output),
    }
}

fn has_stalled(rounds: &[Round]) -> bool {
    let gains = rounds.windows(2).map(|pair| pair[0].ambiguity - pair[1].ambiguity);
    rounds.len() > PATIENCE && gains.rev().take(PATIENCE).all(|gain| gain < SMALLEST_GAIN)
}

fn pause_for_answers(id: &SessionId, reason: NoGuess, interview: &Interview<'_>) -> Error {
    let reason = match reason {
        NoGuess::RealStakes => "it will not guess about this",
        NoGuess::EmptyGoal => "the goal says too little to build on",
        NoGuess::OutOfRounds => "guessing has not made the request clear",
    };
    let mut lines = vec![format!("{reason}:")];
    for (number, question) in (1..).zip(interview.transcript().awaited_questions()) {
        lines.push(format!("  {number}. {}", question.text));
    }
    let hint = format!("Answer in order with `ouroboros auto --resume {id} --answer \"…\"`.");
    Error::paused(Problem::new(lines.join("\n"), hint))
}
