//! Each tool: one call of the engine, and what is said of its result.

mod evolve;
mod interview;
mod job;
mod other;
mod run;

use ouroboros_engine::Result;

pub(crate) use self::job::{result, status};
pub(crate) use self::other::events;
pub(crate) use self::run::session;
use crate::call::{Call, Step, refuse};

/// Whether the tool may begin a session, which starts with a look at the project's files.
pub(crate) fn may_begin(name: &str) -> bool {
    let names = ["interview", "pm_interview", "execute_seed", "auto", "evolve_step", "ralph"];
    names.contains(&name.trim_start_matches("start_"))
}

pub(crate) async fn call(name: &str, call: &Call<'_>) -> Result<Step> {
    let wait = !name.starts_with("start_");
    match name.trim_start_matches("start_") {
        "interview" => interview::interview(call, false).await,
        "pm_interview" if call.arguments.text("action") == Some("generate") => {
            interview::generate(call)
        }
        "pm_interview" => interview::interview(call, true).await,
        "generate_seed" => interview::generate(call),
        "execute_seed" => run::execute(call, wait).await,
        "auto" => run::auto(call, wait).await,
        "evaluate" | "checklist_verify" => run::evaluate(call, wait),
        "accept" => run::accept(call),
        "apply" => run::apply(call).await,
        "session_status" | "ac_tree_hud" | "query_projection" => run::status(call),
        "project_status" => run::project(call),
        "job_wait" => job::wait(call),
        "job_status" => {
            Ok(job::status(&call.engine, &call.job(call.arguments.given("job_id"))?)?.into())
        }
        "job_result" => job::fetch(call),
        "cancel_job" | "cancel_execution" => job::cancel(call),
        "submit_fanout_results" => job::hand_back(call),
        "evolve_step" => evolve::evolve(call, 1, wait).await,
        "ralph" => evolve::evolve(call, 10, false).await,
        "lineage_status" | "ac_dashboard" => evolve::status(call),
        "evolve_rewind" => evolve::rewind(call),
        "lateral_think" => other::lateral(call),
        "qa" => other::qa(call),
        "measure_drift" => other::drift(call),
        "query_events" => other::query(call),
        "brownfield" => other::brownfield(call),
        "fetch_artifact" => {
            refuse("no output is stored apart from its job", "Use `ouroboros_job_result`.")
        }
        "record_conductor_decision" => refuse(
            "nothing was recorded: the engine owns the loop",
            "`ouroboros_query_events` lists its decisions.",
        ),
        _ => refuse(
            "a worker takes no messages: it is judged by its Seed alone",
            "Use `ouroboros_cancel_job`, change the Seed with `ouroboros seed amend`, and run the child. It reuses what still holds.",
        ),
    }
}
