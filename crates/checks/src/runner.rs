//! Runs checks, each on a clean checkout of its tree.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ouroboros_core::contract::{Action, Case, TestFile};
use ouroboros_core::id::TreeId;
use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::outcome::{Outcome, Status};
use ouroboros_core::text;
use ouroboros_toolchains::{is_loaded_by_runner, is_test};
use ouroboros_workspace::{CheckoutChanges, End, Finished, ProcessSpec, TempFolder, copy};
use tokio::sync::Mutex;

use crate::config::{CheckoutConfig, PreparedCheckout};
use crate::dependencies::Dependencies;
use crate::{Result, browser, detect, quote, report};

/// The script comes on stdin: on the command line, the code under test could read it.
const SHELL: [&str; 3] = ["bash", "-c", r#"read -rd "" __check; exec </dev/null; eval "$__check""#];
const KEPT_OUTPUT: usize = 6_000;
const KEPT_BENCHES: usize = 5;

type Slot = Arc<Mutex<Option<BuiltCheckout>>>;

pub struct LocalCheckRunner {
    config: CheckoutConfig,
    base_tree: TreeId,
    /// Where screenshots are kept.
    evidence: PathBuf,
    dependencies: Dependencies,
    base: Slot,
    /// By tree, the most recently used last.
    others: Mutex<Vec<(TreeId, Slot)>>,
}

/// One tree, checked out and built.
struct BuiltCheckout {
    prepared: PreparedCheckout,
    /// What the build made, which checks may use. Anything else is removed between checks.
    built: BTreeSet<String>,
    /// What the last command left behind.
    changes_since_checkout: Option<CheckoutChanges>,
    unavailable: Vec<String>,
}

impl LocalCheckRunner {
    pub fn new(config: CheckoutConfig, evidence: PathBuf) -> Result<Self> {
        report::install_reporter(&config.scratch.join("reporter"))?;
        Ok(Self {
            base_tree: config.repository.tree(&config.base)?,
            config,
            evidence,
            dependencies: Dependencies::default(),
            base: Slot::default(),
            others: Mutex::default(),
        })
    }

    pub fn config(&self) -> &CheckoutConfig {
        &self.config
    }

    pub(crate) fn evidence(&self) -> &Path {
        &self.evidence
    }

    /// A checkout for a worker, with the user's variables and the network. It is made in the folder
    /// `place`, unless that has one already, and it stays there.
    pub async fn prepared(&self, tree: &TreeId, place: &Path) -> Result<PreparedCheckout> {
        let mut env = self.config.env.clone();
        env.retain(|name, _| !name.starts_with("OUROBOROS_") && !name.starts_with("GIT_"));
        env.remove("CARGO_TARGET_DIR");
        let (mut prepared, _) = self.furnish(tree, env, Some(place)).await?;
        self.warm(&prepared).await?;
        prepared.policy.network = true;
        if !self.config.sandbox.overlays() {
            for (name, folder) in [("CARGO_HOME", "cargo"), ("GOMODCACHE", "go-modules")] {
                prepared.env.insert(name.into(), prepared.cache.join(folder).display().to_string());
            }
        }
        Ok(prepared)
    }

    /// Runs a check, and runs it once more if it fails in a way that could be chance.
    pub async fn run(&self, tree: &TreeId, action: &Action, timeout: Duration) -> Result<Outcome> {
        let slot = self.slot(tree).await;
        let mut slot = slot.lock().await;
        let built_checkout = match &mut *slot {
            Some(built_checkout) => built_checkout,
            empty => empty.insert(self.built_checkout(tree).await?),
        };
        let (first, end) = self.run_once(built_checkout, action, timeout).await?;
        let may_be_chance = first.diagnostics.is_empty() || first.tests.ran() > 0;
        // Most checks fail on the base, and a model's were written to.
        let is_expected = *tree == self.base_tree && action.is_authored();
        if first.status == Status::Failed
            && !is_expected
            && matches!(end, End::Exited(_))
            && may_be_chance
        {
            return Ok(first.after_rerun(self.run_once(built_checkout, action, timeout).await?.0));
        }
        Ok(first)
    }

    async fn slot(&self, tree: &TreeId) -> Slot {
        if *tree == self.base_tree {
            return self.base.clone();
        }
        let mut others = self.others.lock().await;
        let known = others.iter().position(|(id, _)| id == tree).map(|at| others.remove(at).1);
        let slot = known.unwrap_or_default();
        others.push((tree.clone(), slot.clone()));
        if others.len() > KEPT_BENCHES {
            others.remove(0);
        }
        slot
    }

    async fn furnish(
        &self,
        tree: &TreeId,
        env: ouroboros_workspace::Env,
        place: Option<&Path>,
    ) -> Result<(PreparedCheckout, Vec<String>)> {
        let mut prepared = self.config.prepared(tree, env, place).await?;
        let unavailable = self
            .dependencies
            .provide(&self.config, &self.config.tree(tree)?, &mut prepared)
            .await?;
        Ok((prepared, unavailable))
    }

    /// Copies the base's build caches, which no worker's code has ever run beside.
    async fn warm(&self, prepared: &PreparedCheckout) -> Result<()> {
        let base = self.base.lock().await;
        let Some(base) = &*base else { return Ok(()) };
        copy(&base.prepared.cache, &prepared.cache).await?;
        let target = |prepared: &PreparedCheckout| {
            prepared.checkout.path().join(self.config.repository.prefix()).join("target")
        };
        if target(&base.prepared).join("CACHEDIR.TAG").exists()
            && target(prepared).symlink_metadata().is_err()
            && !prepared.is_reopened
        {
            copy(&target(&base.prepared), &target(prepared)).await?;
            // Cargo goes by times: no source may look older than what was built from the base's.
            prepared.checkout.touch().await?;
        }
        Ok(())
    }

    async fn built_checkout(&self, tree: &TreeId) -> Result<BuiltCheckout> {
        let config = &self.config;
        let (mut prepared, unavailable) = self.furnish(tree, config.check_env(), None).await?;
        if *tree != self.base_tree {
            self.warm(&prepared).await?;
        }
        prepared.policy.hidden.extend(config.credentials());
        prepared.policy.throwaway_overlay =
            config.home().canonicalize().ok().filter(|home| home.parent().is_some());
        prepared.policy.readable.push(config.scratch.join("reporter"));
        prepared.policy.network = config.allowances.network;
        if !config.allowances.network {
            let offline =
                [("CARGO_NET_OFFLINE", "true"), ("GOPROXY", "off"), ("npm_config_offline", "true")];
            prepared.env.extend(offline.map(|(name, value)| (name.into(), value.into())));
        }
        prepared.env.insert("npm_config_update_notifier".into(), "false".into());

        let project = detect(&config.tree(&config.base)?, &config.tree(tree)?)?;
        let mut built_checkout = BuiltCheckout {
            built: BTreeSet::new(),
            changes_since_checkout: None,
            prepared,
            unavailable,
        };
        if !built_checkout.prepared.lent.is_empty() {
            built_checkout.built =
                built_checkout.prepared.checkout.changes_since_checkout().await?.added;
        }
        built_checkout.built.insert(format!("{}target/", config.repository.prefix()));
        for build in project.checks.iter().filter(|check| check.kind == CheckKind::Build) {
            let timeout = Duration::from_secs(project.timeout_seconds);
            self.run_once(&mut built_checkout, &Action::command(&build.command), timeout).await?;
            built_checkout.built.extend(
                built_checkout
                    .changes_since_checkout
                    .iter()
                    .flat_map(|changes_since_checkout| changes_since_checkout.added.clone()),
            );
        }
        Ok(built_checkout)
    }

    async fn run_once(
        &self,
        built_checkout: &mut BuiltCheckout,
        action: &Action,
        timeout: Duration,
    ) -> Result<(Outcome, End)> {
        let (config, prepared) = (&self.config, &built_checkout.prepared);
        if let Some(changes_since_checkout) = built_checkout.changes_since_checkout.take() {
            prepared.checkout.reset(changes_since_checkout, &built_checkout.built).await?;
        }
        let reports = TempFolder::new_in(&config.scratch)?;
        let (mut env, mut policy) = (prepared.env.clone(), prepared.policy.clone());
        report::ask_for_reports(&mut env, &config.scratch.join("reporter"), reports.path());
        policy.writable.push(reports.path().into());
        if matches!(action, Action::Browser(_)) {
            policy.readable.push(config.own_program.clone());
        }
        let job = ProcessSpec {
            argv: SHELL.map(String::from).into(),
            env,
            stdin: self.script(action),
            timeout,
            silence: None,
        };
        let started = fs_err::metadata(reports.path())?.modified()?;
        let finished = config.sandbox.run(&job, &policy, &mut |_| {}).await?;

        let changes_since_checkout = built_checkout
            .changes_since_checkout
            .insert(prepared.checkout.changes_since_checkout().await?);

        let output = [&*finished.stdout, &*finished.stderr].concat();
        let output = config.redactor.redact(&text::printable(&output));
        let mut outcome =
            Outcome { output: text::clip(&output, KEPT_OUTPUT).into(), ..Outcome::default() };
        if let Some(cause) = shortcoming(action, &finished) {
            (outcome.status, outcome.cause) = (Status::Failed, cause);
        }
        if let Action::Command { .. } | Action::TestFile(_) = action {
            let mut files: Vec<_> =
                fs_err::read_dir(reports.path())?.flatten().map(|file| file.path()).collect();
            if !changes_since_checkout.added.is_empty() {
                let skipped = ["node_modules", ".venv", "venv", "debug", "release"];
                let added = prepared.checkout.added_files(&skipped).await?;
                files.extend(added.iter().map(|path| prepared.checkout.path_of(path)));
            }
            files.retain(|file| {
                file.metadata().and_then(|about| about.modified()).is_ok_and(|at| at >= started)
            });
            report::read(&mut outcome, &output, &files, &prepared.folder());
        }
        // A build script or an import runs before the tests are read.
        let rewritten = changes_since_checkout
            .modified
            .iter()
            .find(|path| is_test(path) && is_loaded_by_runner(path));
        if let Some(path) = rewritten.filter(|_| outcome.passed() && outcome.tests.reported) {
            (outcome.status, outcome.cause) =
                (Status::Failed, format!("it rewrote {path} while it ran"));
        }
        if !outcome.passed()
            && outcome.tests.incomplete()
            && let Some(cause) = report::outside_fault(&output, &built_checkout.unavailable)
        {
            (outcome.status, outcome.cause) = (Status::CouldNotRun, cause);
        }
        outcome.screenshot = self.keep(&reports.path().join(browser::SCREENSHOT))?;
        Ok((outcome, finished.end))
    }

    /// Everything is done by the confined shell, because the paths in a tree cannot be trusted.
    fn script(&self, action: &Action) -> String {
        match action {
            Action::Command { command, .. } => format!("exec 2>&1\n{command}"),
            Action::Artifacts { paths } => {
                let paths = paths.iter().map(|path| quote(path)).collect::<Vec<_>>().join(" ");
                format!(
                    r#"for path in {paths}; do [ -e "$path" ] || {{ echo "$path is missing"; exit 1; }}; done
                    for path in {paths}; do [ -s "$path" ] && exit; done
                    case "$path" in *__init__.py | *.gitkeep | *py.typed) ;; *) echo "$path is empty"; exit 1; esac"#
                )
            }
            Action::Case(Case { command, stdin, .. }) => {
                format!(
                    "printf %s {} | {{\n{command}\n}}",
                    quote(stdin.as_deref().unwrap_or_default())
                )
            }
            Action::TestFile(TestFile { path, content, command }) => {
                let (path, content) = (quote(path), quote(content));
                format!(
                    "exec 2>&1\nmkdir -p \"$(dirname {path})\"; rm -rf {path}; printf %s {content} >{path}\n{command}"
                )
            }
            Action::Browser(visit) => browser::script(&self.config, visit),
        }
    }

    fn keep(&self, screenshot: &Path) -> Result<Option<String>> {
        if !screenshot
            .symlink_metadata()
            .is_ok_and(|about| about.is_file() && about.len() < 20 << 20)
        {
            return Ok(None);
        }
        self.keep_image(&fs_err::read(screenshot)?).map(Some)
    }

    /// Returns its path.
    pub fn keep_image(&self, image: &[u8]) -> Result<String> {
        let path = self.evidence.join(format!("{}.png", &text::digest(image)[..16]));
        fs_err::create_dir_all(&self.evidence)?;
        fs_err::write(&path, image)?;
        Ok(path.display().to_string())
    }
}

/// How a run fell short of what its check expects, without saying what that is.
fn shortcoming(action: &Action, finished: &Finished) -> Option<String> {
    let Finished { end, stdout, stderr } = finished;
    let (status, whole, part) = match action {
        Action::Command { output_contains, .. } => (0, &None, output_contains),
        Action::Case(case) => (case.status.into(), &case.stdout, &case.output_contains),
        _ => (0, &None, &None),
    };
    let lines = |text: &str| text.trim().lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    if *end != End::Exited(status) {
        let said = stdout.lines().last().filter(|_| matches!(action, Action::Artifacts { .. }));
        Some(said.map_or_else(|| end.to_string(), String::from))
    } else if whole.as_ref().is_some_and(|whole| lines(whole) != lines(stdout)) {
        Some("its output is not the expected one".into())
    } else if part.as_ref().is_some_and(|part| !stdout.contains(part) && !stderr.contains(part)) {
        Some("its output lacks the expected text".into())
    } else {
        None
    }
}
