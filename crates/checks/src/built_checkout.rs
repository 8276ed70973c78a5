//! One tree, checked out and built, on which checks run one after another.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ouroboros_core::contract::Action;
use ouroboros_core::id::TreeId;
use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::outcome::Outcome;
use ouroboros_core::project::Project;
use ouroboros_core::text;
use ouroboros_toolchains::report::{self, COVERAGE_VARIABLE};
use ouroboros_toolchains::{environment, shell};
use ouroboros_workspace::{CheckoutChanges, End, ProcessSpec, TempFolder, in_background, remove};

use crate::build_cache::{build_folders, folders_with_programs};
use crate::config::CheckoutConfig;
use crate::confinement::confinement;
use crate::outcome::FinishedCheck;
use crate::packages::FailedInstallation;
use crate::prepared_checkout::{PreparedCheckout, SearchPath};
use crate::progress::CheckProgress;
use crate::{Result, browser, ignored_files, outcome, script, services, setup, written_files};

const LONGEST_SERVICE_FAULT: usize = 400;

pub(crate) struct BuiltCheckout {
    prepared: PreparedCheckout,
    tree: TreeId,
    project: Project,
    /// What was lent or built, which checks may use. Anything else is removed between checks.
    kept_paths: BTreeSet<String>,
    /// What the last command left behind.
    leftovers: Option<CheckoutChanges>,
    failed_installations: Vec<FailedInstallation>,
    /// Why the project's `setup` failed. Then no check is run.
    setup_fault: Option<String>,
    /// The runs that built it, until stage 1 asks for them.
    builds: Vec<(Action, CheckExecution)>,
    has_failed_build: bool,
}

/// Whether tests that are the coverage check too are measured. That can make a test fail, so they
/// are not when they are run again after a failure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Coverage {
    Measured,
    NotMeasured,
}

/// One run of one check.
pub(crate) struct CheckExecution {
    pub(crate) outcome: Outcome,
    pub(crate) end: End,
    pub(crate) screenshot: Option<Vec<u8>>,
}

impl BuiltCheckout {
    /// Confines `prepared`, which is a checkout of `tree`, and runs the project's `setup` and its
    /// build there. That either fails is no error here: the checks report it.
    pub(crate) async fn build(
        config: &CheckoutConfig,
        tree: &TreeId,
        project: Project,
        mut prepared: PreparedCheckout,
        mut failed_installations: Vec<FailedInstallation>,
    ) -> Result<Self> {
        let setup_fault = setup::run(config, &project, &mut prepared).await?;
        // A project that has a `setup` may well install its packages there, in a way of its own.
        failed_installations.retain(|_| project.setup.is_none());
        confine(config, &mut prepared);

        let mut kept_paths = BTreeSet::new();
        if !prepared.lent.is_empty() {
            kept_paths = prepared.checkout.changes_since_checkout().await?.added;
        }
        let build_folders = build_folders(config, &config.tree(tree)?);
        kept_paths.extend(build_folders.iter().map(|(path, _)| format!("{path}/")));
        let with_bases_programs = folders_with_programs(&prepared, &build_folders);

        let timeout = Duration::from_secs(project.timeout_seconds);
        let builds = project.checks.iter().filter(|check| check.kind == CheckKind::Build);
        let builds: Vec<_> = builds.map(|check| Action::command(&check.command)).collect();

        let mut built = Self {
            prepared,
            tree: tree.clone(),
            project,
            kept_paths,
            leftovers: None,
            failed_installations,
            setup_fault,
            builds: Vec::new(),
            has_failed_build: false,
        };
        for build in builds {
            let execution = built.run(config, &build, timeout, Coverage::Measured).await?;
            built.has_failed_build |= !execution.outcome.passed();
            built.builds.push((build, execution));
            if let Some(leftovers) = &built.leftovers {
                built.kept_paths.extend(leftovers.added.iter().cloned());
            }
        }
        if built.has_failed_build {
            // The tests would otherwise run the base's programs, and pass for this tree.
            let remove_all = move || with_bases_programs.iter().try_for_each(|path| remove(path));
            in_background(remove_all).await?;
        }
        Ok(built)
    }

    pub(crate) fn has_failed_build(&self) -> bool {
        self.has_failed_build
    }

    pub(crate) fn prepared(&self) -> &PreparedCheckout {
        &self.prepared
    }

    pub(crate) fn tree(&self) -> &TreeId {
        &self.tree
    }

    /// Whether it has all that its tree declares, so that what checks find there will hold.
    pub(crate) fn is_complete(&self) -> bool {
        self.failed_installations.is_empty() && self.setup_fault.is_none()
    }

    /// Runs `action` once, unless it is the build and nobody has asked how that went.
    pub(crate) async fn run(
        &mut self,
        config: &CheckoutConfig,
        action: &Action,
        timeout: Duration,
        coverage: Coverage,
    ) -> Result<CheckExecution> {
        if let Some(index) = self.builds.iter().position(|(build, _)| build == action) {
            return Ok(self.builds.remove(index).1);
        }

        let mut execution = if let Some(fault) = self.setup_fault.clone() {
            let outcome = outcome::not_prepared(Outcome::default(), fault);
            CheckExecution { outcome, end: End::Killed, screenshot: None }
        } else {
            let began = Instant::now();
            (config.watcher)(CheckProgress::Began { tree: &self.tree, action });
            let mut execution = Box::pin(self.execute(config, action, timeout, coverage)).await?;
            execution.outcome.milliseconds = began.elapsed().as_millis().try_into().ok();
            let (outcome, took) = (&execution.outcome, Some(began.elapsed()));
            (config.watcher)(CheckProgress::Ended { tree: &self.tree, action, outcome, took });
            execution
        };
        execution.outcome.confinement = Some(confinement(&config.sandbox, &config.allowances));
        execution.outcome.follows_failed_build = self.has_failed_build;
        Ok(execution)
    }

    /// Removes what the last check left behind, and runs `action`.
    async fn execute(
        &mut self,
        config: &CheckoutConfig,
        action: &Action,
        timeout: Duration,
        coverage: Coverage,
    ) -> Result<CheckExecution> {
        if let Some(leftovers) = self.leftovers.take() {
            self.prepared.checkout.reset(leftovers, &self.kept_paths).await?;
        }

        let reports = TempFolder::new_in(&config.scratch)?;
        let mut policy = self.prepared.policy.clone();
        policy.writable.push(reports.path().into());
        let is_browser = matches!(action, Action::Browser(_));
        if is_browser || action.server().is_some() || self.needs_services(action) {
            policy.readable.push(config.own_program.clone());
        }
        let process = self.process(config, action, reports.path(), timeout, coverage);

        // Reports are told from older files by their times, so the start is by the disk's clock.
        let started = fs_err::metadata(reports.path())?.modified()?;
        let mut finished = config.sandbox.run(&process, &policy, &mut |_| {}).await?;
        for printed in [&mut finished.stdout, &mut finished.stderr] {
            *printed = report::without_notices_of_our_variables(printed).into_owned();
        }
        let leftovers = self.prepared.checkout.changes_since_checkout().await?;

        let mut report_files = Vec::new();
        if action.may_run_tests() {
            let checkout = &self.prepared.checkout;
            report_files =
                written_files::reports(checkout, &leftovers, reports.path(), started).await?;
        }
        let output = [&*finished.stdout, &*finished.stderr].concat();
        let output = config.redactor.redact(&text::printable(&output));
        let failed = self.failed_installations.iter();
        let mut outcome = outcome::read(&FinishedCheck {
            action,
            process: &finished,
            output: &output,
            reports: &report_files,
            project_folder: &self.prepared.project_folder(),
            modified_files: &leftovers.modified,
            unavailable_packages: &failed.flat_map(|one| one.packages.clone()).collect::<Vec<_>>(),
        });
        self.leftovers = Some(leftovers);
        // The messages of a runner that prints nothing are taken from its report.
        outcome.output = config.redactor.redact(&outcome.output);

        // The code under test can print a syntax error too, so only bash itself is believed.
        let may_be_bad = !outcome.passed() && matches!(finished.end, End::Exited(_));
        let check = action.clone();
        if may_be_bad && in_background(move || script::syntax_error_in(&check)).await.is_some() {
            outcome::mark_as_bad_check(&mut outcome);
        } else if let Some(fault) = self.service_fault(action, &outcome, reports.path())? {
            outcome = outcome::not_prepared(outcome, config.redactor.redact(&fault));
        } else if self.project.has_check(action) {
            outcome = self.in_light_of_installations(action, outcome, &output);
            if outcome.is_red() {
                outcome.advice = ignored_files::advice(config, &self.prepared.lent, &output).await;
            }
        }

        let screenshot = written_files::read_small(&reports.path().join(browser::SCREENSHOT))?;
        Ok(CheckExecution { outcome, end: finished.end, screenshot })
    }

    /// Why a service did not start, if that is why a check has failed.
    fn service_fault(
        &self,
        action: &Action,
        outcome: &Outcome,
        reports: &Path,
    ) -> Result<Option<String>> {
        if !self.needs_services(action) || outcome.passed() {
            return Ok(None);
        }
        let fault = written_files::read_small(&reports.join(services::FAULT_FILE))?;
        let fault = text::decode_lossily(&fault.unwrap_or_default());
        Ok((!fault.is_empty()).then(|| text::headline(&fault, LONGEST_SERVICE_FAULT)))
    }

    /// The `outcome` of one of the project's checks, given that an installation may have failed.
    fn in_light_of_installations(
        &self,
        action: &Action,
        outcome: Outcome,
        output: &str,
    ) -> Outcome {
        let mut failures = self.failed_installations.iter();
        let Some(failed) = failures.find(|failed| failed.bears_on(folder_of(action))) else {
            return outcome;
        };
        // Tests that pass with the old packages say nothing of those that the work asks for.
        let is_suite = self.kinds_of(action).any(|kind| kind == CheckKind::Test);
        let has_wrong_packages = is_suite && failed.is_of_the_work;
        if outcome.passed() && !has_wrong_packages {
            return outcome;
        }

        let misses_one = report::outside_fault(output, &failed.packages).is_some();
        if has_wrong_packages || misses_one || outcome.tests.passes() == 0 {
            return outcome::not_prepared(outcome, failed.cause.clone());
        }
        Outcome { failed_installation: Some(failed.cause.clone()), ..outcome }
    }

    /// A linter or a compiler needs no database, and neither does a look at files.
    fn needs_services(&self, action: &Action) -> bool {
        let runs_code = match action {
            Action::Artifacts { .. } => false,
            _ if self.project.has_check(action) => self.kinds_of(action).any(CheckKind::runs_tests),
            Action::Command { .. } | Action::Case(_) | Action::TestFile(_) | Action::Browser(_) => {
                true
            }
        };
        runs_code && !self.project.services.is_empty()
    }

    fn kinds_of(&self, action: &Action) -> impl Iterator<Item = CheckKind> {
        self.project.kinds_of(action.script().unwrap_or_default())
    }

    fn process(
        &self,
        config: &CheckoutConfig,
        action: &Action,
        reports: &Path,
        timeout: Duration,
        coverage: Coverage,
    ) -> ProcessSpec {
        let mut env = self.prepared.env_in(folder_of(action));
        for reporter in environment::reporters() {
            SearchPath::new(reporter.search_variable, reporter_folder(config)).add_to(&mut env);
        }
        for (name, value) in report::variables(reports) {
            env.insert(name.into(), value);
        }
        let is_coverage = self.project.measures_in_its_tests(action.script().unwrap_or_default());
        if is_coverage && coverage == Coverage::Measured {
            env.insert(COVERAGE_VARIABLE.into(), reports.join("tests.lcov").display().to_string());
        }

        let mut script = script::of_action(action, config);
        if self.needs_services(action) {
            script.insert_str(0, &services::script(config, &self.project.services));
        }
        script.insert_str(0, &self.prepared.shell_prelude);
        script::process(script, env, timeout)
    }
}

/// The folder whose packages a check gets.
fn folder_of(action: &Action) -> &str {
    action.script().map_or("", shell::starting_folder)
}

/// Writes the files that runners load in order to name each test.
pub(crate) fn install_reporters(config: &CheckoutConfig) -> io::Result<()> {
    let folder = reporter_folder(config);
    fs_err::create_dir_all(&folder)?;
    for reporter in environment::reporters() {
        fs_err::write(folder.join(reporter.file_name), reporter.source)?;
    }
    Ok(())
}

fn reporter_folder(config: &CheckoutConfig) -> PathBuf {
    config.scratch.join("reporter")
}

/// Gives a checkout the limits of a check, which are tighter than a worker's.
fn confine(config: &CheckoutConfig, prepared: &mut PreparedCheckout) {
    prepared.policy.hidden.extend(config.credentials());
    prepared.policy.throwaway_overlay = config.throwaway_home();
    prepared.policy.readable.push(reporter_folder(config));

    prepared.policy.network = config.allowances.network;
    if !config.allowances.network {
        for (name, value) in environment::all().flat_map(|tools| tools.offline_variables) {
            prepared.env.insert((*name).into(), (*value).into());
        }
    }
}
