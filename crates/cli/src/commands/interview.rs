//! The interview, at a terminal or from piped answers: one line is one answer.

use std::io::{BufRead, IsTerminal, Read};

use anyhow::Result;
use ouroboros_core::document::Problem;
use ouroboros_core::text;
use ouroboros_engine::{Error, Interview, Part};

use super::{App, engine, seed};
use crate::args::InterviewArgs;
use crate::console::{BOLD, Console, DIM, Exit, PLAIN, Page};
use crate::render;

const FINISH: &str = "/done";
const LAST_QUESTION: &str = "Is there anything to add?";
/// An endless pipe must not spend without end.
const MOST_PIPED_ANSWERS: usize = 50;
const LONGEST_LINE: u64 = 1 << 20;

pub(super) async fn interview(arguments: InterviewArgs, console: &Console) -> Result<Exit> {
    let app = App::open(&arguments.agents)?;
    let mut interview = if let Some(id) = &arguments.resume {
        app.engine.resume_interview(id)?
    } else {
        app.config.cast().agent(Part::Interviewer)?;
        let request = if let Some(request) = arguments.request {
            request
        } else {
            Page::default().styled(BOLD, "What do you want built?").tell();
            read_answer().await?.unwrap_or_default()
        };
        app.engine.start_interview(&request, &std::env::current_dir()?)?
    };
    console.enter_interview(interview.id());
    app.introduce(&[(Part::Interviewer, "Interviewer")]);
    let help = format!(
        "{}: each answer is saved at once, and {FINISH} ends the questions.",
        interview.id()
    );
    Page::default().styled(DIM, help).tell();
    converse(&mut interview, read_answer).await?;
    let written = interview.write_seed(arguments.force).await?;
    Ok(seed::written(&written, console))
}

/// Asks until the user has no more to say. Only they end it, however clear it has become.
pub(super) async fn converse(
    interview: &mut Interview<'_>,
    mut listen: impl AsyncFnMut() -> Result<Option<String>>,
) -> Result<()> {
    let at_terminal = std::io::stdin().is_terminal();
    for _ in 0..if at_terminal { usize::MAX } else { MOST_PIPED_ANSWERS } {
        let round = interview.round().await?;
        let is_complete = round.clarity.is_complete();
        let question = if is_complete { LAST_QUESTION } else { &round.question };
        let mut page = Page::default();
        render::round(&mut page, &round);
        page.span(BOLD, question)
            .styled(DIM, if is_complete { " (An empty line writes the Seed.)" } else { "" })
            .tell();
        loop {
            let Some(answer) = listen().await?.filter(|answer| answer != FINISH) else {
                return Ok(());
            };
            if answer.is_empty() && is_complete {
                return Ok(());
            }
            match interview.answer(question, &answer) {
                Err(_) if answer.is_empty() => {}
                Err(Error::Input(problem)) if at_terminal => {
                    Page::default().line(problem.to_string()).tell();
                }
                saved => break saved?,
            }
        }
    }
    Ok(())
}

/// The next line, joined with the one after it if it ends in a backslash.
async fn read_answer() -> Result<Option<String>> {
    let at_terminal = std::io::stdin().is_terminal();
    if at_terminal {
        Page::default().span(DIM, "> ").tell();
    }
    let read = tokio::task::spawn_blocking(|| {
        let mut bytes = Vec::new();
        let mut input = std::io::stdin().lock().take(LONGEST_LINE);
        while input.read_until(b'\n', &mut bytes)? > 0 && bytes.trim_ascii_end().ends_with(b"\\") {
            bytes.remove(bytes.trim_ascii_end().len() - 1);
        }
        std::io::Result::Ok(bytes)
    });
    let bytes = read.await??;
    if bytes.is_empty() {
        return Ok(None);
    }
    let answer = text::decode(&bytes)
        .map_err(|problem| Problem { line: None, ..problem }.in_file("the answers"))?;
    if !at_terminal && !answer.trim().is_empty() {
        Page::default().span(DIM, "> ").styled(PLAIN, text::headline(&answer, 200)).tell();
    }
    Ok(Some(answer.trim().into()))
}

pub(super) fn list(console: &Console) -> Result<Exit> {
    let interviews = engine()?.interviews()?;
    console.show(&interviews, |page| {
        if interviews.is_empty() {
            page.line("No interviews yet. Start one with `ouroboros interview \"what you want\"`.");
        }
        for interview in &interviews {
            let score = interview
                .ambiguity
                .map_or("not scored".into(), |score| format!("ambiguity {score:.2}"));
            let standing = if interview.seed_path.is_some() {
                "Seed written".into()
            } else {
                text::counted(interview.answers, "answer")
            };
            page.span(BOLD, &interview.interview_id);
            page.line(format!(
                "  {score:14}  {standing:12}  {}",
                text::headline(&interview.request, 50)
            ));
        }
    });
    Ok(Exit::Done)
}
