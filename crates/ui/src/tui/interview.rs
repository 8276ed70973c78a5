//! An interview, or the questions that an `auto` waits on.

use ouroboros_core::event::WrittenSeed;
use ouroboros_core::id::SessionId;
use ouroboros_core::interview::Question;
use ouroboros_core::product::Product;
use ouroboros_engine::{
    AfterAnswers, CloseInterview, ContinueAuto, ContinueJob, Engine, InterviewAnswers,
    InterviewReply, InterviewStatus, JobKind, JobReport, PendingJob, Result, Sender, State,
};
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::Line;

use super::action::{InterviewAction, UserAction};
use super::dialog::Dialog;
use super::pager::Pager;
use super::rows::RowList;
use super::style::{BOLD, DIM, PLAIN, inline, panel};

#[derive(Default)]
pub(super) struct InterviewScreen {
    id: SessionId,
    /// The `auto` that holds the interview, or else the short job that was last started for it.
    job: Option<SessionId>,
    question: Option<Question>,
    goal: String,
    /// Each choice is kept with the label that is shown for it.
    choices: Vec<(InterviewChoice, String)>,
    rows: RowList,
    record: Pager,
    now: Pager,
}

/// A line in the list of what the user can do next.
enum InterviewChoice {
    Reply(InterviewReply),
    TypeAnswer,
    NextRound,
    Finish,
}

/// What follows from choosing a line.
pub(super) enum ChoiceOutcome {
    Do(InterviewAction),
    AskFirst(Dialog),
}

impl InterviewScreen {
    /// Gives nothing if `typed` is a run's id.
    pub(super) fn open(engine: &Engine, typed: &str) -> Result<Option<Self>> {
        let mut screen = if JobKind::of(typed) == JobKind::Auto {
            let auto = engine.reader().auto_report(typed)?;
            Self { id: auto.interview_id, job: Some(auto.auto_session_id), ..Self::default() }
        } else if typed.starts_with("interview_") {
            Self { id: engine.find_interview(typed, &Sender::terminal())?, ..Self::default() }
        } else {
            return Ok(None);
        };
        screen.read(engine)?;
        Ok(Some(screen))
    }

    pub(super) fn job(&self) -> Option<&SessionId> {
        self.job.as_ref()
    }

    fn auto(&self) -> Option<&SessionId> {
        self.job().filter(|id| JobKind::of(id) == JobKind::Auto)
    }

    pub(super) fn read(&mut self, engine: &Engine) -> Result<()> {
        let transcript = engine.reader().transcript(&self.id)?;
        let status = InterviewStatus::of(&self.id, &transcript);
        let scrolled_to = self.record.top;
        self.record = transcript_page(&transcript.request.text, &status);
        self.record.top = scrolled_to;
        self.goal = if status.goal.is_empty() { transcript.request.text } else { status.goal };

        let (questions, stopped) =
            match self.job().map(|id| engine.reader().job_report(id)).transpose()? {
                Some(JobReport::Auto(auto)) => (auto.questions, auto.stopped),
                Some(JobReport::ShortJob(job)) => (status.questions, job.stopped),
                Some(JobReport::Run(_)) | None => (status.questions, None),
            };
        self.question = questions.into_iter().next();
        self.now = Pager::default();
        self.choices.clear();

        if self.job().is_some_and(|job| engine.reader().is_running(job)) {
            self.now.add("", DIM, "The model is at work. You can leave, and come back.");
        } else if let Some(command) = self.command_after_closing(engine)? {
            self.now.add("", BOLD, "It is written.");
            self.now.add("", PLAIN, &format!("Go on with `ouroboros {command}`."));
        } else {
            self.offer_answers(stopped.as_deref());
            if status.ready && self.auto().is_none() {
                self.offer(InterviewChoice::Finish, "Finish, and write it…");
            }
        }
        Ok(())
    }

    /// The command that takes up the interview's Seed or requirements, once they are written.
    fn command_after_closing(&self, engine: &Engine) -> Result<Option<String>> {
        let history = engine.reader().events(&self.id)?;
        if let Some(written) = history.last::<WrittenSeed>() {
            return Ok(Some(format!("run {}", written.seed.id())));
        }
        Ok(history.last::<Product>().map(|product| format!("interview --file {}", product.pm_id)))
    }

    fn offer_answers(&mut self, stopped: Option<&str>) {
        let Some(question) = self.question.clone() else {
            self.now.add("", PLAIN, stopped.unwrap_or("No question is waiting."));
            self.offer(InterviewChoice::NextRound, "Go on");
            self.offer(InterviewChoice::TypeAnswer, "Add something…");
            return;
        };
        self.now.add("", BOLD, &question.text);
        for (number, option) in (1..).zip(&question.options) {
            self.offer(InterviewChoice::Reply(InterviewReply::Option(number)), option);
        }
        self.offer(InterviewChoice::TypeAnswer, "Type an answer…");
        self.offer(InterviewChoice::Reply(InterviewReply::YouDecide), "You decide");
        self.offer(InterviewChoice::Reply(InterviewReply::Later), "Later");
    }

    fn offer(&mut self, choice: InterviewChoice, label: &str) {
        self.choices.push((choice, label.into()));
    }

    pub(super) fn press(&mut self, key: KeyCode) {
        if matches!(key, KeyCode::Up | KeyCode::Down) && !self.choices.is_empty() {
            self.rows.press(key, self.choices.len());
        } else {
            self.record.press(key);
        }
    }

    pub(super) fn choose(&self) -> Option<ChoiceOutcome> {
        let ask = |question: &str, initial: &str, action| {
            ChoiceOutcome::AskFirst(Dialog::input(
                question.into(),
                initial,
                UserAction::Interview(action),
            ))
        };
        let (choice, _) = self.choices.get(self.rows.chosen)?;
        Some(match choice {
            InterviewChoice::Reply(reply) => {
                ChoiceOutcome::Do(InterviewAction::Choose(reply.clone()))
            }
            InterviewChoice::NextRound => ChoiceOutcome::Do(InterviewAction::NextRound),
            InterviewChoice::Finish => {
                ask("Is this the goal?", &self.goal, InterviewAction::Finish)
            }
            InterviewChoice::TypeAnswer => {
                let question = self.question.as_ref().map(|question| question.text.as_str());
                ask(question.unwrap_or("What else should be known?"), "", InterviewAction::Answer)
            }
        })
    }

    pub(super) async fn act(
        &mut self,
        engine: &Engine,
        action: InterviewAction,
        typed: String,
    ) -> Result<()> {
        let job = match action {
            InterviewAction::Choose(reply) => self.send_replies(engine, vec![reply])?,
            InterviewAction::Answer => {
                self.send_replies(engine, vec![InterviewReply::parse(&typed)])?
            }
            InterviewAction::NextRound => self.send_replies(engine, Vec::new())?,
            InterviewAction::Finish => {
                let request = CloseInterview { goal: Some(typed), force: false };
                Some(engine.close_interview(&self.id, &request, &Sender::terminal())?)
            }
        };

        self.rows.chosen = 0;
        if let Some(job) = job {
            engine.jobs().detach(&job).await?;
            self.job = Some(job.id);
        }
        self.read(engine)
    }

    /// Records the replies. Once no question is waiting, gives the job that goes on from them.
    fn send_replies(
        &self,
        engine: &Engine,
        replies: Vec<InterviewReply>,
    ) -> Result<Option<PendingJob>> {
        let sender = Sender::terminal();
        let Some(auto) = self.auto() else {
            let answers = InterviewAnswers { replies, ..InterviewAnswers::default() };
            return Ok(match engine.answer_interview(&self.id, answers, &sender)? {
                AfterAnswers::MoreQuestions(_) | AfterAnswers::Repeated(_) => None,
                AfterAnswers::NextRound(job) => Some(job),
            });
        };

        // One key must not start a paid run from an `auto` that has stopped at its Seed.
        if replies.is_empty()
            && matches!(engine.reader().state(auto)?, State::Running | State::Completed)
        {
            return Ok(None);
        }
        let request = ContinueAuto { job: ContinueJob::unchanged(auto), replies, ..<_>::default() };
        let job = engine.continue_auto(request, &sender)?;
        Ok(engine.reader().auto_report(auto)?.questions.is_empty().then_some(job))
    }

    pub(super) fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) {
        let count = self.choices.len();
        let choices = if count == 0 { 0 } else { u16::try_from(count + 2).unwrap_or(u16::MAX) };
        let layout =
            Layout::vertical([Fill(1), Length(self.now.height(area.width, 7)), Length(choices)]);
        let [record, now, list] = area.layout(&layout);
        self.record.draw(frame, record, panel(&self.id));
        self.now.draw(frame, now, panel("Now"));
        self.rows.draw(frame, list, panel("Your answer"), count, |at| {
            let (choice, label) = &self.choices[at];
            let is_option = matches!(choice, InterviewChoice::Reply(InterviewReply::Option(_)));
            Line::from(inline(if is_option { PLAIN } else { PLAIN.italic() }, label))
        });
    }
}

/// All that has been said, and how clear that has made the request.
fn transcript_page(request: &str, status: &InterviewStatus) -> Pager {
    let mut page = Pager::default();
    page.pair("Request", request);
    if let Some((ambiguity, clarity)) = status.ambiguity.zip(status.clarity) {
        let (goal, constraints, success) = (clarity.goal, clarity.constraints, clarity.success);
        let sides = format!("goal {goal:.2}, constraints {constraints:.2}, success {success:.2}");
        page.pair("Ambiguity", &format!("{ambiguity:.2}; clarity of {sides}"));
    }
    for (label, all) in [("Criteria", &status.criteria), ("Assumed", &status.assumptions)] {
        if !all.is_empty() {
            page.pair(label, &all.join("\n"));
        }
    }
    for said in &status.answers {
        page.add(" ".repeat(10), DIM, &said.question).pair("You", &said.answer);
    }
    page
}
