//! Which screen is shown, what each key means, and when the journal is read again.

use std::sync::Arc;

use ouroboros_core::id::SessionId;
use ouroboros_engine::{CheckVisibility, Engine, Error, Inspection, Result};
use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use tokio::task::JoinHandle;

use super::action::{InterviewAction, RunAction, RunOutcome, UserAction};
use super::criterion::CriterionScreen;
use super::dialog::{Decision, Dialog};
use super::handover;
use super::interview::{ChoiceOutcome, InterviewScreen};
use super::lineage::LineageScreen;
use super::log::LogScreen;
use super::run::RunScreen;
use super::sessions::SessionsScreen;
use super::settings::SettingsScreen;
use crate::Preferences;
use crate::words::Tone;

pub(super) enum Screen {
    Sessions,
    Run,
    Criterion(CriterionScreen),
    Log(LogScreen),
    Lineage(LineageScreen),
    Settings(SettingsScreen),
    Interview(Box<InterviewScreen>),
}

pub(super) struct TerminalApp<'a> {
    engine: Arc<Engine>,
    preferences: &'a dyn Preferences,
    pub(super) screen: Screen,
    pub(super) sessions: SessionsScreen,
    pub(super) run: Option<RunScreen>,
    pub(super) dialog: Option<Dialog>,
    pub(super) shows_help: bool,
    pub(super) notice: Option<(Tone, String)>,
    pub(super) should_quit: bool,
    /// A hook or a check may have printed over the screen, so all of it must be drawn again.
    pub(super) is_overwritten: bool,
    /// The action to perform once the screen has announced it, and the text that was typed for it.
    due: Option<(UserAction, String)>,
    stamp: ReadingStamp,
    /// A large run takes long enough to read that keys must not wait for it.
    reading: Option<JoinHandle<Result<Inspection>>>,
}

/// How things stood at the last reading. While that is unchanged, nothing is read again.
#[derive(Default, PartialEq)]
struct ReadingStamp {
    last_event_number: i64,
    /// Whether each watched session has a process, since one can die without writing an event.
    running: Vec<bool>,
}

impl<'a> TerminalApp<'a> {
    pub(super) fn new(
        engine: Arc<Engine>,
        preferences: &'a dyn Preferences,
        session: Option<&str>,
    ) -> Result<Self> {
        let mut app = Self {
            sessions: SessionsScreen::open(&engine)?,
            screen: Screen::Sessions,
            engine,
            preferences,
            run: None,
            dialog: None,
            shows_help: false,
            notice: None,
            should_quit: false,
            is_overwritten: false,
            due: None,
            stamp: ReadingStamp::default(),
            reading: None,
        };
        if let Some(id) = session {
            app.open(id)?;
        }
        Ok(app)
    }

    fn open(&mut self, id: &str) -> Result<()> {
        if let Some(interview) = InterviewScreen::open(&self.engine, id)? {
            self.screen = Screen::Interview(interview.into());
        } else {
            self.run = Some(RunScreen::open(&self.engine, id)?);
            self.reading = None;
            self.screen = Screen::Run;
        }
        Ok(())
    }

    /// Reads what has changed. Returns whether there is anything new to draw.
    pub(super) async fn tick(&mut self) -> bool {
        let has_news = match self.reading.take_if(|reading| reading.is_finished()) {
            Some(reading) => match reading.await {
                Ok(inspection) => {
                    inspection.map(|inspection| self.show_inspection(inspection)).map(|()| true)
                }
                Err(panic) => std::panic::resume_unwind(panic.into_panic()),
            },
            None if self.reading.is_some() => Ok(false),
            None => self.read_journal(),
        };
        let is_live = self.run.as_mut().is_some_and(|run| run.read_activity(&self.engine));
        self.show_fault(has_news).unwrap_or(true) || is_live
    }

    fn read_journal(&mut self) -> Result<bool> {
        let engine = self.engine.clone();
        let run = self.run.as_ref().map(|run| run.id().to_owned());
        let job =
            if let Screen::Interview(interview) = &self.screen { interview.job() } else { None };
        let watched = self.sessions.running().chain(run.as_ref()).chain(job);
        let stamp = ReadingStamp {
            last_event_number: engine.reader().last_event_number()?,
            running: watched.map(|id| engine.reader().is_running(id)).collect(),
        };
        if std::mem::replace(&mut self.stamp, stamp) == self.stamp {
            return Ok(false);
        }
        match &mut self.screen {
            Screen::Sessions => self.sessions.read(&engine)?,
            Screen::Log(log) => log.read(&engine)?,
            Screen::Interview(interview) => interview.read(&engine)?,
            Screen::Run | Screen::Criterion(_) | Screen::Lineage(_) | Screen::Settings(_) => {}
        }
        let read = |id: SessionId| {
            tokio::task::spawn_blocking(move || {
                engine.reader().inspect(&id, CheckVisibility::Shown)
            })
        };
        self.reading = run.map(read);
        Ok(true)
    }

    fn show_inspection(&mut self, inspection: Inspection) {
        if let Screen::Criterion(criterion) = &mut self.screen {
            criterion.read(&self.engine, &inspection);
        }
        if let Some(run) = &mut self.run {
            run.update(inspection);
        }
    }

    pub(super) fn handle(&mut self, event: Event) {
        let handled = match (event, &mut self.dialog) {
            (Event::Key(key), _) if key.is_release() => Ok(()),
            (Event::Key(key), _)
                if key == KeyEvent::new(KeyCode::Char('c'), KeyModifiers::CONTROL) =>
            {
                self.should_quit = true;
                Ok(())
            }
            (Event::Key(key), Some(_)) => self.type_in(key),
            (Event::Key(_), None) if std::mem::take(&mut self.shows_help) => Ok(()),
            (Event::Key(key), None) => {
                self.notice = None;
                self.press(translate_vi_key(key))
            }
            (Event::Paste(pasted), Some(dialog)) => {
                dialog.paste(&pasted);
                Ok(())
            }
            _ => Ok(()),
        };
        self.show_fault(handled);
    }

    fn type_in(&mut self, key: KeyEvent) -> Result<()> {
        let Some(mut dialog) = self.dialog.take() else { return Ok(()) };
        let decision = dialog.press(key);
        let is_search = matches!(dialog.action, UserAction::Search);
        let typed = if decision == Decision::Dismissed { String::new() } else { dialog.text() };
        match decision {
            Decision::Pending => self.dialog = Some(dialog),
            Decision::Confirmed if !is_search => self.schedule(dialog.action, typed.clone()),
            Decision::Confirmed | Decision::Dismissed => {}
        }

        // A search takes effect with each key, and dismissing it shows the whole list again.
        if is_search {
            if let Screen::Log(log) = &mut self.screen {
                log.search(typed);
            } else if matches!(self.screen, Screen::Sessions) {
                self.sessions.search(&self.engine, typed)?;
            }
        }
        Ok(())
    }

    fn press(&mut self, key: KeyCode) -> Result<()> {
        use KeyCode::{Char, Enter, Esc};
        let engine = &self.engine.clone();
        match (key, &mut self.screen) {
            (Char('q'), _) => self.should_quit = true,
            (Char('?'), _) => self.shows_help = true,
            (Char('4' | 'd'), _) => {
                self.screen = Screen::Settings(SettingsScreen::open(self.preferences)?);
            }
            (Esc, Screen::Log(log)) if log.is_zoomed() => log.press(key),
            (Esc, Screen::Criterion(_) | Screen::Log(_) | Screen::Lineage(_)) => {
                self.screen = Screen::Run;
            }
            (Char('s') | Esc, _) => {
                self.screen = Screen::Sessions;
                self.sessions.read(engine)?;
            }
            (Char('/'), Screen::Sessions | Screen::Log(_)) => {
                self.dialog = Some(Dialog::input(
                    "Show only what has these words:".into(),
                    "",
                    UserAction::Search,
                ));
            }
            (Enter | KeyCode::Right, Screen::Sessions) => self.open_chosen()?,
            (Enter, Screen::Settings(settings)) => self.dialog = settings.edit(),
            (Enter, Screen::Interview(interview)) => match interview.choose() {
                Some(ChoiceOutcome::Do(action)) => {
                    self.schedule(UserAction::Interview(action), String::new());
                }
                Some(ChoiceOutcome::AskFirst(dialog)) => self.dialog = Some(dialog),
                None => {}
            },
            (Char('r'), Screen::Interview(_)) => {
                self.schedule(UserAction::Interview(InterviewAction::NextRound), String::new());
            }
            (Char(letter), Screen::Sessions) if "123tleprcAvVbCBP".contains(letter) => {
                self.open_chosen()?;
                if matches!(self.screen, Screen::Run) {
                    self.press_on_run(key)?;
                }
            }
            (_, Screen::Sessions) => self.sessions.press(engine, key)?,
            (Char('1'..='3' | 't' | 'l' | 'e'), _) => self.press_on_run(key)?,
            (_, Screen::Settings(settings)) => settings.press(key),
            (_, Screen::Interview(interview)) => interview.press(key),
            _ => self.press_on_run(key)?,
        }
        Ok(())
    }

    fn open_chosen(&mut self) -> Result<()> {
        self.sessions.chosen().map(String::from).map_or(Ok(()), |id| self.open(&id))
    }

    fn press_on_run(&mut self, key: KeyCode) -> Result<()> {
        use KeyCode::{Char, Enter, Right};
        let none = || Error::input("no run is open", "Press s, and choose one.");
        let (engine, run) = (&self.engine, self.run.as_mut().ok_or_else(none)?);
        let report = &run.inspection.report;
        match (key, &mut self.screen) {
            (Char('1' | 't'), _) => self.screen = Screen::Run,
            (Char('2'), _) | (Enter | Right, Screen::Run) => {
                self.screen =
                    Screen::Criterion(CriterionScreen::open(engine, &run.inspection, run.chosen()));
            }
            (Char('3' | 'l'), _) => self.screen = Screen::Log(LogScreen::open(engine, run.id())?),
            (Char('e'), _) => {
                self.screen = Screen::Lineage(LineageScreen::open(&run.inspection.lineage));
            }
            (Char('p'), _) => self.schedule(UserAction::Run(RunAction::Pause), String::new()),
            (Char('r'), _) => self.schedule(UserAction::Run(RunAction::Resume), String::new()),
            (Char('c'), _) => self.dialog = Some(run.ask_to_cancel()?),
            (Char('A'), _) => self.dialog = Some(run.ask_to_apply()?),
            (Char('v'), _) => self.dialog = Some(handover::ask_to_revise(engine, report)?),
            (Char('V'), _) => self.schedule(UserAction::Run(RunAction::ReadReview), String::new()),
            (Char('b'), _) => self.dialog = Some(handover::ask_to_rebase(report)?),
            (Char('C'), _) => self.dialog = Some(handover::ask_to_commit(report)?),
            (Char('B'), _) => self.dialog = Some(handover::ask_for_branch(report)?),
            (Char('P'), _) => {
                self.schedule(UserAction::Run(RunAction::PlanPullRequest), String::new());
            }
            (Char('a'), Screen::Run) => self.dialog = Some(run.ask_to_accept(run.chosen())?),
            (Char('a'), Screen::Criterion(shown)) => {
                self.dialog = Some(run.ask_to_accept(shown.number)?);
            }
            (Char('w'), Screen::Lineage(lineage)) => {
                self.dialog = lineage.ask_to_rewind(&run.inspection.lineage);
            }
            (_, Screen::Criterion(criterion)) => criterion.press(engine, &run.inspection, key),
            (_, Screen::Log(log)) => log.press(key),
            (_, Screen::Lineage(lineage)) => lineage.press(&run.inspection.lineage, key),
            _ => run.press(key),
        }
        Ok(())
    }

    /// The action may take a moment, so it is done only after the screen has said so.
    fn schedule(&mut self, action: UserAction, typed: String) {
        self.due = Some((action, typed));
        self.notice = Some((Tone::Busy, "One moment…".into()));
    }

    /// Does what is due. Returns whether anything was.
    pub(super) async fn perform_due_action(&mut self) -> bool {
        let Some((action, typed)) = self.due.take() else { return false };
        let done = match (action, &mut self.screen, &self.run) {
            (UserAction::Set(key), Screen::Settings(settings), _) => {
                settings.set(self.preferences, key, &typed)
            }
            (UserAction::Interview(action), Screen::Interview(interview), _) => {
                interview.act(&self.engine, action, typed).await.map(|()| String::new())
            }
            (UserAction::Run(action), _, Some(run)) => {
                self.is_overwritten = true;
                let outcome = Box::pin(action.perform(&self.engine, run.id(), typed)).await;
                outcome.and_then(|outcome| self.take_up(outcome))
            }
            // A search is done as it is typed, and the others are offered only on their screens.
            _ => Ok(String::new()),
        };
        if let Some(said) = self.show_fault(done) {
            self.notice = (!said.is_empty()).then_some((Tone::Good, said));
        }
        true
    }

    /// Returns what there is to say of it.
    fn take_up(&mut self, outcome: RunOutcome) -> Result<String> {
        match outcome {
            RunOutcome::Say(words) => Ok(words),
            RunOutcome::Follow(run, remarks) => self.open(&run).map(|()| remarks),
            RunOutcome::Ask(dialog) => {
                self.dialog = Some(dialog);
                Ok(String::new())
            }
        }
    }

    /// Shows a fault as a notice, so that it does not end the terminal UI.
    fn show_fault<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.notice = Some((Tone::Bad, error.to_string()))).ok()
    }
}

/// The key that a vi key stands for. `l` is not among them, since it opens the log.
fn translate_vi_key(key: KeyEvent) -> KeyCode {
    match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
        (KeyCode::Char('d' | 'f'), true) | (KeyCode::Char(' '), _) => KeyCode::PageDown,
        (KeyCode::Char('u' | 'b'), true) => KeyCode::PageUp,
        (_, true) => KeyCode::Null,
        (KeyCode::Char('j'), _) => KeyCode::Down,
        (KeyCode::Char('k'), _) => KeyCode::Up,
        (KeyCode::Char('g'), _) => KeyCode::Home,
        (KeyCode::Char('G'), _) => KeyCode::End,
        (KeyCode::Char('['), _) => KeyCode::Left,
        (KeyCode::Char(']'), _) => KeyCode::Right,
        (KeyCode::Char('h') | KeyCode::Backspace, _) => KeyCode::Esc,
        (code, _) => code,
    }
}
