//! An interview's questions and answers, until the user says that they are done.

use anyhow::Result;
use ouroboros_core::interview::{Question, Round, Transcript};
use ouroboros_core::text;
use ouroboros_engine::{CloseInterview, Error, Interview, InterviewReply};

use crate::console::{BOLD, DIM, Page, UNSURE};
use crate::listen::{Listener, agrees, typed};
use crate::render;

/// An endless pipe must not spend without end.
const MOST_PIPED_ANSWERS: usize = 50;
/// This stands between a command and its explanation, in the list that a terminal offers.
const SEPARATOR: &str = "  · ";
const DONE: &str = "/done";

/// Only the user ends the conversation, however clear the request has become.
///
/// `closing` is how the flags say to close the interview. It comes back with what the user has
/// said about that at the end.
pub(super) async fn converse(
    interview: &mut Interview<'_>,
    listener: &mut Listener,
    closing: CloseInterview,
) -> Result<CloseInterview> {
    let mut shown_round = None;
    let mut answers = 0;
    while answers < MOST_PIPED_ANSWERS || !matches!(listener, Listener::Pipe) {
        let round = interview.round().await?;
        if shown_round.replace(round.number) != Some(round.number) {
            let mut page = Page::default();
            render::round(&mut page, &round);
            page.tell();
        }

        let question = interview.transcript().pending.first().cloned();
        let said = ask(interview.transcript(), &round, listener).await?;
        let saved = match said.split_once(' ').unwrap_or((&said, "")) {
            (DONE, "") if !listener.is_terminal() => break,
            (DONE, "") => match confirm_ending(interview, &closing).await? {
                Some(confirmed) => return Ok(confirmed),
                None => continue,
            },
            ("/back", rest) => {
                let (number, reply) = ask_revision(interview.transcript(), rest, listener).await?;
                interview.revise(number, reply)
            }
            _ => interview.answer(question.as_ref(), InterviewReply::parse(&said)),
        };

        // At a terminal the user can try again. A script's later answers would all be misplaced.
        match saved {
            Err(Error::Input(problem)) if listener.is_terminal() => {
                Page::default().styled(UNSURE, problem.to_string()).tell();
            }
            saved => saved?,
        }
        answers += 1;
    }
    Ok(closing)
}

/// Shows the next question, and returns the answer or command. The end of input means `/done`.
async fn ask(transcript: &Transcript, round: &Round, listener: &mut Listener) -> Result<String> {
    let question = transcript.pending.first();
    let is_clear = round.clarity.is_complete();

    let mut page = Page::default();
    show_question(page.line(""), transcript.answers.len() + 1, question, listener);
    if is_clear {
        page.styled(DIM, "It is clear enough: an empty line finishes.");
    }
    page.tell();

    let mut offered = answer_suggestions(question);
    if !transcript.answers.is_empty() {
        offered.push(suggestion("/back", "Change an earlier answer"));
    }
    offered.push(suggestion(DONE, "Finish"));
    loop {
        match listener.next_answer(offered.clone()).await? {
            Some(said) if !said.is_empty() => return Ok(without_explanation(&said).into()),
            Some(_) if !is_clear => {}
            Some(_) | None => return Ok(DONE.into()),
        }
    }
}

/// A terminal lists the options as suggestions, so only a pipe gets them with the question.
fn show_question(page: &mut Page, number: usize, question: Option<&Question>, listener: &Listener) {
    render::question(page, number, question);
    if !listener.is_terminal() {
        render::options(page, question);
    }
}

fn suggestion(command: &str, explanation: &str) -> String {
    format!("{command}{SEPARATOR}{explanation}")
}

/// Choosing a suggestion enters its whole line, of which only the command counts.
fn without_explanation(said: &str) -> &str {
    match said.split_once(SEPARATOR) {
        Some((command, _)) if said.starts_with('/') => command,
        Some(_) | None => said,
    }
}

fn answer_suggestions(question: Option<&Question>) -> Vec<String> {
    let Some(question) = question else { return Vec::new() };
    let mut offered = Vec::new();
    for (number, option) in (1..).zip(&question.options) {
        let option = text::headline(&text::printable(option), 200);
        offered.push(suggestion(&format!("/{number}"), &option));
    }
    offered.push(suggestion("/decide", "You decide; it is recorded as an assumption"));
    offered.push(suggestion("/later", "Later; it stays an open question"));
    offered
}

/// The number and the new answer for `/back`, `/back N` or `/back N the new answer`.
/// Whatever `rest` leaves out is asked for.
async fn ask_revision(
    transcript: &Transcript,
    rest: &str,
    listener: &mut Listener,
) -> Result<(usize, InterviewReply)> {
    let mut rest = rest.trim().to_owned();
    if rest.is_empty() && listener.is_terminal() {
        rest = choose_answer(transcript).await?;
    }
    let (number, answer) = rest.split_once(' ').unwrap_or((&rest, ""));

    // No answer has the number 0, so the interview refuses that with the range to choose from.
    let number =
        if number.is_empty() { transcript.answers.len() } else { number.parse().unwrap_or(0) };
    let earlier = number.checked_sub(1).and_then(|index| transcript.answers.get(index));

    let said = match earlier {
        Some(earlier) if answer.is_empty() => {
            let question = transcript.question(&earlier.question);
            let mut page = Page::default();
            show_question(&mut page, number, question, listener);
            page.tell();
            listener.next_answer(answer_suggestions(question)).await?.unwrap_or_default()
        }
        Some(_) | None => answer.into(),
    };
    Ok((number, InterviewReply::parse(without_explanation(&said))))
}

/// Lists the earlier answers, and returns the number of the chosen one as it was typed.
async fn choose_answer(transcript: &Transcript) -> Result<String> {
    Page::default().styled(BOLD, "Which answer?").tell();
    let brief = |said: &str| text::headline(&text::printable(said), 50);
    let mut offered = Vec::new();
    for (number, earlier) in (1_usize..).zip(&transcript.answers) {
        let summary = format!("{} {}", brief(&earlier.question), brief(&earlier.answer));
        offered.push(suggestion(&number.to_string(), &summary));
    }
    let chosen = typed(String::new(), offered).await?;
    Ok(chosen.split(' ').next().unwrap_or_default().into())
}

/// Has the user confirm the goal, and any ambiguity. Gives nothing if they would rather go on.
async fn confirm_ending(
    interview: &mut Interview<'_>,
    closing: &CloseInterview,
) -> Result<Option<CloseInterview>> {
    let round = interview.score().await?;
    let needs_force = !round.clarity.passes_gate();
    if needs_force && !closing.force {
        let question = format!("The ambiguity is still {:.2}. Finish anyway?", round.ambiguity);
        if !agrees(question).await? {
            return Ok(None);
        }
    }

    let transcript = interview.transcript();
    let restated = if round.goal.is_empty() { &transcript.request.text } else { &round.goal };
    let proposed = closing.goal.as_ref().or(transcript.goal.as_ref()).unwrap_or(restated);
    let mut page = Page::default();
    page.line("").span(BOLD, "Is this the goal?").styled(DIM, " Edit it, or press Enter.").tell();

    let goal = typed(text::squeeze(&text::printable(proposed)), vec![]).await?;
    let force = closing.force || needs_force;
    Ok((!goal.is_empty()).then_some(CloseInterview { goal: Some(goal), force }))
}
