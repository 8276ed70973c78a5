//! Each tool turns its parameters into one request to the engine.

mod advice;
mod brownfield;
mod handover;
mod interview;
mod job;
mod run;
mod status;

use ouroboros_engine::{Pace, Result};
use serde_json::json;

use self::status::StatusQuery;
use crate::call::{ToolAction, ToolCall, refuse};
use crate::parameters::{NoParameters, ToolRequest};
use crate::results;

pub(crate) async fn call(request: &ToolRequest, call: &mut ToolCall) -> Result<ToolAction> {
    match request {
        ToolRequest::Interview(given) => interview::engineering(call, given).await,
        ToolRequest::ProductInterview(given) => interview::product(call, given).await,
        ToolRequest::GenerateSeed(given) => interview::generate_seed(call, given),

        ToolRequest::ExecuteSeed(given) => run::execute_seed(call, given).await,
        ToolRequest::Auto(given) => run::auto(call, given).await,
        ToolRequest::Evaluate(given) => {
            call.engine.evaluate_run(given, &call.sender).map(ToolAction::StartJob)
        }
        ToolRequest::Accept(given) => run::accept(call, given),

        ToolRequest::Revise(given) => handover::revise(call, given).await,
        ToolRequest::Apply(given) => handover::apply(call, given).await,

        ToolRequest::EvolveStep(given) => {
            run::evolve(call, &given.lineage, Pace::OneStep, None, given.max_total_seconds).await
        }
        ToolRequest::Ralph(given) => {
            let count = given.max_generations;
            let seconds = given.max_total_seconds;
            run::evolve(call, &given.lineage, Pace::UntilApproved, count, seconds).await
        }
        ToolRequest::LineageStatus(given) => {
            status::lineage(call, &given.lineage_id, given.ac_index)
        }
        ToolRequest::CriteriaDashboard(given) => {
            status::lineage(call, &given.lineage_id, given.ac_index)
        }
        ToolRequest::Rewind(given) => {
            let lineage = call.engine.rewind(given, &call.sender)?;
            let fields = json!({"to_generation": given.to_generation});
            Ok(results::lineage_status(&lineage, None).with_fields(fields).into())
        }

        ToolRequest::JobWait(given) => job::wait(call, given),
        ToolRequest::JobStatus(given) => job::status(call, &given.job_id),
        ToolRequest::JobResult(given) => job::result(call, &given.job_id),
        ToolRequest::CancelJob(given) => {
            job::cancel(call, &given.job_id, given.reason.as_deref()).await
        }
        ToolRequest::CancelExecution(given) => {
            job::cancel(call, &given.execution_id, given.reason.as_deref()).await
        }
        ToolRequest::SubmitHandoffs(given) => job::submit_handoffs(call, given),

        ToolRequest::SessionStatus(given) => status::session(call, StatusQuery::from(given)),
        ToolRequest::CriteriaTree(given) => status::session(call, StatusQuery::from(given)),
        ToolRequest::Projection(given) => status::session(call, StatusQuery::from(given)),
        ToolRequest::ProjectStatus(given) => status::project(call, given),
        ToolRequest::QueryEvents(given) => status::events(call, given),

        ToolRequest::Qa(given) => advice::qa(call, given),
        ToolRequest::MeasureDrift(given) => {
            call.engine.measure_drift(given).map(ToolAction::StartJob)
        }
        ToolRequest::LateralThink(given) => advice::lateral_think(call, given),
        ToolRequest::Brownfield(given) => brownfield::brownfield(call, given),

        ToolRequest::FetchArtifact(NoParameters {}) => {
            refuse("no output is stored apart from its job", "Use `ouroboros_job_result`.")
        }
        ToolRequest::RecordDecision(NoParameters {}) => refuse(
            "nothing was recorded: the engine owns the loop",
            "`ouroboros_query_events` lists its decisions.",
        ),
        ToolRequest::SignalWorker(NoParameters {}) => refuse(
            "a worker takes no messages: it is judged by its Seed alone",
            "Use `ouroboros_cancel_job`, change the Seed with `ouroboros seed amend`, \
             and run the child. It reuses what still holds.",
        ),
    }
}

/// Whether the call may begin a session. That starts with a look at the project's files, which is
/// slow enough for a host to repeat the call meanwhile.
pub(crate) fn may_begin_session(request: &ToolRequest) -> bool {
    matches!(
        request,
        ToolRequest::Interview(_)
            | ToolRequest::ProductInterview(_)
            | ToolRequest::ExecuteSeed(_)
            | ToolRequest::Auto(_)
            | ToolRequest::Revise(_)
            | ToolRequest::EvolveStep(_)
            | ToolRequest::Ralph(_)
    )
}
