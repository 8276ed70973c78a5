//! An interview, or the questions that an `auto` waits on.

use std::collections::BTreeMap;

use ouroboros_core::event::{JobRequest, WrittenSeed};
use ouroboros_core::interview::Question;
use ouroboros_core::limits::Limits;
use ouroboros_core::product::Product;
use ouroboros_engine::{Engine, JobKind, Reply, Result, Standing, State};
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::Line;

use super::action::Action;
use super::pager::Pager;
use super::prompt::Prompt;
use super::rows::Rows;
use super::style::{BOLD, DIM, PLAIN, inline, panel};

#[derive(Default)]
pub(super) struct Interview {
    id: String,
    /// The `auto` that holds it, or the errand that was last sent for it.
    job: Option<String>,
    question: Option<Question>,
    goal: String,
    /// Each with what it stands for when it is typed.
    choices: Vec<(String, String)>,
    rows: Rows,
    record: Pager,
    now: Pager,
}

impl Interview {
    /// Nothing, if `typed` is a run's id.
    pub(super) fn open(engine: &Engine, typed: &str) -> Result<Option<Self>> {
        let mut interview = if JobKind::of(typed) == JobKind::Auto {
            let job = Some(engine.auto_id(typed)?);
            Self { id: engine.auto_request(typed)?.interview_id, job, ..Self::default() }
        } else if typed.starts_with("interview_") {
            Self { id: engine.interview_id(typed)?, ..Self::default() }
        } else {
            return Ok(None);
        };
        interview.read(engine)?;
        Ok(Some(interview))
    }

    pub(super) fn job(&self) -> Option<&str> {
        self.job.as_deref()
    }

    fn auto(&self) -> Option<&str> {
        self.job().filter(|id| JobKind::of(id) == JobKind::Auto)
    }

    pub(super) fn read(&mut self, engine: &Engine) -> Result<()> {
        let (transcript, history) = (engine.transcript(&self.id)?, engine.events(&self.id)?);
        let standing = Standing::of(&self.id, &transcript);
        let top =
            std::mem::replace(&mut self.record, record(&transcript.request.text, &standing)).top;
        self.record.top = top;
        self.goal =
            Some(standing.goal).filter(|goal| !goal.is_empty()).unwrap_or(transcript.request.text);
        let (questions, stopped) = match (self.auto(), self.job()) {
            (Some(auto), _) => {
                engine.auto_report(auto).map(|auto| (auto.questions, auto.stopped))?
            }
            (_, Some(errand)) => (standing.questions, engine.errand_report(errand)?.stopped),
            _ => (standing.questions, None),
        };
        let seed =
            history.last::<WrittenSeed>().map(|written| format!("run {}", written.seed.id()));
        let next = seed.or(history
            .last::<Product>()
            .map(|product| format!("interview --file {}", product.pm_id)));
        (self.question, self.now, self.choices) =
            (questions.into_iter().next(), Pager::default(), vec![]);

        let mut offer = |typed: &str, label: &str| self.choices.push((typed.into(), label.into()));
        if self.job.as_ref().is_some_and(|job| engine.is_running(job)) {
            self.now.add("", DIM, "The model is at work. You can leave, and come back.");
        } else if let Some(next) = next {
            self.now.add("", BOLD, "It is written.").add(
                "",
                PLAIN,
                &format!("Go on with `ouroboros {next}`."),
            );
        } else {
            if let Some(question) = &self.question {
                self.now.add("", BOLD, &question.text);
                (1..)
                    .zip(&question.options)
                    .for_each(|(n, option)| offer(&format!("/{n}"), option));
                offer("", "Type an answer…");
                offer("/decide", "You decide");
                offer("/later", "Later");
            } else {
                self.now.add("", PLAIN, stopped.as_deref().unwrap_or("No question is waiting."));
                offer("/round", "Go on");
                offer("", "Add something…");
            }
            if standing.ready
                && self.job.as_deref().is_none_or(|id| JobKind::of(id) != JobKind::Auto)
            {
                offer("/done", "Finish, and write it…");
            }
        }
        Ok(())
    }

    pub(super) fn press(&mut self, key: KeyCode) {
        if matches!(key, KeyCode::Up | KeyCode::Down) && !self.choices.is_empty() {
            self.rows.press(key, self.choices.len());
        } else {
            self.record.press(key);
        }
    }

    /// What the chosen line does at once, or else what it must ask first.
    pub(super) fn choose(&self) -> Option<std::result::Result<Action, Prompt>> {
        let question =
            self.question.as_ref().map_or("What else should be known?", |asked| &asked.text);
        Some(match self.choices.get(self.rows.chosen)?.0.as_str() {
            "" => Err(Prompt::input(question.into(), "", Action::Answer(None))),
            "/done" => Err(Prompt::input("Is this the goal?".into(), &self.goal, Action::Finish)),
            "/round" => Ok(Action::NextRound),
            typed => Ok(Action::Answer(Some(typed.into()))),
        })
    }

    pub(super) async fn act(
        &mut self,
        engine: &Engine,
        action: Action,
        typed: String,
    ) -> Result<String> {
        let mut goal = None;
        match (&action, self.auto()) {
            (Action::Answer(chosen), auto) => {
                let reply = Reply::parse(chosen.as_ref().unwrap_or(&typed));
                match auto {
                    Some(auto) => {
                        engine.steer_auto(auto, engine.auto_request(auto)?.bounds, vec![reply])?;
                    }
                    None => {
                        engine.resume_interview(&self.id)?.answer(self.question.as_ref(), reply)?;
                    }
                }
            }
            (Action::Finish, _) => {
                engine.resume_interview(&self.id)?.confirm_goal(goal.insert(typed))?;
            }
            _ => {}
        }
        self.rows.chosen = 0;
        self.read(engine)?;
        if goal.is_some() || self.question.is_none() {
            let (interview, turns) = (self.id.clone(), engine.transcript(&self.id)?.turns);
            let job = match (self.auto(), goal) {
                (Some(auto), _) => auto.into(),
                (_, None) => {
                    engine.errand(JobRequest::Round { interview, turns }, BTreeMap::new())?
                }
                (_, goal) => engine.errand(
                    JobRequest::Close { interview, turns, goal, force: false },
                    BTreeMap::new(),
                )?,
            };
            if engine.state(&job)? != State::Completed {
                engine.detach(&job, Limits::default()).await?;
            }
            self.job = Some(job);
        }
        self.read(engine).map(|()| String::new())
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
            let (typed, label) = &self.choices[at];
            let is_option = typed.ends_with(|c: char| c.is_ascii_digit());
            Line::from(inline(if is_option { PLAIN } else { PLAIN.italic() }, label))
        });
    }
}

fn record(request: &str, standing: &Standing) -> Pager {
    let mut page = Pager::default();
    page.pair("Request", request);
    if let Some((ambiguity, clarity)) = standing.ambiguity.zip(standing.clarity) {
        let (goal, constraints, success) = (clarity.goal, clarity.constraints, clarity.success);
        let sides = format!("goal {goal:.2}, constraints {constraints:.2}, success {success:.2}");
        page.pair("Ambiguity", &format!("{ambiguity:.2}; clarity of {sides}"));
    }
    for (label, all) in [("Criteria", &standing.criteria), ("Assumed", &standing.assumptions)] {
        if !all.is_empty() {
            page.pair(label, &all.join("\n"));
        }
    }
    for said in &standing.answers {
        page.add(" ".repeat(10), DIM, &said.question).pair("You", &said.answer);
    }
    page
}
