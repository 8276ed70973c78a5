//! One tree, checked out and built, on which checks run one after another.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ouroboros_core::contract::Action;
use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::outcome::Outcome;
use ouroboros_core::project::Project;
use ouroboros_core::text;
use ouroboros_toolchains::report::{self, ReportFile};
use ouroboros_toolchains::{detect, environment};
use ouroboros_workspace::{
    CheckoutChanges, End, ProcessSpec, TempFolder, TreeFiles, in_background,
};

use crate::config::CheckoutConfig;
use crate::confinement::confinement;
use crate::outcome::FinishedCheck;
use crate::prepared_checkout::{PreparedCheckout, prepend};
use crate::{Result, browser, outcome, script};

const LARGEST_REPORT: u64 = 64 << 20;
const LARGEST_SCREENSHOT: u64 = 20 << 20;

pub(crate) struct BuiltCheckout {
    prepared: PreparedCheckout,
    project: Project,
    /// What was lent or built, which checks may use. Anything else is removed between checks.
    kept_paths: BTreeSet<String>,
    /// What the last command left behind.
    leftovers: Option<CheckoutChanges>,
    unavailable_packages: Vec<String>,
}

/// One run of one check.
pub(crate) struct CheckExecution {
    pub(crate) outcome: Outcome,
    pub(crate) end: End,
    pub(crate) screenshot: Option<Vec<u8>>,
}

impl BuiltCheckout {
    /// Confines `prepared`, which is a checkout of `tree`, and runs the project's build in it.
    ///
    /// A build that fails is no error here. Stage 1 runs it again and reports it.
    pub(crate) async fn build(
        config: &CheckoutConfig,
        tree: &TreeFiles<'_>,
        mut prepared: PreparedCheckout,
        unavailable_packages: Vec<String>,
    ) -> Result<Self> {
        confine(config, &mut prepared);

        let mut kept_paths = BTreeSet::new();
        if !prepared.lent.is_empty() {
            kept_paths = prepared.checkout.changes_since_checkout().await?.added;
        }
        for build_folder in environment::build_folders() {
            kept_paths.insert(format!("{}/", config.repository_path(build_folder.name)));
        }

        let project = detect(&config.tree(&config.base)?, tree)?;
        let timeout = Duration::from_secs(project.timeout_seconds);
        let builds = project.checks.iter().filter(|check| check.kind == CheckKind::Build);
        let builds: Vec<_> = builds.map(|check| Action::command(&check.command)).collect();

        let mut built =
            Self { prepared, project, kept_paths, leftovers: None, unavailable_packages };
        for build in builds {
            built.run(config, &build, timeout).await?;
            if let Some(leftovers) = &built.leftovers {
                built.kept_paths.extend(leftovers.added.iter().cloned());
            }
        }
        Ok(built)
    }

    pub(crate) fn prepared(&self) -> &PreparedCheckout {
        &self.prepared
    }

    /// Whether `action` is one of the project's own commands, which are no secret.
    pub(crate) fn is_project_check(&self, action: &Action) -> bool {
        self.project.checks.iter().any(|check| *action == Action::command(&check.command))
    }

    /// Removes what the last check left behind, and runs `action` once.
    pub(crate) async fn run(
        &mut self,
        config: &CheckoutConfig,
        action: &Action,
        timeout: Duration,
    ) -> Result<CheckExecution> {
        let checkout = &self.prepared.checkout;
        if let Some(leftovers) = self.leftovers.take() {
            checkout.reset(leftovers, &self.kept_paths).await?;
        }

        let reports = TempFolder::new_in(&config.scratch)?;
        let mut policy = self.prepared.policy.clone();
        policy.writable.push(reports.path().into());
        if matches!(action, Action::Browser(_)) || action.server().is_some() {
            policy.readable.push(config.own_program.clone());
        }
        let process = self.process(config, action, reports.path(), timeout);

        // Reports are told from older files by their times, so the start is by the disk's clock.
        let started = fs_err::metadata(reports.path())?.modified()?;
        let finished = config.sandbox.run(&process, &policy, &mut |_| {}).await?;
        let leftovers = &*self.leftovers.insert(checkout.changes_since_checkout().await?);

        let mut report_files = Vec::new();
        if action.may_run_tests() {
            let written = written_files(&self.prepared, leftovers, reports.path()).await?;
            report_files.extend(written.iter().filter_map(|path| read_report(path, started)));
        }
        let output = [&*finished.stdout, &*finished.stderr].concat();
        let mut outcome = outcome::read(&FinishedCheck {
            action,
            process: &finished,
            output: &config.redactor.redact(&text::printable(&output)),
            reports: &report_files,
            project_folder: &self.prepared.project_folder(),
            modified_files: &leftovers.modified,
            unavailable_packages: &self.unavailable_packages,
        });
        outcome.confinement = Some(confinement(&config.sandbox, &config.allowances));

        // The code under test can print a syntax error too, so only bash itself is believed.
        let may_be_bad = !outcome.passed() && matches!(finished.end, End::Exited(_));
        let check = action.clone();
        if may_be_bad && in_background(move || script::syntax_error_in(&check)).await.is_some() {
            outcome::mark_as_bad_check(&mut outcome);
        }

        let screenshot = read_screenshot(&reports.path().join(browser::SCREENSHOT))?;
        Ok(CheckExecution { outcome, end: finished.end, screenshot })
    }

    fn process(
        &self,
        config: &CheckoutConfig,
        action: &Action,
        reports: &Path,
        timeout: Duration,
    ) -> ProcessSpec {
        let mut env = self.prepared.env.clone();
        for (name, value) in report::variables(reports) {
            env.insert(name.into(), value);
        }
        ProcessSpec {
            argv: script::SHELL.map(String::from).into(),
            env,
            stdin: script::of_action(action, config),
            timeout,
            silence: None,
        }
    }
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
    // Many tools fail unless they can make a folder of their own at home.
    prepared.policy.throwaway_overlay =
        config.home().canonicalize().ok().filter(|home| home.parent().is_some());

    prepared.policy.network = config.allowances.network;
    if !config.allowances.network {
        for (name, value) in environment::all().flat_map(|tools| tools.offline_variables) {
            prepared.env.insert((*name).into(), (*value).into());
        }
    }

    let reporters = reporter_folder(config);
    for reporter in environment::reporters() {
        prepend(&mut prepared.env, reporter.search_variable, &reporters);
    }
    prepared.policy.readable.push(reporters);
}

/// The files that may be reports: those in the folder for them, and those added to the checkout.
async fn written_files(
    prepared: &PreparedCheckout,
    leftovers: &CheckoutChanges,
    reports: &Path,
) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs_err::read_dir(reports)? {
        files.push(entry?.path());
    }
    if !leftovers.added.is_empty() {
        let skipped: Vec<_> =
            environment::all().flat_map(|tools| tools.folders_without_reports).collect();
        let added = prepared.checkout.added_files(&skipped).await?;
        files.extend(added.iter().map(|path| prepared.checkout.path_of(path)));
    }
    Ok(files)
}

/// The file at `path`, if it is named as a report is and was written since `started`.
fn read_report(path: &Path, started: SystemTime) -> Option<ReportFile> {
    let name = path.file_name()?.to_string_lossy().into_owned();
    // A link could lead out of the sandbox.
    let about = path.symlink_metadata().ok().filter(std::fs::Metadata::is_file)?;
    if !about.modified().is_ok_and(|time| time >= started) || !report::is_report(&name) {
        return None;
    }

    let text = if about.len() > LARGEST_REPORT {
        Err(io::Error::other(format!("it is larger than {} MiB", LARGEST_REPORT >> 20)))
    } else {
        fs_err::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    };
    Some(ReportFile { name, text })
}

fn read_screenshot(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let is_plain_file = path
        .symlink_metadata()
        .is_ok_and(|about| about.is_file() && about.len() < LARGEST_SCREENSHOT);
    is_plain_file.then(|| fs_err::read(path)).transpose()
}
