//! The engineering interview and the product interview, whole or a round at a time.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ouroboros_core::document::Problem;
use ouroboros_core::product::Product;
use ouroboros_core::text;
use ouroboros_engine::{Interview, InterviewRequest, JobKind, Reply, Role};
use serde_json::json;

use super::conversation::converse;
use super::{App, engine, seed};
use crate::args::{ClosingArgs, InterviewArgs};
use crate::config::read_text;
use crate::console::{BOLD, Console, DIM, Exit, Page};
use crate::listen::Listener;
use crate::render;

const LARGEST_FILE: u64 = 1_000_000;

/// Where a product interview's requirements go, besides the state folder.
pub(super) enum Kind {
    Engineering,
    Product(Option<PathBuf>),
}

pub(super) async fn interview(
    arguments: InterviewArgs,
    kind: Kind,
    console: &Console,
) -> Result<Exit> {
    let app = App::open(&arguments.closing.agents)?;
    let mut listener = match &arguments.answers {
        Some(path) => {
            let is_list = path
                .extension()
                .is_some_and(|kind| ["yaml", "yml", "json"].iter().any(|e| kind == *e));
            Listener::script(&read_text(path, LARGEST_FILE)?, is_list)
                .map_err(|p| p.in_file(path.display()))?
        }
        None => Listener::stdin(),
    };
    let mut interview = if let Some(id) = &arguments.resume {
        app.engine.resume_interview(id)?
    } else {
        app.config.agents().agent(Role::Interviewer)?;
        let folder = std::env::current_dir()?;
        let request = request(&arguments, &app, &folder, &mut listener).await?;
        app.engine
            .start_interview(InterviewRequest {
                request: &request,
                folder: &folder,
                product: matches!(kind, Kind::Product(_)),
            })
            .await?
    };
    console.enter_interview(interview.id());
    if arguments.round || !arguments.answer.is_empty() || !arguments.revise.is_empty() {
        return one_round(&mut interview, &arguments, console).await;
    }
    app.introduce(&[(Role::Interviewer, "Interviewer")]);
    let help =
        format!("{}: each answer is saved at once, and /done ends the questions.", interview.id());
    Page::default().styled(DIM, help).tell();
    let force = converse(&mut interview, &mut listener, arguments.closing.force).await?;
    let output = if let Kind::Product(output) = kind { output } else { None };
    close(&mut interview, &ClosingArgs { force, ..arguments.closing }, output, console).await
}

async fn request(
    arguments: &InterviewArgs,
    app: &App,
    folder: &Path,
    listener: &mut Listener,
) -> Result<String> {
    Ok(match arguments {
        InterviewArgs { request: Some(request), .. } => request.clone(),
        InterviewArgs { issue: Some(issue), .. } => app.engine.issue_text(issue, folder).await?,
        InterviewArgs { file: Some(file), .. } => {
            let brief = read_text(&app.engine.seed_file(file), LARGEST_FILE)?;
            Product::parse(&brief).map_or(brief, |product| product.to_markdown())
        }
        _ => {
            Page::default().styled(BOLD, "What do you want built?").tell();
            listener.hear(vec![]).await?.unwrap_or_default()
        }
    })
}

async fn one_round(
    interview: &mut Interview<'_>,
    arguments: &InterviewArgs,
    console: &Console,
) -> Result<Exit> {
    // They answer the questions that the user has seen, so no new round may come between them.
    let mut waiting = interview.transcript().pending.clone().into_iter();
    for answer in &arguments.answer {
        interview.answer(waiting.next().as_ref(), Reply::parse(answer))?;
    }
    for (number, answer) in &arguments.revise {
        interview.revise(*number, Reply::parse(answer))?;
    }
    let round = interview.round().await?;
    let (id, transcript) = (interview.id(), interview.transcript());
    console.show(&interview.standing(), |page| {
        render::round(page, &round);
        for (number, question) in (transcript.answers.len() + 1..).zip(&transcript.pending) {
            render::question(page.line(""), number, Some(question), true);
        }
        let (program, answer) = if arguments.in_chat {
            ("ooo", format!("{id} your answer"))
        } else {
            ("ouroboros", format!("--resume {id} --answer \"…\""))
        };
        page.heading("Next").line(format!("  {program} interview {answer}"));
        if round.clarity.passes_gate() {
            page.line(format!("  {program} seed {id}"));
        }
    });
    Ok(Exit::Done)
}

async fn close(
    interview: &mut Interview<'_>,
    ClosingArgs { force, goal, .. }: &ClosingArgs,
    output: Option<PathBuf>,
    console: &Console,
) -> Result<Exit> {
    if let Some(goal) = goal {
        interview.confirm_goal(goal)?;
    }
    interview.score().await?;
    console.attach(json!({"round": interview.standing()}));
    if !interview.transcript().request.product {
        return Ok(seed::written(&interview.write_seed(*force).await?, console));
    }
    let mut written = interview.write_product(*force).await?;
    if let Some(output) = output {
        let path = if output.is_dir() { output.join("pm.md") } else { output };
        seed::write_new(&path, &written.pm_seed.to_markdown())?;
        written.prd_path = path;
    }
    console.show(&written, |page| {
        let id = &written.pm_seed.pm_id;
        page.line("")
            .line(written.pm_seed.to_markdown())
            .styled(BOLD, format!("Written to {}", written.prd_path.display()));
        page.heading("Next")
            .line(format!("  ouroboros interview --file {id}\n  ouroboros publish {id}"));
    });
    Ok(Exit::Done)
}

/// The Ledger of an interview, of `auto`, or of the interview that a Seed came from.
pub(super) fn ledger(typed: &str, console: &Console) -> Result<Exit> {
    let engine = engine()?;
    let file = engine.seed_file(Path::new(typed));
    let given = file.is_file().then(|| seed::load(&file)).transpose()?;
    let id = match &given {
        Some(seed) => seed.metadata.interview_id.clone().ok_or_else(|| {
            Problem::new(
                format!("{typed} did not come from an interview"),
                "Only an interview has a Ledger.",
            )
        })?,
        None if JobKind::of(typed) == JobKind::Auto => engine.auto_request(typed)?.interview_id,
        None => typed.into(),
    };
    let account = engine.account(&id, given)?;
    console.show(&account, |page| render::account(page, &account));
    Ok(Exit::Done)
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

pub(super) async fn write_seed(id: &str, closing: &ClosingArgs, console: &Console) -> Result<Exit> {
    let app = App::open(&closing.agents)?;
    let mut interview = app.engine.resume_interview(id)?;
    console.enter_interview(interview.id());
    close(&mut interview, closing, None, console).await
}
