//! A run on a pool, through an executor that needs no server.
//!
//! Both engines are in this process, since the binary has no such executor. They share only a git
//! remote, and every task and result goes through JSON, as it does between two machines.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use futures::future::LocalBoxFuture;
use ouroboros_agents::Agent;
use ouroboros_checks::Allowances;
use ouroboros_core::document::Problem;
use ouroboros_core::event::Options;
use ouroboros_core::redact::Redactor;
use ouroboros_core::verdict::Verdict;
use ouroboros_engine::{
    Engine, Executor, JobReport, OnActivity, PendingJob, Pool, PoolWorker, Report, Result,
    Returned, Role, RoleAgents, RunChoices, SeedSource, Sender, Settings, StartRun, Task,
};
use ouroboros_workspace::Mechanism;
use serde_json::{Value, json};

use crate::support::{PROGRAM, Scratch, file_criterion};

const MACHINE: &str = "far";
const MAKES_ITS_FILE: &str = "touch f$OUROBOROS_CRITERIA";

/// What goes wrong between the two machines.
#[derive(Clone, Copy, PartialEq)]
enum Fault {
    NoWorker,
    /// The worker does an attempt, and the coordinator never learns of it.
    LostReply,
    /// An attempt was begun by two other workers, which fell silent.
    TwoLostWorkers,
    /// An attempt's result names something that git would take for an option.
    ForgedCommit,
}

struct FakeExecutor {
    worker: PoolWorker,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    fault: Option<Fault>,
    /// Every task that the worker has done, in order.
    tasks: Vec<Value>,
    results_by_id: HashMap<String, Value>,
}

impl FakeExecutor {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap()
    }

    fn attempts(&self) -> Vec<Value> {
        self.queue().tasks.iter().filter(|task| is_attempt(task)).cloned().collect()
    }

    async fn serve_once(&self, task: &Task, on_activity: OnActivity<'_>) -> Value {
        if let Some(result) = self.queue().results_by_id.get(&task.id) {
            return result.clone();
        }
        let received = serde_json::from_value(json!(task)).unwrap();
        let result = json!(Box::pin(self.worker.serve(received, on_activity)).await.unwrap());
        let mut queue = self.queue();
        queue.tasks.push(json!(task));
        queue.results_by_id.insert(task.id.clone(), result.clone());
        result
    }
}

impl Executor for FakeExecutor {
    fn roll_call(&self) -> LocalBoxFuture<'_, Result<Vec<String>, Problem>> {
        let workers = match self.queue().fault {
            Some(Fault::NoWorker) => Err(Problem::new("no worker is on the queue", "Start one.")),
            _ => Ok(vec![MACHINE.into()]),
        };
        Box::pin(async { workers })
    }

    fn execute<'a>(
        &'a self,
        task: &'a Task,
        on_activity: OnActivity<'a>,
    ) -> LocalBoxFuture<'a, Result<Returned, Problem>> {
        Box::pin(async move {
            let mut result = self.serve_once(task, on_activity).await;
            match self.queue().fault.filter(|_| is_attempt(&json!(task))) {
                Some(Fault::LostReply) => return Err(Problem::new("the server is gone", "Wait.")),
                Some(Fault::TwoLostWorkers) => result["lost"] = 2.into(),
                Some(Fault::ForgedCommit) => result["done"]["worked"]["tree"] = "--all".into(),
                Some(Fault::NoWorker) | None => {}
            }
            Ok(serde_json::from_value(result).unwrap())
        })
    }

    fn abandon(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

fn is_attempt(task: &Value) -> bool {
    task["work"].get("attempt").is_some()
}

struct TwoMachines {
    scratch: Scratch,
    remote: PathBuf,
    coordinator: Engine,
    executor: Arc<FakeExecutor>,
}

impl TwoMachines {
    /// Only the far machine has an agent, which runs `script`. It has no sandbox.
    async fn new(criteria: &Value, script: &str) -> Self {
        let scratch = Scratch::new();
        scratch.seed(criteria).write("README", "A project").commit();
        scratch.sh("git init -q --bare ../remote.git").exits(0);
        let remote = scratch.root.join("remote.git");
        let address = remote.display().to_string();

        let mut far = settings(&scratch, &scratch.root.join(MACHINE));
        let agent = Agent::Command(["bash", "-c", script].map(String::from).into());
        far.agents.by_role.insert(Role::Worker, Ok(agent));
        far.mechanisms.clear();
        let worker = PoolWorker::open(open(far), MACHINE.into(), address.clone()).await.unwrap();
        let executor = Arc::new(FakeExecutor { worker, queue: Mutex::default() });

        let mut near = settings(&scratch, &scratch.state(""));
        near.pool = Ok(Some(Pool { remote: address, executor: executor.clone() }));
        Self { coordinator: open(near), scratch, remote, executor }
    }

    async fn start(&self) -> PendingJob {
        let seed = SeedSource::File(self.scratch.project.join("seed.yaml"));
        let request =
            StartRun { seed, project_dir: None, name: None, choices: RunChoices::default() };
        self.coordinator.start_run(request, &Sender::terminal()).await.unwrap()
    }

    async fn run(&self, job: &PendingJob, fault: Option<Fault>) -> Result<Report> {
        self.executor.queue().fault = fault;
        match Box::pin(self.coordinator.jobs().run(job)).await? {
            JobReport::Run(report) => Ok(*report),
            other => panic!("{other:?} is not a run's report"),
        }
    }

    fn git_on_remote(&self, arguments: &str) -> String {
        self.scratch.sh(&format!("git -C '{}' {arguments}", self.remote.display())).exits(0).stdout
    }
}

fn open(settings: Settings) -> Engine {
    Engine::open(settings, Arc::new(|_| {})).unwrap()
}

fn settings(scratch: &Scratch, state: &Path) -> Settings {
    let minute = Duration::from_mins(1);
    Settings {
        longest_wait: None,
        notify_command: vec![],
        state: state.into(),
        env: scratch.env.iter().cloned().collect(),
        own_program: PROGRAM.into(),
        redactor: Redactor::default(),
        mechanisms: Mechanism::ALL.into(),
        allowances: Allowances::default(),
        agents: RoleAgents::default(),
        remote: None,
        pool: Ok(None),
        original_database: PathBuf::new(),
        agents_folder: None,
        servers: Vec::new(),
        nesting: 1,
        collector: None,
        silence: minute,
        attempt_timeout: minute,
        model_timeout: minute,
        role_tools: None,
        check_timeout: minute,
        probe_time: Some(Duration::ZERO),
        most_unpinned_lines: None,
        cache_bytes: 0,
        deliberative: false,
        branch_prefix: "ooo/".into(),
        describe_pull_request: ouroboros_ui::pull_request_body,
        run_defaults: Options { checks_only: true, jobs: 2, attempts: 2, ..Options::default() },
        on_rewind: Arc::new(|_| {}),
    }
}

#[tokio::test]
async fn the_far_machine_works_and_checks_and_gets_neither_the_seed_nor_the_history() {
    let criteria = json!([file_criterion("f1", &[]), file_criterion("f2", &[])]);
    let machines = TwoMachines::new(&criteria, MAKES_ITS_FILE).await;
    let report = machines.run(&machines.start().await, None).await.unwrap();

    assert_eq!(report.verdict, Some(Verdict::Approved), "{report:#?}");
    assert_eq!(report.changed_files, ["f1", "f2"]);
    assert!(report.criteria.iter().all(|line| line.checked_on.iter().eq([MACHINE])));
    // The verdict states the far machine's sandbox, whatever the coordinator has.
    assert_eq!(json!(report.confinement)["mechanism"], "none");

    let attempts = machines.executor.attempts();
    assert_eq!(attempts.len(), 2);
    for attempt in attempts.iter().map(Value::to_string) {
        assert!(!attempt.contains("test -e"), "{attempt}");
        assert!(!attempt.contains(machines.scratch.root.to_str().unwrap()), "{attempt}");
    }
    let files = machines.git_on_remote("log --all --format= --name-only");
    assert!(files.contains("README") && !files.contains("seed.yaml"), "{files}");
    let users_commit = machines.scratch.sh("git rev-parse HEAD").stdout;
    assert!(!machines.git_on_remote("rev-list --all").contains(users_commit.trim()));

    // The binary, which has no pool, draws the same verdict from the journal alone.
    machines.scratch.run(&["replay", &report.session_id]).exits(0);
}

#[tokio::test]
async fn a_pool_that_fails_pauses_the_run_and_no_attempt_is_paid_for_twice() {
    let machines = TwoMachines::new(&json!([file_criterion("f1", &[])]), MAKES_ITS_FILE).await;
    let job = machines.start().await;

    for (fault, cause, attempts) in
        [(Fault::NoWorker, "no worker", 0), (Fault::LostReply, "the server is gone", 1)]
    {
        let error = machines.run(&job, Some(fault)).await.unwrap_err();
        assert!(error.is_pause() && error.to_string().contains(cause), "{error}");
        assert_eq!(machines.executor.attempts().len(), attempts);
    }

    let report = machines.run(&job, None).await.unwrap();
    assert_eq!(report.verdict, Some(Verdict::Approved));
    assert_eq!((machines.executor.attempts().len(), report.usage.calls), (1, 1));
}

#[tokio::test]
async fn each_lost_worker_is_charged_as_a_call() {
    let machines = TwoMachines::new(&json!([file_criterion("f1", &[])]), MAKES_ITS_FILE).await;
    let report = machines.run(&machines.start().await, Some(Fault::TwoLostWorkers)).await.unwrap();
    assert_eq!((report.attempts.len(), report.usage.calls), (1, 3));
}

#[tokio::test]
async fn a_result_that_names_no_commit_never_reaches_git() {
    let machines = TwoMachines::new(&json!([file_criterion("f1", &[])]), MAKES_ITS_FILE).await;
    let error = machines.run(&machines.start().await, Some(Fault::ForgedCommit)).await.unwrap_err();
    assert!(error.to_string().contains("`--all` is not a commit of a run"), "{error}");
}

#[tokio::test]
async fn a_failed_check_on_the_far_machine_is_retried_from_the_first_attempts_files() {
    let script = "if [ -e first ]; then touch f1; else touch first; fi";
    let machines = TwoMachines::new(&json!([file_criterion("f1", &[])]), script).await;
    let report = machines.run(&machines.start().await, None).await.unwrap();
    assert_eq!((report.verdict, report.attempts.len()), (Some(Verdict::Approved), 2));
    assert_eq!(report.changed_files, ["f1", "first"]);
}

#[tokio::test]
async fn an_outcome_too_large_to_send_comes_through_the_remote() {
    let machines = TwoMachines::new(&json!([file_criterion("f1", &[])]), MAKES_ITS_FILE).await;
    let line =
        |number| format!("ok {number} - one of very many tests, which has the number {number}\n");
    let lines: String = (1..=6000).map(line).collect();
    machines.scratch.write("results", format!("TAP version 13\n{lines}1..6000\n"));
    machines.scratch.write(".ouroboros/mechanical.toml", "test = 'cat results'");
    let report = machines.run(&machines.start().await, None).await.unwrap();

    assert_eq!(report.verdict, Some(Verdict::Approved), "{report:#?}");
    assert!(report.mechanical.iter().any(|line| line.reason == "6000 tests pass"), "{report:#?}");
    assert!(machines.git_on_remote("log --all --format= --name-only").contains("outcome.json"));
}
