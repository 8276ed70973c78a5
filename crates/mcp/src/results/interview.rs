//! A round of an interview, and what an interview ends in.

use ouroboros_core::event::WrittenSeed;
use ouroboros_core::interview::Question;
use ouroboros_core::product::WrittenProduct;
use ouroboros_core::seed::Grade;
use ouroboros_core::text;
use ouroboros_engine::{InterviewStatus, review_in};
use serde_json::json;

use crate::reply::ToolReply;

/// A round's text grows only up to this, so that the reply, which says it twice, stays under 4 kB.
const LONGEST_ROUND: usize = 1_300;

pub(crate) fn interview_round(status: &InterviewStatus) -> ToolReply {
    let id = &status.interview_id;
    let ambiguity = status.ambiguity.unwrap_or(1.0);
    let numbers = status.answers.len() + 1..;
    let questions: Vec<_> = numbers.zip(&status.questions).map(question_line).collect();

    let text = format!("Session {id}\n(ambiguity: {ambiguity:.2}) {}", questions.join("\n"));
    let fields = json!({
        "session_id": id,
        "ambiguity_score": ambiguity,
        "milestone": milestone(ambiguity),
        "seed_ready": status.ready,
        "completed": status.complete,
    });
    let mut reply = ToolReply::new(text, fields).with_detail("questions", questions);

    let goal = if status.ready { status.goal.clone() } else { String::new() };
    let facts: Vec<_> =
        status.facts.iter().map(|fact| format!("{} ({})", fact.finding, fact.place())).collect();
    for (name, label, content) in [
        ("goal", "Goal", goal),
        ("criteria", "Criteria so far", status.criteria.join("; ")),
        ("assumptions", "Assumed", status.assumptions.join("; ")),
        ("facts", "In the code", facts.join("; ")),
    ] {
        if !content.is_empty() && reply.text.len() + content.len() <= LONGEST_ROUND {
            reply = reply.with_paragraph(name, format!("{label}: {content}"));
        }
    }

    // Clients of Python Ouroboros know by these words that there is nothing more to ask.
    if status.ready && (status.complete || status.questions.is_empty()) {
        reply.text += "\n\nReady for Seed generation.";
    }
    reply.with_next_step(if status.ready {
        "It is clear enough. Ask the user whether to finish with this goal, or to answer more."
    } else {
        "Ask the user, and call again with session_id and their answers."
    })
}

fn question_line((number, question): (usize, &Question)) -> String {
    let line = format!("Q{number}. {}", text::headline(&question.text, 300));
    if question.options.is_empty() {
        return line;
    }
    let options: Vec<_> =
        question.options.iter().take(4).map(|option| text::headline(option, 80)).collect();
    format!("{line} [{}]", options.join(" | "))
}

/// The word of Python Ouroboros for how far an interview has come.
fn milestone(ambiguity: f64) -> &'static str {
    match ambiguity {
        ..=0.2 => "ready",
        ..=0.3 => "refined",
        ..=0.4 => "progress",
        _ => "initial",
    }
}

/// An interview that was to be closed, and is not clear enough for that.
pub(super) fn still_open(status: &InterviewStatus) -> ToolReply {
    let questions: Vec<_> =
        status.questions.iter().map(|question| question.text.as_str()).collect();
    open_questions(&questions).with_fields(json!({
        "session_id": status.interview_id,
        "ambiguity_score": status.ambiguity,
    }))
}

pub(crate) fn open_questions(questions: &[&str]) -> ToolReply {
    let text = format!("No Seed was written. Still open:\n{}", questions.join("\n"));
    let fields = json!({"status": "gap_questions_required", "gap_questions": questions});
    ToolReply::new(text, fields).with_next_step("Ask the user these.")
}

pub(crate) fn written_seed(WrittenSeed { path, seed }: &WrittenSeed) -> ToolReply {
    let id = seed.id();
    let grade = Grade::of(&review_in(seed, &Ok(".".into())));
    let fields = json!({
        "seed_id": id,
        "seed_path": path,
        "interview_id": seed.metadata.interview_id,
        "grade": grade,
        "ambiguity_score": seed.metadata.ambiguity_score,
        "gate_forced": seed.metadata.gate_forced,
    });
    let next = format!(
        "Show it to the user. To build it, call ouroboros_start_execute_seed with seed_path {id}."
    );
    let mut reply =
        ToolReply::new(format!("Seed {id}, grade {grade:?}"), fields).with_next_step(next);

    let yaml = seed.to_yaml();
    reply.document = format!("\n\n--- Seed YAML ---\n{yaml}");
    reply.with_detail("seed_yaml", yaml)
}

pub(super) fn written_product(written: &WrittenProduct) -> ToolReply {
    let product = &written.pm_seed;
    let fields = json!({
        "pm_id": product.pm_id,
        "session_id": product.interview_id,
        "prd_path": written.prd_path,
    });
    ToolReply::new(&product.pm_id, fields).with_paragraph("document", product.to_markdown())
}
