//! An interview's questions and answers, until the user says that they are done.

use anyhow::Result;
use ouroboros_core::interview::Question;
use ouroboros_core::text;
use ouroboros_engine::{Error, Interview, Reply};

use crate::console::{BOLD, DIM, Page, UNSURE};
use crate::listen::{Listener, agrees, typed};
use crate::render;

/// An endless pipe must not spend without end.
const MOST_PIPED_ANSWERS: usize = 50;
/// Between a command and its explanation, in the list that a terminal offers.
const GAP: &str = "  · ";

/// Only the user ends it, however clear it has become. Returns whether they force a Seed.
pub(super) async fn converse(
    interview: &mut Interview<'_>,
    listener: &mut Listener,
    force: bool,
) -> Result<bool> {
    let at_terminal = listener.is_terminal();
    let (mut shown, mut answers) = (0, 0);
    while answers < MOST_PIPED_ANSWERS || !matches!(listener, Listener::Pipe) {
        let round = interview.round().await?;
        let (is_complete, transcript) = (round.clarity.is_complete(), interview.transcript());
        let (question, mut page) = (transcript.pending.first().cloned(), Page::default());
        if std::mem::replace(&mut shown, round.number) != round.number {
            render::round(&mut page, &round);
        }
        render::question(
            page.line(""),
            transcript.answers.len() + 1,
            question.as_ref(),
            !at_terminal,
        );
        page.indented(
            0,
            DIM,
            if is_complete { "It is clear enough: an empty line finishes." } else { "" },
        )
        .tell();

        let suggestions = suggestions(question.as_ref(), !transcript.answers.is_empty());
        let said = loop {
            match listener.hear(suggestions.clone()).await? {
                Some(said) if said.is_empty() && !is_complete => {}
                said => {
                    break said.filter(|said| !said.is_empty()).unwrap_or_else(|| "/done".into());
                }
            }
        };
        let saved = match command(&said).split_once(' ').unwrap_or((command(&said), "")) {
            ("/done", "") if !at_terminal => return Ok(force),
            ("/done", "") => match finish(interview, force).await? {
                Some(force) => return Ok(force),
                None => continue,
            },
            ("/back", which) => go_back(interview, listener, which).await?,
            _ => interview.answer(question.as_ref(), Reply::parse(command(&said))),
        };
        match saved {
            Err(Error::Input(problem)) if at_terminal => {
                Page::default().styled(UNSURE, problem.to_string()).tell();
            }
            saved => saved?,
        }
        answers += 1;
    }
    Ok(force)
}

fn command(said: &str) -> &str {
    said.split_once(GAP).filter(|_| said.starts_with('/')).map_or(said, |(command, _)| command)
}

fn suggestions(question: Option<&Question>, can_go_back: bool) -> Vec<String> {
    let options = question.iter().flat_map(|question| &question.options);
    let options = (1..)
        .zip(options)
        .map(|(n, option)| (format!("/{n}"), text::headline(&text::printable(option), 200)));
    let commands = [
        ("/decide", "You decide; it is recorded as an assumption", question.is_some()),
        ("/later", "Later; it stays an open question", question.is_some()),
        ("/back", "Change an earlier answer", can_go_back),
        ("/done", "Finish", true),
    ];
    let commands = commands.into_iter().filter(|(.., applies)| *applies);
    let all = options.chain(commands.map(|(command, meaning, _)| (command.into(), meaning.into())));
    all.map(|(command, meaning)| format!("{command}{GAP}{meaning}")).collect()
}

/// `/back`, `/back N` or `/back N the new answer`. The inner result is whether it could be saved.
async fn go_back(
    interview: &mut Interview<'_>,
    listener: &mut Listener,
    which: &str,
) -> Result<Result<(), Error>> {
    let transcript = interview.transcript();
    let mut which = which.trim().to_owned();
    if which.is_empty() && listener.is_terminal() {
        Page::default().styled(BOLD, "Which answer?").tell();
        let line = |(n, said): (usize, &ouroboros_core::interview::Answer)| {
            let [question, answer] =
                [&said.question, &said.answer].map(|t| text::headline(&text::printable(t), 50));
            format!("{n}{GAP}{question} {answer}")
        };
        let chosen =
            typed(String::new(), (1..).zip(&transcript.answers).map(line).collect()).await?;
        which = chosen.split(' ').next().unwrap_or_default().into();
    }
    let (number, text) = which.split_once(' ').unwrap_or((&which, ""));
    let number =
        if number.is_empty() { transcript.answers.len() } else { number.parse().unwrap_or(0) };
    let said = match transcript.answers.get(number.wrapping_sub(1)) {
        Some(earlier) if text.is_empty() => {
            let asked = transcript.question(&earlier.question);
            let mut page = Page::default();
            render::question(&mut page, number, asked, !listener.is_terminal());
            page.tell();
            let mut offered = suggestions(asked, false);
            offered.pop();
            listener.hear(offered).await?.unwrap_or_default()
        }
        _ => text.into(),
    };
    Ok(interview.revise(number, Reply::parse(command(&said))))
}

/// Has the goal confirmed. Nothing, if the user would rather go on; else whether they force a Seed.
async fn finish(interview: &mut Interview<'_>, mut force: bool) -> Result<Option<bool>> {
    let round = interview.score().await?;
    if !round.clarity.passes_gate() && !force {
        force = agrees(format!("The ambiguity is still {:.2}. Finish anyway?", round.ambiguity))
            .await?;
        if !force {
            return Ok(None);
        }
    }
    let transcript = interview.transcript();
    let restated = if round.goal.is_empty() { &transcript.request.text } else { &round.goal };
    let goal = text::squeeze(&text::printable(transcript.goal.as_ref().unwrap_or(restated)));
    Page::default()
        .line("")
        .span(BOLD, "Is this the goal?")
        .styled(DIM, " Edit it, or press Enter.")
        .tell();
    let goal = typed(goal, vec![]).await?;
    if goal.is_empty() {
        return Ok(None);
    }
    interview.confirm_goal(&goal)?;
    Ok(Some(force))
}
