//! The engineering interview and the product interview, whole or a round at a time.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use ouroboros_core::document::Problem;
use ouroboros_core::product::{Product, WrittenProduct};
use ouroboros_core::text;
use ouroboros_engine::{
    CloseInterview, Engine, Interview, InterviewAnswers, InterviewDocument, InterviewReply,
    InterviewRequest, Issue, JobKind, Role, Sender,
};
use serde_json::json;

use super::context::{CommandContext, open_engine};
use super::conversation::converse;
use super::seed;
use crate::args::{ClosingArgs, InterviewArgs};
use crate::config::read_text;
use crate::console::{BOLD, Console, DIM, Exit, Page};
use crate::listen::Listener;
use crate::render;

const LARGEST_FILE: u64 = 1_000_000;

/// What an interview is to end in.
pub(super) enum InterviewPurpose {
    Seed,
    /// A product's requirements. They go to the state folder, and to `output` too.
    Requirements {
        output: Option<PathBuf>,
    },
}

pub(super) async fn interview(
    arguments: InterviewArgs,
    purpose: InterviewPurpose,
    console: &Console,
) -> Result<Exit> {
    let (is_product, output) = match purpose {
        InterviewPurpose::Seed => (false, None),
        InterviewPurpose::Requirements { output } => (true, output),
    };
    let context = CommandContext::open(&arguments.closing.agents)?;
    let engine = &context.engine;
    let mut listener = match &arguments.answers {
        Some(file) => scripted_listener(file)?,
        None => Listener::stdin(),
    };

    let mut interview = if let Some(id) = &arguments.resume {
        engine.resume_interview(id)?
    } else {
        // Nobody should type a request that no interviewer will read.
        context.config.agents().agent(Role::Interviewer)?;
        let folder = &std::env::current_dir()?;
        let Issue { text, reference } = match &arguments.issue {
            Some(issue) => engine.github(folder).issue(issue).await?,
            None => Issue {
                text: request_text(&arguments, engine, &mut listener).await?,
                reference: None,
            },
        };
        let (request, issue) = (&text, reference.as_deref());
        engine
            .start_interview(InterviewRequest { request, folder, product: is_product, issue })
            .await?
    };
    if output.is_some() && !interview.transcript().request.product {
        let cause = format!("{} ends in a Seed, so `--output` cannot apply", interview.id());
        bail!(Problem::new(cause, "Leave it out. `ouroboros seed show` prints a Seed."));
    }

    console.enter_interview(interview.id());
    if arguments.round || !arguments.answer.is_empty() || !arguments.revise.is_empty() {
        return one_round(&mut interview, &arguments, console).await;
    }

    context.name_agents(&[Role::Interviewer]);
    let help =
        format!("{}: each answer is saved at once, and /done ends the questions.", interview.id());
    Page::default().styled(DIM, help).tell();
    let closing = converse(&mut interview, &mut listener, arguments.closing.request()).await?;
    close(&mut interview, &closing, output, console).await
}

fn scripted_listener(file: &Path) -> Result<Listener, Problem> {
    let extension = file.extension().unwrap_or_default();
    let is_list = ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known));
    Listener::script(&read_text(file, LARGEST_FILE)?, is_list)
        .map_err(|problem| problem.in_file(file.display()))
}

/// What the user wants built, from whichever argument has it. Without one, they are asked.
async fn request_text(
    arguments: &InterviewArgs,
    engine: &Engine,
    listener: &mut Listener,
) -> Result<String> {
    if let Some(request) = &arguments.request {
        Ok(request.clone())
    } else if let Some(file) = &arguments.file {
        let brief = read_text(&engine.seeds().file_for(file, &Sender::terminal()), LARGEST_FILE)?;
        Ok(Product::parse(&brief).map_or(brief, |product| product.to_markdown()))
    } else {
        Page::default().styled(BOLD, "What do you want built?").tell();
        Ok(listener.next_answer(vec![]).await?.unwrap_or_default())
    }
}

async fn one_round(
    interview: &mut Interview<'_>,
    arguments: &InterviewArgs,
    console: &Console,
) -> Result<Exit> {
    let revision = |(number, typed): &(usize, String)| (*number, InterviewReply::parse(typed));
    let earlier_round = interview.transcript().rounds.last().map(|round| round.number);
    interview.record_answers(InterviewAnswers {
        replies: arguments.answer.iter().map(|typed| InterviewReply::parse(typed)).collect(),
        revisions: arguments.revise.iter().map(revision).collect(),
        last_question: None,
    })?;
    if interview.transcript().pending.is_empty() && !arguments.in_chat {
        Page::default().styled(DIM, "Waiting for the interviewer.").tell();
    }
    let round = interview.round().await?;
    let is_seen = earlier_round == Some(round.number) && !arguments.round;

    let id = interview.id();
    let transcript = interview.transcript();
    console.show(&interview.status(), |page| {
        if is_seen {
            page.line("Your answer is saved.");
        } else {
            render::round(page, &round);
        }
        for (number, question) in (transcript.answers.len() + 1..).zip(&transcript.pending) {
            render::question(page.line(""), number, Some(question));
            render::options(page, Some(question));
        }

        let (program, answer) = if arguments.in_chat {
            ("ooo", format!("{id} your answer"))
        } else {
            ("ouroboros", format!("--resume {id} --answer \"…\""))
        };
        let has_questions = !transcript.pending.is_empty();
        page.heading("Next");
        if has_questions {
            page.line(format!("  {program} interview {answer}  # answer the first question"));
        }
        if round.clarity.passes_gate() {
            page.line(format!("  {program} seed {id}  # it is clear enough: write the Seed"));
        }
        if !has_questions {
            page.line(format!("  {program} interview {answer}  # add something"));
        }
    });
    Ok(Exit::Done)
}

/// `seed INTERVIEW_ID`.
pub(super) async fn write_seed(id: &str, closing: &ClosingArgs, console: &Console) -> Result<Exit> {
    let engine = CommandContext::open(&closing.agents)?.engine;
    let mut interview = engine.resume_interview(id)?;
    console.enter_interview(interview.id());
    close(&mut interview, &closing.request(), None, console).await
}

async fn close(
    interview: &mut Interview<'_>,
    request: &CloseInterview,
    output: Option<PathBuf>,
    console: &Console,
) -> Result<Exit> {
    let closed = interview.close(request).await;
    // If it is not clear enough to close, `--json` says what is still open.
    console.attach(json!({"round": interview.status()}));

    match closed? {
        InterviewDocument::Seed(written) => seed::show_written(&written, console),
        InterviewDocument::Product(mut written) => {
            if let Some(output) = output {
                written.prd_path = if output.is_dir() { output.join("pm.md") } else { output };
                seed::write_new(&written.prd_path, &written.pm_seed.to_markdown())?;
            }
            show_product(&written, console);
        }
    }
    Ok(Exit::Done)
}

fn show_product(written: &WrittenProduct, console: &Console) {
    console.show(written, |page| {
        let id = &written.pm_seed.pm_id;
        page.line("").line(written.pm_seed.to_markdown());
        page.styled(BOLD, format!("Written to {}", written.prd_path.display()));
        page.heading("Next");
        page.line(format!("  ouroboros interview --file {id}"));
        page.line(format!("  ouroboros publish {id}"));
    });
}

/// The Ledger of an interview, of `auto`, or of the interview that a Seed came from.
pub(super) fn ledger(typed: &str, console: &Console) -> Result<Exit> {
    let engine = open_engine()?;
    let file = engine.seeds().file_for(Path::new(typed), &Sender::terminal());
    let ledger = if file.is_file() {
        let seed = seed::load(&engine, &file)?.seed;
        let Some(id) = seed.metadata.interview_id.clone() else {
            let cause = format!("{typed} did not come from an interview");
            bail!(Problem::new(cause, "Only an interview has a Ledger."));
        };
        engine.reader().ledger(&id, Some(seed))?
    } else if JobKind::of(typed) == JobKind::Auto {
        engine.reader().ledger(&engine.reader().auto_report(typed)?.interview_id, None)?
    } else {
        engine.reader().ledger(&engine.find_interview(typed, &Sender::terminal())?, None)?
    };
    console.show(&ledger, |page| render::ledger(page, &ledger));
    Ok(Exit::Done)
}

pub(super) fn list(console: &Console) -> Result<Exit> {
    let engine = open_engine()?;
    let mut interviews = engine.reader().interviews()?;
    interviews.extend(engine.original().interviews()?);
    console.show(&interviews, |page| {
        if interviews.is_empty() {
            page.line("No interviews yet. Start one with `ouroboros interview \"what you want\"`.");
        }
        for interview in &interviews {
            let score = match interview.ambiguity {
                Some(ambiguity) => format!("ambiguity {ambiguity:.2}"),
                None => "not scored".into(),
            };
            let progress = match interview.seed_path {
                Some(_) => "Seed written".into(),
                None => text::counted(interview.answers, "answer"),
            };
            let request = text::headline(&interview.request, 50);
            page.span(BOLD, &interview.interview_id);
            page.line(format!("  {score:14}  {progress:12}  {request}"));
        }
    });
    Ok(Exit::Done)
}
