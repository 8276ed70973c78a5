//! `auto`: one sentence in, a verdict out.

use anyhow::{Result, bail};
use ouroboros_core::document::Problem;
use ouroboros_core::limits::Limits;
use ouroboros_core::text;
use ouroboros_engine::{
    AutoChoices, ContinueAuto, ContinueJob, InterviewReply, JobReport, PendingJob, Role,
    RunChoices, Sender, StartAuto,
};

use super::context::{CommandContext, open_engine};
use super::launch::{detach, finish};
use super::outcome::{LedgerDetail, show_auto};
use crate::args::AutoArgs;
use crate::config::Config;
use crate::console::{BOLD, Console, DIM, Exit, Page};
use crate::render;

pub(super) async fn auto(arguments: AutoArgs, console: &Console) -> Result<Exit> {
    if !arguments.attach_execution.is_empty() {
        let cause = "there is nothing to attach or reconcile: `auto` always knows its run";
        bail!(Problem::new(cause, "Go on with `ouroboros auto --resume ID`."));
    }
    let detail =
        if arguments.show_ledger { LedgerDetail::EveryDecision } else { LedgerDetail::Guesses };
    if arguments.status {
        return match &arguments.resume {
            Some(id) => status(id, detail, console),
            None => list(console),
        };
    }
    if arguments.quiet {
        crate::progress::turn_off();
    }

    let context = match &arguments.resume {
        Some(id) => CommandContext::for_job(id, &arguments.agents)?,
        None => CommandContext::open(&arguments.agents)?,
    };
    let job = send_request(&context, &arguments).await?;
    console.enter_auto(&job.id);
    if !arguments.quiet {
        Page::default().styled(DIM, &job.id).tell();
        context.name_agents(&[Role::Interviewer, Role::Worker]);
    }

    let engine = &context.engine;
    if arguments.no_wait {
        return detach(engine, &job, console).await;
    }
    let JobReport::Auto(report) = finish(engine, &job, console).await? else {
        bail!("{} is not an `auto`", job.id);
    };
    show_auto(engine, &report, detail, console)
}

async fn send_request(context: &CommandContext, arguments: &AutoArgs) -> Result<PendingJob> {
    let sender = Sender::terminal();
    let project_dir = arguments.project_dir.clone();
    let auto = AutoChoices {
        rounds: arguments.max_interview_rounds,
        repairs: arguments.max_repair_rounds,
        skip_run: arguments.skip_run.then_some(true),
        requester: requester(arguments, &context.config)?,
        pull_request: arguments.pr,
    };
    let timeout = Limits { seconds: arguments.timeout, ..Limits::default() };
    let choices = RunChoices {
        apply: arguments.apply,
        auto_evolve: arguments.no_auto_evolve.then_some(false),
        limits: timeout.or(arguments.limits.into()),
        overrides: arguments.agents.overrides(),
        ..RunChoices::default()
    };

    if let Some(id) = arguments.resume.clone() {
        let job = ContinueJob { id, seed: None, project_dir, choices };
        let replies = arguments.answer.iter().map(|typed| InterviewReply::parse(typed)).collect();
        return Ok(context.engine.continue_auto(ContinueAuto { job, replies, auto }, &sender)?);
    }

    context.config.servers()?;
    let goal = arguments.goal.clone().unwrap_or_default();
    let request =
        StartAuto { goal, issue: arguments.issue.clone(), project_dir, auto, run: choices };
    Ok(context.engine.start_auto(request, &sender).await?)
}

/// The words of the program that answers for the user, and how many seconds it has.
fn requester(arguments: &AutoArgs, config: &Config) -> Result<Option<(Vec<String>, u64)>> {
    let flag = arguments.requester_command.as_deref();
    let Some(command) = flag.or(config.text("auto.requester_command")) else {
        if arguments.requester_timeout.is_some() {
            render::warning("`--requester-timeout` has no effect without `--requester-command`.");
        }
        return Ok(None);
    };

    let Some(argv) = shlex::split(command).filter(|argv| !argv.is_empty()) else {
        bail!(Problem::new(format!("`{command}` is not a command"), "Check its quotes."));
    };
    let configured = config.seconds("auto.requester_seconds").as_secs();
    Ok(Some((argv, arguments.requester_timeout.unwrap_or(configured))))
}

/// Looking succeeds whatever the `auto` has come to.
pub(super) fn status(id: &str, detail: LedgerDetail, console: &Console) -> Result<Exit> {
    let engine = open_engine()?;
    show_auto(&engine, &engine.reader().auto_report(id)?, detail, console)?;
    Ok(Exit::Done)
}

fn list(console: &Console) -> Result<Exit> {
    let reports = open_engine()?.reader().auto_reports()?;
    console.show(&reports, |page| {
        if reports.is_empty() {
            page.line("None yet. Start with `ouroboros auto \"what you want\"`.");
        }
        for report in &reports {
            let state = text::name(&report.state);
            let phase = text::name(&report.phase);
            let goal = text::headline(&report.goal, 50);
            page.span(BOLD, &report.auto_session_id).line(format!("  {state:12}{phase:11}{goal}"));
        }
    });
    Ok(Exit::Done)
}
