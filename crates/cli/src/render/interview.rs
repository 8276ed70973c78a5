//! An interview's rounds, its Ledger, and what `auto` made of them.

use ouroboros_core::ambiguity::GATE;
use ouroboros_core::interview::{Question, Round, Stakes};
use ouroboros_core::ledger::{EntryStatus, LedgerEntry};
use ouroboros_core::text;
use ouroboros_engine::{AutoReport, InterviewLedger, InterviewStatus, NextCommand, State};

use super::words::words;
use crate::console::{BOLD, DIM, GOOD, PLAIN, Page, UNSURE};
use crate::verbosity::is_verbose;

pub(crate) fn round(page: &mut Page, round: &Round) {
    let clarity = round.clarity;
    let context =
        clarity.context.map(|context| format!(", context {context:.2}")).unwrap_or_default();
    let style = if clarity.passes_gate() { GOOD } else { UNSURE };
    page.line("").span(style, format!("Ambiguity {:.2}", round.ambiguity));
    page.styled(DIM, format!(" (a Seed needs {GATE:.2} or less)"));
    if is_verbose() {
        page.line(format!(
            "Clarity: goal {:.2}, constraints {:.2}, success {:.2}{context}",
            clarity.goal, clarity.constraints, clarity.success
        ));
    }

    for fact in &round.facts {
        page.span(PLAIN, format!("In the code: {}", fact.finding));
        page.styled(DIM, format!("  {}", fact.place()));
    }
    for assumption in &round.assumptions {
        page.line(format!("Taken for granted: {}", assumption.text));
    }
    if !round.open_points.is_empty() {
        page.line(format!("Still open: {}", round.open_points.join("; ")));
    }
    if !round.criteria.is_empty() {
        page.line("Criteria so far:");
    }
    for (number, criterion) in (1..).zip(&round.criteria) {
        page.styled(DIM, format!("  {number}. {criterion}"));
    }
}

pub(crate) fn interview(page: &mut Page, status: &InterviewStatus) {
    let id = &status.interview_id;
    let standing = if status.ready { "clear enough for a Seed" } else { "open" };
    page.span(BOLD, id).line(format!("  {standing}; answers: {}", status.answers.len()));
    page.indented(0, PLAIN, &status.goal);
    for (number, waiting) in (status.answers.len() + 1..).zip(&status.questions) {
        question(page, number, Some(waiting));
    }
    page.styled(DIM, format!("`ouroboros ledger {id}` shows what was decided."));
}

/// With no question, the user is invited to add something.
pub(crate) fn question(page: &mut Page, number: usize, question: Option<&Question>) {
    let Some(question) = question else {
        page.styled(BOLD, "Is there anything to add?");
        return;
    };
    page.span(DIM, format!("Q{number}  ")).span(BOLD, &question.text);
    if question.stakes != Stakes::Ordinary {
        page.span(UNSURE, format!("  [{}]", text::name(&question.stakes)));
    }
    page.line("");
}

/// What can be typed in place of an answer to the question, if there is one.
pub(crate) fn options(page: &mut Page, question: Option<&Question>) {
    let Some(question) = question else { return };
    for (number, option) in (1..).zip(&question.options) {
        page.line(format!("  /{number}  {option}"));
    }
    page.styled(DIM, "  /decide leaves it to Ouroboros, and /later leaves it open");
}

fn entry(page: &mut Page, entry: &LedgerEntry) {
    let value =
        if entry.value.is_empty() { "(put off)".into() } else { text::headline(&entry.value, 200) };
    let style = if entry.status == EntryStatus::Weak { DIM } else { PLAIN };
    page.span(DIM, format!("  {:4}", entry.id)).styled(style, value);

    let source = words(&entry.source);
    let status = words(&entry.status);
    let mut origin = format!("{source}, {status}");
    if is_verbose() {
        origin = format!("{origin}, confidence {:.1}", entry.confidence);
    }
    if let Some(evidence) = &entry.evidence {
        origin.extend(["; ", &text::headline(evidence, 120)]);
    }
    page.indented(6, DIM, origin);
}

/// An answer means little without its question.
fn guess(page: &mut Page, guessed: &LedgerEntry) {
    if is_verbose() {
        return entry(page, guessed);
    }
    let value = if guessed.value.is_empty() { "(put off)" } else { &guessed.value };
    let question = guessed.evidence.iter().map(|asked| text::headline(asked, 200) + " → ");
    page.span(PLAIN, "  ").flow(
        4,
        PLAIN,
        question.collect::<String>() + &text::headline(value, 200),
    );
}

/// The Ledger by section, and then the entries that each criterion rests on.
pub(crate) fn ledger(page: &mut Page, ledger: &InterviewLedger) {
    for chapter in &ledger.sections {
        page.span(BOLD, format!("{:21}", words(&chapter.section)));
        page.styled(if chapter.status.is_open() { DIM } else { GOOD }, words(&chapter.status));
        for one in &chapter.entries {
            entry(page, one);
        }
    }

    if !ledger.criteria.is_empty() {
        page.heading("What each criterion rests on");
    }
    for origin in &ledger.criteria {
        let ids: Vec<_> = origin.from.iter().map(|entry| entry.id.as_str()).collect();
        let sources = if ids.is_empty() { "not from the interview".into() } else { ids.join(", ") };
        let description = text::headline(&origin.description, 200);
        page.span(PLAIN, format!("{:>3}  {description}", origin.number));
        page.styled(DIM, format!("  ← {sources}"));
    }
}

/// A verdict comes first, and then what was guessed on the way to it.
pub(crate) fn auto(page: &mut Page, report: &AutoReport, next: &[NextCommand]) {
    let standing = |page: &mut Page| {
        let (state, phase) = (text::name(&report.state), text::name(&report.phase));
        page.line("").span(BOLD, &report.auto_session_id).line(format!("  {state}, phase {phase}"));
    };
    match &report.run {
        Some(run) => super::summary(page.line(""), run, next),
        None => standing(page),
    }

    if report.seed_id.is_some() {
        let is_unguessed = report.guesses.is_empty();
        page.heading(if is_unguessed { "Nothing was guessed" } else { "Guessed for you" });
        for guessed in &report.guesses {
            guess(page, guessed);
        }
        if report.run.is_none() || is_verbose() {
            super::seed::findings(page, &report.findings);
        }
    }

    if let Some(run) = report.run.as_ref().filter(|_| report.state == State::Completed) {
        let (run, auto) = (&run.session_id, &report.auto_session_id);
        page.line("").styled(DIM, format!("{run} is the run that {auto} has begun."));
    } else if report.run.is_some() {
        standing(page);
    } else if let Some((path, seed_id)) = report.seed_path.as_ref().zip(report.seed_id.as_ref())
        && report.state == State::Completed
    {
        super::seed::next_run(page, path, seed_id);
        let id = &report.auto_session_id;
        page.line(format!("`ouroboros auto --resume {id}` runs it with this `auto`'s options."));
    } else {
        page.indented(2, PLAIN, report.stopped.as_deref().unwrap_or_default());
    }
}
