//! A run's summary. It starts with the verdict, what has changed and what to do next.

use ouroboros_core::objection::Remedy;
use ouroboros_core::text;
use ouroboros_core::verdict::Verdict;
use ouroboros_engine::{FollowUpLine, NextCommand, ObjectionLine, Report, State};

use super::verdict::{self, LABEL_WIDTH, LONGEST_TEXT, labelled};
use super::words::run_status;
use crate::console::{BOLD, DIM, PLAIN, Page, UNSURE};
use crate::verbosity::is_verbose;

/// More than these would push the next step off the screen, so the rest come last.
const LEADING_OBJECTIONS: usize = 3;
const SHOWN_OF_A_DIFFERENCE: usize = 100;

pub(crate) fn summary(page: &mut Page, report: &Report, next: &[NextCommand]) {
    let (style, word) = run_status(report);
    page.span(style, word).span(DIM, format!("  {}  ", report.session_id));
    page.flow(2, PLAIN, text::headline(&report.goal, 100));

    if let Some(cause) = &report.stopped {
        labelled(page, "Why", PLAIN, cause);
    }
    // What a run that goes on was last refused for may be mended by now.
    let leading = if report.state == State::Completed { LEADING_OBJECTIONS } else { 0 };
    let (first, later) = report.objections.split_at(leading.min(report.objections.len()));
    objections(page, "Why", report, first);
    if !first.is_empty() && !later.is_empty() {
        labelled(page, "", DIM, format!("and {} more, below", later.len()));
    }
    if report.verdict.is_some() {
        labelled(page, "Changed", PLAIN, changed_files(report));
    }
    let guessed = report.criteria.iter().filter(|criterion| criterion.guessed);
    let guessed: Vec<_> = guessed.map(|criterion| criterion.number).collect();
    if !guessed.is_empty() {
        let advice = "Nobody asked for that, so read it before you take the work.";
        labelled(page, "Guessed", UNSURE, format!("{}. {advice}", text::criteria(&guessed)));
    }
    if let Some(place) = whereabouts(report) {
        labelled(page, "", PLAIN, place);
    }
    if report.awaits_apply {
        let unknown = "`--apply` was stopped or refused. Applying finishes it, or says why.";
        let why = report.apply_error.as_deref().unwrap_or(unknown);
        labelled(page, "", UNSURE, format!("Not applied: {why}"));
    }
    next_commands(page, &format!("{:LABEL_WIDTH$}", "Next"), next);
    // What follows `verify` is for its user to do, and is no command of ours.
    let is_decided = matches!(report.verdict, Some(Verdict::Approved | Verdict::Rejected));
    if let Some(hint) = report.hint.as_ref().filter(|_| is_decided && !report.has_own_branch) {
        labelled(page, if next.is_empty() { "Next" } else { "" }, PLAIN, hint);
    }

    let explained: Vec<_> =
        report.objections.iter().filter_map(|objection| objection.criterion).collect();
    verdict::grounds(page, report, &explained);
    if !later.is_empty() {
        page.heading(if first.is_empty() { "Why it is not approved" } else { "Also against it" });
        objections(page, "", report, later);
    }
    ancestry(page, report);
}

fn changed_files(report: &Report) -> String {
    match report.changed_files.as_slice() {
        [] => "nothing".into(),
        files => format!("{}: {}", text::counted(files.len(), "file"), text::some_of(files)),
    }
}

/// Where the work has been handed over to, if anywhere.
pub(super) fn whereabouts(report: &Report) -> Option<String> {
    match (&report.pull_request, &report.commit) {
        (Some(url), _) => Some(format!("It is in {url}")),
        (None, Some(commit)) => Some(format!("It was committed as {}.", &commit[..12])),
        (None, None) => report.applied.then(|| "The work is in your files.".into()),
    }
}

/// `label` stands before the first. A command is never broken, so that it can be copied.
pub(super) fn next_commands(page: &mut Page, label: &str, commands: &[NextCommand]) {
    let widest = commands.iter().map(|next| next.command.len()).max().unwrap_or(0).min(72);
    let margin = " ".repeat(label.len());
    for (at, NextCommand { command, purpose }) in commands.iter().enumerate() {
        page.span(BOLD, if at == 0 { label } else { &margin });
        let comment = format!("# {purpose}");
        if page.has_room_for(label.len() + widest + 2 + comment.len()) {
            page.span(PLAIN, format!("{command:widest$}  ")).styled(DIM, comment);
        } else {
            page.line(command).indented(label.len() + 2, DIM, comment);
        }
    }
}

/// An objection to a criterion is shown with that criterion's words, and not only its number.
fn objections(page: &mut Page, label: &str, report: &Report, objections: &[ObjectionLine]) {
    for (at, objection) in objections.iter().enumerate() {
        let label = if at == 0 { label } else { "" };
        let criterion = objection.criterion.and_then(|number| report.criteria.get(number - 1));
        let detail = |page: &mut Page, style, text: &str| {
            page.span(PLAIN, " ".repeat(LABEL_WIDTH + 2)).flow(LABEL_WIDTH + 2, style, text);
        };
        match criterion.filter(|criterion| !criterion.evidence.is_met()) {
            Some(criterion) => {
                let words =
                    format!("criterion {}: {}", criterion.number, criterion.headline(LONGEST_TEXT));
                labelled(page, label, PLAIN, words);
                detail(page, PLAIN, &criterion.reason);
            }
            None => labelled(page, label, PLAIN, in_plain_words(report, objection)),
        }
        if let Some(hint) = &objection.hint {
            detail(page, DIM, hint);
        }
    }
}

/// The reason, after the files whose change it follows from, if it follows from changed tests.
pub(super) fn in_plain_words(report: &Report, objection: &ObjectionLine) -> String {
    let paths: Vec<_> = report.test_changes.iter().map(|change| &change.path).collect();
    if objection.remedy == Some(Remedy::ReviewTestChange) && !paths.is_empty() {
        format!("the work has changed {}; {}", text::some_of(&paths), objection.reason)
    } else {
        objection.reason.clone()
    }
}

/// The generations and the earlier run that the work has come through.
fn ancestry(page: &mut Page, report: &Report) {
    if report.state == State::Completed && (report.generations > 1 || report.verdict.is_none()) {
        if report.verdict == Some(Verdict::Approved) {
            page.line("");
        } else {
            super::lineage::stop(page, report.stop_reason, report.hint.as_deref());
        }
        let which = format!("generation {} of {}", report.kept_generation, report.generations);
        let id = &report.session_id;
        page.styled(DIM, format!("  This is {which}: `ouroboros lineage show {id}`."));
    }
    if let Some([first, rest @ ..]) = report.follows.as_ref().map(FollowUpLine::lines).as_deref() {
        page.heading(first);
        // Progress has had these in full, and the criteria above are as they stand now.
        let longest = if is_verbose() { usize::MAX } else { SHOWN_OF_A_DIFFERENCE };
        for line in rest {
            page.span(PLAIN, "  ").flow(4, PLAIN, text::headline(line, longest));
        }
    }
}
