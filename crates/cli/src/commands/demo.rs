//! The whole loop on a bundled project. Only the agent is scripted.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use ouroboros_core::document::Problem;
use ouroboros_engine::{
    CloseInterview, Engine, InterviewRequest, RunChoices, SeedSource, Sender, StartRun,
};
use serde_json::json;

use super::conversation::converse;
use crate::args::Overrides;
use crate::config::{Config, environment};
use crate::console::{BOLD, Console, Exit, Page, UNSURE};
use crate::listen::Listener;
use crate::render;

/// Each path under `demo/`, with its content.
macro_rules! bundled {
    ($($path:literal),* $(,)?) => {
        [$(($path, include_str!(concat!("../../demo/", $path)))),*]
    };
}

const FILES: [(&str, &str); 15] = bundled![
    "agent.sh",
    "project/mechanical.toml",
    "project/test.sh",
    "project/todo.sh",
    "replies/check-author.json",
    "replies/commit-writer.json",
    "replies/interviewer-0.json",
    "replies/interviewer-1.json",
    "replies/interviewer-2.json",
    "replies/judge.json",
    "replies/planner.json",
    "replies/seed-writer.json",
    "replies/voter.json",
    "work/1.sh",
    "work/2.sh",
];
const REQUEST: &str = "a to-do app";
const ANSWERS: &str = "Add an item, and mark one as done by its number. Bash only.\n/1\n/decide";
const NOTICE: &str = "The model and the worker in this demo are scripted. \
                      Git, the journal, the checks and the verdict are real.";

pub(super) async fn demo(keep: Option<PathBuf>, console: &Console) -> Result<Exit> {
    let temporary = tempfile::Builder::new().prefix("ouroboros-demo-").tempdir()?;
    let root = lay_out(keep.as_deref().unwrap_or(temporary.path()))?;
    let project = root.join("project");
    let state = root.join("state");
    let engine = open_demo_engine(&state)?;
    Page::default().styled(UNSURE, NOTICE).line("").span(BOLD, "Interview: ").line(REQUEST).tell();

    let request =
        InterviewRequest { request: REQUEST, folder: &project, product: false, issue: None };
    let mut interview = engine.start_interview(request).await?;
    let mut answers = Listener::script(ANSWERS, false)?;
    let closing = converse(&mut interview, &mut answers, CloseInterview::default()).await?;
    let written = interview.write_seed(closing.force).await?;
    let mut page = Page::default();
    render::seed(page.line(""), &written.seed);
    page.line("").tell();

    let request = StartRun {
        seed: SeedSource::File(written.path),
        project_dir: Some(project),
        name: None,
        choices: RunChoices::default(),
    };
    let job = engine.start_run(request, &Sender::terminal()).await?;
    engine.jobs().run(&job).await?;
    let report = engine.reader().report(&job.id)?;

    let next = match keep {
        Some(_) => format!("Look around with OUROBOROS_HOME={}.", state.display()),
        None => "Try it on your own project with `ouroboros auto \"what you want\"`.".into(),
    };
    // Its run is in a state folder of its own, where the usual commands would not look.
    let commands = [];
    let mut value = json!(report);
    value["scripted"] = true.into();
    console.show(&value, |page| {
        render::summary(page.line(""), &report, &commands);
        page.line("").styled(UNSURE, NOTICE).line(next);
    });
    Ok(report.verdict.map_or(Exit::Failed, Exit::from))
}

/// None of the user's own variables may choose a real agent for the demo.
fn open_demo_engine(state: &Path) -> Result<Engine> {
    let mut env = environment();
    env.retain(|name, _| !name.starts_with("OUROBOROS_"));
    env.insert("OUROBOROS_HOME".into(), state.display().to_string());
    let config = Config::load(env, &Overrides::default())?;
    Ok(Engine::open(config.settings()?, Console::watcher())?)
}

/// The project and its scripted agent, for the user to go through by hand.
pub(super) fn prepare(folder: &Path, console: &Console) -> Result<Exit> {
    let root = lay_out(folder)?;
    let [project, state] = ["project", "state"].map(|name| root.join(name));
    console.show(&json!({"project": project, "state": state, "scripted": true}), |page| {
        page.line(format!("The project is in {}.", project.display()));
        page.line(format!(
            "With OUROBOROS_HOME={}, a scripted agent plays every role.",
            state.display()
        ));
    });
    Ok(Exit::Done)
}

/// Writes the demo's files into a new or empty folder, and returns its real path.
fn lay_out(root: &Path) -> Result<PathBuf> {
    if root.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        bail!(Problem::new(format!("{} is not empty", root.display()), "Name a new folder."));
    }
    fs_err::create_dir_all(root)?;
    let root = fs_err::canonicalize(root)?;

    let command = json!(["bash", root.join("agent.sh")]);
    let config = json!({"orchestrator": {"runtime_backend": "command", "command": command}});
    let config = serde_saphyr::to_string(&config)?;
    for (path, content) in FILES.into_iter().chain([("state/settings.yaml", config.as_str())]) {
        let path = root.join(path.replace("mechanical.toml", ouroboros_toolchains::OVERRIDES));
        fs_err::create_dir_all(path.parent().unwrap_or(&root))?;
        fs_err::write(path, content)?;
    }
    Ok(root)
}
