//! What the test script of a workspace's root does about the tests of its members.

use ouroboros_core::regex;
use serde_json::Value;

use super::runner::Runner;
use super::script;
use super::workspace::{Workspace, folder_pattern};
use crate::files::{ProjectFiles, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Delegation {
    /// It runs the test scripts of members, and does nothing else.
    ///
    /// Each member is then checked by itself. That gives a report for each, and a member whose
    /// tests were failing already cannot stop the others from being run.
    Only(Reach),
    /// It runs the test script of every member, in a way of its own or beside other things.
    AmongOtherThings,
    /// It may run none, or only some.
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    EveryMember,
    SomeMembers,
}

impl Delegation {
    pub(super) fn of(manifest: &Value) -> Self {
        let Some(script) = script::text(manifest, "test") else { return Self::Unknown };
        let steps = script::steps(manifest, script);

        // Turborepo and Nx may run other tasks first, which only their settings name.
        let is_plain = |step| regex!(r"^(?:npm|pnpm|yarn|bun|lerna) ").is_match(step);
        let only_builds = |hook| script::called_script(hook) == Some("build");
        let has_other_hook = script::text(manifest, "pretest").is_some_and(|pre| !only_builds(pre))
            || script::text(manifest, "posttest").is_some();
        match steps[..] {
            [step] if is_plain(step) && !step.contains(" -- ") && !has_other_hook => {
                reach(step).map_or(Self::Unknown, Self::Only)
            }
            _ if steps.iter().any(|step| reach(step) == Some(Reach::EveryMember)) => {
                Self::AmongOtherThings
            }
            _ => Self::Unknown,
        }
    }
}

/// The members whose test script one command runs, if it runs any.
fn reach(step: &str) -> Option<Reach> {
    let delegating = regex!(concat!(
        r"\bpnpm\b.* (?:-r|--recursive|--filter|-F)\b|\bnpm\b.* (?:--workspaces?|--?ws|-w)\b",
        r"|\byarn workspaces (?:run|foreach)\b|\b(?:lerna run|turbo|nx run-many)\b",
        r"|\bbun\b.* (?:--workspaces|--filter|-F)\b",
    ));
    let selection = regex!(concat!(
        r#" (?:--filter|-F)[ =]["']?\**[^*"' ]"#,
        r"| --(?:scope|ignore|include|exclude|from|workspace)[ =]",
        r"| --(?:since|affected|projects|no-private)\b| -w |\bnx .* -p ",
    ));
    let names_script = regex!(r"[ =,]test(?:[ ,]|$)").is_match(step) && !step.contains(" exec ");
    let reach = if selection.is_match(step) { Reach::SomeMembers } else { Reach::EveryMember };
    (names_script && delegating.is_match(step)).then_some(reach)
}

/// The command for a root that delegates. It goes on after a member fails, where it can be told to.
pub(super) fn command(workspace: &Workspace<'_>) -> String {
    let script = script::text(&workspace.manifest, "test").unwrap_or_default();
    let last = script::own_steps(script).last().filter(|step| !step.contains(" -- "));
    let (variable, option) = match last.unwrap_or_default() {
        _ if regex!(r"\bpnpm\b.* (?:-r|--recursive)\b").is_match(script) => {
            // Newer versions of pnpm read only variables that bear their own name.
            ("npm_config_bail=false pnpm_config_bail=false ", "")
        }
        step if step.contains("turbo ") && !step.contains("--continue") => ("", "--continue"),
        step if step.contains("lerna run ") => ("", "--no-bail"),
        _ => ("", ""),
    };
    // Some runners print to standard error, which must stay below the heading of their package.
    format!("{variable}{} 2>&1", workspace.manager.run("test", option))
}

/// Whether the root's one run of Jest or Vitest finds the tests of the member at `path`.
pub(super) fn root_runner_covers(
    workspace: &Workspace<'_>,
    path: &str,
    member: &Value,
) -> Result<bool> {
    let runner = runner_of_all_files(&workspace.manifest);
    if runner.is_none() || runner != runner_of_all_files(member) {
        return Ok(false);
    }

    let settings = runner_settings(&workspace.root, "", &workspace.manifest)?;
    if regex!(r"\bprojects\b|\.workspace\.|\bworkspace\s*:").is_match(&settings) {
        let globs = regex!(r#"["'](?:<rootDir>/)?([^"'\s]+?)(?:/[^/"']*\.config\.[^/"']*)?["']"#);
        let globs: Vec<_> = globs.captures_iter(&settings).map(|glob| glob[1].to_owned()).collect();
        let names_member = |glob: &String| {
            folder_pattern(glob).is_some_and(|pattern| pattern.is_match(&format!("{path}/")))
        };
        return Ok(
            globs.iter().any(names_member) && !globs.iter().any(|glob| glob.starts_with('!'))
        );
    }
    let narrowing =
        regex!(r"\b(?:roots?|rootDir|dir|include|exclude|test(?:Match|Regex|Path\w+))\b");
    let own_settings = runner_settings(&workspace.root, &format!("{path}/"), member)?;
    Ok(!narrowing.is_match(&settings) && own_settings.is_empty())
}

/// Jest or Vitest, if the test script calls one with nothing that could select files.
fn runner_of_all_files(manifest: &Value) -> Option<Runner> {
    let (runner, arguments) = Runner::at_end_of(manifest, script::text(manifest, "test")?)?;
    let selects_nothing = regex!(r"^(?:run|--(?:run|coverage|ci|verbose|passWithNoTests))$");
    let takes_all = arguments.split_whitespace().all(|word| selects_nothing.is_match(word));
    (takes_all && matches!(runner, Runner::Jest | Runner::Vitest)).then_some(runner)
}

/// The names and texts of all that configures Jest or Vitest in the folder that `prefix` leads to.
fn runner_settings(root: &dyn ProjectFiles, prefix: &str, manifest: &Value) -> Result<String> {
    let mut settings = manifest.get("jest").map(Value::to_string).unwrap_or_default();
    for name in root.paths_from(prefix).map_while(|path| path.strip_prefix(prefix)) {
        if regex!(r"^(?:jest|vitest|vite)\.(?:config|workspace)\.\w+$").is_match(name) {
            settings.extend([name, "\n", &root.text(&format!("{prefix}{name}"))?]);
        }
    }
    Ok(settings)
}
