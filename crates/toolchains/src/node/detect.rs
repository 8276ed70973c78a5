//! The checks of a package, from the scripts in its `package.json`.

use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::regex;
use serde_json::Value;

use super::delegation::{self, Delegation, Reach};
use super::manager::Manager;
use super::workspace::{Workspace, dependencies, used_members};
use super::{NodeJs, belongs_to_deno, runner, script};
use crate::detect::DetectedChecks;
use crate::files::{ProjectFiles, Result, parent_folder};
use crate::folder::{ProjectFolder, folder_and_ancestors, folders_with_manifest};
use crate::folder_kind::FolderKind::{Hidden, Samples, SlowTests, TestData, Vendored};
use crate::folder_kind::lies_in;
use crate::{manifest, shell};

/// How many test files are read in order to learn which runner they are written for.
const MOST_FILES_READ: usize = 20;

type Commands = Vec<(CheckKind, String)>;

pub(super) fn detect(folder: &ProjectFolder<'_>) -> Result<Option<DetectedChecks>> {
    let commands = match Workspace::around(folder)? {
        Some((workspace, path)) => of_member(&workspace, &path, folder)?,
        None => of_root(&Workspace::at(folder)?)?,
    };
    if commands.is_empty() && !folder.has("package.json") {
        return Ok(None);
    }
    let mut checks = DetectedChecks::new("JavaScript");
    for (kind, command) in commands {
        checks.add(kind, command);
    }
    Ok(Some(checks))
}

fn of_root(workspace: &Workspace<'_>) -> Result<Commands> {
    let Workspace { root, manifest, manager, .. } = workspace;
    let package = Package { manifest, manager: *manager };
    let members = workspace.members()?;
    let delegation =
        if members.is_empty() { Delegation::Unknown } else { Delegation::of(manifest) };

    let mut commands = package.commands_but_tests();
    if package.command(CheckKind::Build).is_none() {
        for member in used_members(&members) {
            let build = Package { manifest: &member.manifest, ..package }.build();
            commands
                .extend(build.map(|it| (CheckKind::Build, shell::in_folder(&member.path, &it))));
        }
    }
    // At the root of a workspace, `tsconfig.json` mostly holds only what the members share.
    if members.is_empty() {
        add_type_check(root, &mut commands);
    }

    let tests = match delegation {
        Delegation::Only(_) => None,
        Delegation::AmongOtherThings => Some(delegation::command(workspace)),
        Delegation::Unknown => package.tests(root)?,
    };
    package.add_tests(tests, &mut commands);

    // No one asks for the checks of a member that lies among tests or samples, or very deep.
    let projects =
        if members.is_empty() { [].into() } else { folders_with_manifest(root, &[&NodeJs]) };
    for member in members.iter().filter(|member| !projects.contains(&member.path)) {
        let is_wanted = delegation == Delegation::Only(Reach::EveryMember)
            || !is_sample(&format!("{}/package.json", member.path));
        if is_wanted && !is_tested_by_root(workspace, &member.path, &member.manifest)? {
            let tests = Package { manifest: &member.manifest, ..package }.command(CheckKind::Test);
            commands.extend(tests.map(|it| (CheckKind::Test, shell::in_folder(&member.path, &it))));
        }
    }
    Ok(commands)
}

fn of_member(
    workspace: &Workspace<'_>,
    path: &str,
    folder: &ProjectFolder<'_>,
) -> Result<Commands> {
    let manifest = manifest::read(folder, "package.json")?;
    let package = Package { manifest: &manifest, manager: workspace.manager };
    let root = Package { manifest: &workspace.manifest, ..package };

    let mut commands = package.commands_but_tests();
    if root.command(CheckKind::Build).is_none() {
        add_type_check(folder, &mut commands);
    }
    if script::text(&manifest, "test").is_some() {
        if !is_tested_by_root(workspace, path, &manifest)? {
            package.add_tests(package.command(CheckKind::Test), &mut commands);
        }
    } else if Delegation::of(root.manifest) != Delegation::Unknown
        || root.tests(&workspace.root)?.is_none()
    {
        package.add_tests(package.tests(folder)?, &mut commands);
    }

    commands.retain(|(kind, _)| *kind == CheckKind::Test || root.command(*kind).is_none());
    if commands.iter().any(|(kind, _)| *kind == CheckKind::Build)
        && used_members(&workspace.members()?).iter().any(|used| used.path == path)
    {
        commands.retain(|(kind, _)| *kind != CheckKind::Build);
    }
    Ok(commands)
}

fn is_tested_by_root(workspace: &Workspace<'_>, path: &str, member: &Value) -> Result<bool> {
    Ok(Delegation::of(&workspace.manifest) == Delegation::AmongOtherThings
        || delegation::root_runner_covers(workspace, path, member)?)
}

/// A build checks the types already, and Deno has a checker of its own.
fn add_type_check(folder: &ProjectFolder<'_>, commands: &mut Commands) {
    let is_checked =
        commands.iter().any(|(kind, _)| matches!(kind, CheckKind::Static | CheckKind::Build));
    let is_typed = folder.has("tsconfig.json") && folder.has("package.json");
    if is_typed && !is_checked && !belongs_to_deno(folder) {
        commands.push((CheckKind::Static, "tsc --noEmit".into()));
    }
}

/// Whether a file belongs to what shows the product or feeds its tests, or needs a browser.
fn is_sample(path: &str) -> bool {
    lies_in(path, &[Hidden, Vendored, Samples, TestData, SlowTests])
}

#[derive(Clone, Copy)]
struct Package<'a> {
    manifest: &'a Value,
    manager: Manager,
}

impl Package<'_> {
    fn commands_but_tests(self) -> Commands {
        let commands = [
            (CheckKind::Lint, self.command(CheckKind::Lint)),
            (CheckKind::Build, self.build()),
            (CheckKind::Static, self.command(CheckKind::Static)),
        ];
        commands.into_iter().filter_map(|(kind, command)| Some((kind, command?))).collect()
    }

    /// Packages are installed without the project's own scripts, so what those make is a build too.
    fn build(self) -> Option<String> {
        self.command(CheckKind::Build).or_else(|| {
            let name = ["prepare", "postinstall"].into_iter().find(|name| {
                self.script(name).is_some_and(|it| script::generates_files(self.manifest, it))
            })?;
            Some(self.manager.run(name, ""))
        })
    }

    fn add_tests(self, tests: Option<String>, commands: &mut Commands) {
        let (tests, coverage) = match self.coverage_around_tests().filter(|_| tests.is_some()) {
            Some(both) => (Some(both.clone()), Some(both)),
            None => (tests, self.command(CheckKind::Coverage)),
        };
        commands.extend(tests.map(|command| (CheckKind::Test, command)));
        commands.extend(coverage.map(|command| (CheckKind::Coverage, command)));
    }

    /// The command of the script for one kind of check.
    ///
    /// If that script would wait for changes or rewrite files, it is that of a variant which does
    /// not, or else the script's own text without what is to blame.
    fn command(self, kind: CheckKind) -> Option<String> {
        let (names, variants) = script_names(kind);
        let (name, text) = names.iter().find_map(|name| Some((name, self.script(name)?)))?;
        // A build is there to write, and only must not go on for ever.
        let is_usable = |text: &str| match kind {
            CheckKind::Build => !regex!(r" --watch(?:\s|$)|\btsc\b[^&|;]* -w\b").is_match(text),
            _ => script::only_judges(self.manifest, text),
        };
        let is_usable_whole = |name: &&&str| {
            self.script(name).is_some_and(is_usable)
                && !(kind == CheckKind::Test && self.goes_online(name))
        };

        if let Some(name) = std::iter::once(name).chain(variants).find(is_usable_whole) {
            return Some(match kind {
                CheckKind::Test => runner::script_with_report(self.manager, self.manifest, name),
                _ => self.manager.run(name, ""),
            });
        }
        let mended = script::only_judging(text);
        if kind != CheckKind::Test {
            return is_usable(&mended).then(|| runner::command_with_report(self.manifest, &mended));
        }

        let mended = script::without_side_steps(self.manifest, &mended);
        if mended.is_empty() || !is_usable(&mended) {
            return None;
        }
        // The manager runs the hooks only around a script that is called by its name.
        let hook = |name| {
            let is_wanted = self.script(name).is_some_and(is_usable) && !self.goes_online(name);
            is_wanted.then(|| self.manager.run(name, ""))
        };
        let tests = runner::command_with_report(self.manifest, &mended);
        let commands = [hook("pretest"), Some(tests), hook("posttest")];
        Some(commands.into_iter().flatten().collect::<Vec<_>>().join(" && "))
    }

    /// Whether the script `name` or one of its hooks needs the network.
    fn goes_online(self, name: &str) -> bool {
        let mut scripts = ["pre", "", "post"]
            .into_iter()
            .filter_map(|when| self.script(&format!("{when}{name}")));
        scripts.any(|text| script::needs_network(self.manifest, text))
    }

    /// The command of the coverage script, if that runs just what the test script does.
    fn coverage_around_tests(self) -> Option<String> {
        let (names, _) = script_names(CheckKind::Coverage);
        let (name, coverage) = names.iter().find_map(|name| Some((name, self.script(name)?)))?;
        let tests = self.script("test")?;

        // With a threshold, or without its tool, it could fail although every test passes.
        let measuring = regex!(concat!(
            r"^(c8|nyc)(?: (?:--(?:reporter|include|exclude|src)[ =]\S+|-[rnx] \S+|--all))* ",
            r"|( --coverage)\b",
        ));
        let tool = match measuring.captures(coverage)?.extract().1 {
            [" --coverage"] if script::steps(self.manifest, tests).concat().contains("vitest") => {
                "@vitest/coverage-"
            }
            [" --coverage"] => "",
            [tool] => tool,
        };
        let has_tool =
            tool.is_empty() || dependencies(self.manifest).any(|(it, _)| it.starts_with(tool));

        let plain = |text: &str| {
            let text = measuring.replace(text, "");
            // Vitest runs only once in any case, since checks have `CI` set.
            text.trim_end_matches(" --").replace("vitest run", "vitest").replace(" --run", "")
        };
        let measured = plain(coverage);
        let has_hooks = self.script("pretest").or(self.script("posttest")).is_some();
        let calls_tests = regex!(r"^(?:npm|pnpm|yarn|bun run)(?: run)? test$").is_match(&measured);
        let is_same = calls_tests || measured == plain(tests) && !has_hooks;
        let only_judge = [tests, coverage].iter().all(|it| script::only_judges(self.manifest, it))
            && !self.goes_online("test")
            && !self.goes_online(name);
        if !has_tool || !is_same || !only_judge {
            return None;
        }
        Some(if calls_tests && coverage.contains(" --coverage") {
            // The tests' own script takes the option as well, and its runner is then known.
            let command = runner::script_with_report(self.manager, self.manifest, "test");
            command.contains(" --").then(|| format!("{command} --coverage"))?
        } else {
            runner::script_with_report(self.manager, self.manifest, name)
        })
    }

    /// The command of the test script. Without one, it is that of a runner that needs no install.
    fn tests(self, folder: &ProjectFolder<'_>) -> Result<Option<String>> {
        if self.script("test").is_some() || belongs_to_deno(folder) {
            return Ok(self.command(CheckKind::Test));
        }

        // These are the names that such a runner looks for. A package further down runs its own.
        let test_name = regex!(r"(?:(?:^|/)test(?:[/-].*)?|[._-](?:test|spec))\.[cm]?[jt]sx?$");
        let is_own = |path: &&str| {
            let mut below = folder_and_ancestors(parent_folder(path)).filter(|it| !it.is_empty());
            !is_sample(path) && !below.any(|it| folder.has(&format!("{it}/package.json")))
        };
        let files = folder.paths().filter(|path| test_name.is_match(path)).filter(is_own);
        for path in files.take(MOST_FILES_READ) {
            let text = folder.text(path)?;
            let is_for_node = regex!(r#"["']node:test["']"#).is_match(&text);
            let is_for_bun = regex!(r#"["']bun:test["']"#).is_match(&text)
                || self.manager == Manager::Bun && regex!(r"[._](?:test|spec)\.").is_match(path);
            if is_for_bun {
                return Ok(Some(runner::command_with_report(self.manifest, "bun test")));
            } else if is_for_node && !path.contains(".spec.") {
                return Ok(Some("node --test".into()));
            }
        }
        Ok(None)
    }

    fn script(&self, name: &str) -> Option<&str> {
        script::text(self.manifest, name)
    }
}

/// The scripts that may be a check of `kind`, and their variants for use without a person.
fn script_names(kind: CheckKind) -> (&'static [&'static str], &'static [&'static str]) {
    match kind {
        CheckKind::Lint => (&["lint"], &["lint:check", "lint:ci"]),
        CheckKind::Build => (&["build"], &[]),
        CheckKind::Test => (&["test"], &["test:run", "test:once", "test:ci"]),
        CheckKind::Static => (&["typecheck", "type-check", "check-types"], &[]),
        CheckKind::Coverage => (&["coverage", "test:coverage"], &[]),
    }
}
