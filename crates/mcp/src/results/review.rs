//! A model's opinion of a text.

use ouroboros_core::drift::ACCEPTABLE;
use ouroboros_core::qa::Quality;
use ouroboros_engine::{MeasuredDrift, RecordedReview};
use serde_json::json;

use crate::reply::ToolReply;

pub(super) fn review(recorded: &RecordedReview) -> ToolReply {
    let RecordedReview { qa_session_id, iteration, review } = recorded;
    let loop_action = match review.verdict {
        Quality::Pass => "done",
        Quality::Revise => "continue",
        Quality::Fail => "escalate",
    };

    let mut fields = json!(review);
    fields["qa_session_id"] = json!(qa_session_id);
    fields["iteration"] = json!(iteration);
    fields["loop_action"] = json!(loop_action);
    fields["passed"] = json!(review.verdict == Quality::Pass);
    fields["iteration_entry"] =
        json!({"iteration": iteration, "score": review.score, "verdict": review.verdict});
    fields["dimensions"] = json!({});
    ToolReply::new(fields.to_string(), fields)
}

pub(super) fn drift(MeasuredDrift { drift, suggestions }: &MeasuredDrift) -> ToolReply {
    let fields = json!({
        "goal_drift": drift.goal,
        "constraint_drift": drift.constraint,
        "ontology_drift": drift.ontology,
        "combined_drift": drift.combined,
        "is_acceptable": drift.acceptable,
        "threshold": ACCEPTABLE,
        "suggestions": suggestions,
    });
    ToolReply::new(fields.to_string(), fields)
}
