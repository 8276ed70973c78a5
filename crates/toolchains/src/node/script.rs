//! What a script of `package.json` does, as far as its text tells.

use std::borrow::Cow;

use ouroboros_core::regex;
use serde_json::Value;

/// How far scripts that call scripts are followed. They may do so in a circle.
pub(super) const MOST_NESTING: usize = 4;

/// The script `name`, unless it is missing or only says that there is nothing to do.
pub(super) fn text<'a>(manifest: &'a Value, name: &str) -> Option<&'a str> {
    manifest["scripts"][name].as_str().filter(|script| !is_placeholder(script))
}

/// Whether a script does nothing, as the one that `npm init` writes.
pub(super) fn is_placeholder(script: &str) -> bool {
    script.contains("no test specified")
        || regex!(r"^\s*(?:echo\b[^&|;>]*(?:&& exit \d)?)?\s*$").is_match(script)
}

/// The commands of a script. One that only runs another script is replaced by that one's.
pub(super) fn steps<'a>(manifest: &'a Value, script: &'a str) -> Vec<&'a str> {
    let mut steps: Vec<_> = own_steps(script).collect();
    for _ in 0..MOST_NESTING {
        let expanded = steps.into_iter().flat_map(|step| {
            own_steps(called_script(step).and_then(|name| text(manifest, name)).unwrap_or(step))
        });
        steps = expanded.collect();
    }
    steps
}

pub(super) fn own_steps(script: &str) -> impl Iterator<Item = &str> {
    script.split(['&', '|', ';']).map(str::trim).filter(|step| !step.is_empty())
}

/// The script of the same package that `step` runs, with no further arguments.
pub(super) fn called_script(step: &str) -> Option<&str> {
    let call = regex!(r"(?:^|\s)(?:(?:npm|pnpm|yarn)(?: run| run-script)?|bun run) ([\w:.-]+)$");
    Some(call.captures(step)?.extract::<1>().1[0])
}

/// `script` without the options that make a tool wait for changes, or rewrite what it should judge.
pub(super) fn only_judging(script: &str) -> Cow<'_, str> {
    let replacements = [
        (regex!(r"(\bprettier\s(?:[^&|;]*\s)?)(?:--write|-w)(\s|$)"), "${1}--check$2"),
        (regex!(r"(\bvitest) (?:watch|dev)(\s|$)"), "$1 run$2"),
        (regex!(r"(\b(?:mocha|ava|vitest|tsc)(?:\s[^&|;]*)?) -w(\s|$)"), "$1$2"),
        (
            regex!(
                r"(\b(?:jest|ava|vitest)(?:\s[^&|;]*)?) (?:-u|--update(?:-?[sS]napshots?)?)(\s|$)"
            ),
            "$1$2",
        ),
        (regex!(r"(?: --(?:watch|watchAll|fix|write|unsafe|apply|apply-unsafe))+(\s|$)"), "$1"),
    ];
    let mut script = Cow::Borrowed(script);
    for (option, replacement) in replacements {
        if option.is_match(&script) {
            script = option.replace_all(&script, replacement).into_owned().into();
        }
    }
    script
}

/// A test `script` without the steps that are there to rewrite the code, or that need the network.
pub(super) fn without_side_steps(manifest: &Value, script: &str) -> String {
    let is_formatter = |name: &str| regex!(r"^(?:format|fmt|fix|lint|prettier)\b").is_match(name);
    let formats = |step| {
        own_steps(step).count() == 1
            && called_script(step).is_some_and(is_formatter)
            && !only_judges(manifest, step)
    };
    let is_side_step = |step| formats(step) || steps(manifest, step).into_iter().all(is_online);
    let kept = script.split("&&").map(str::trim).filter(|step| !is_side_step(step));
    kept.collect::<Vec<_>>().join(" && ")
}

/// Whether a script asks a service about its packages, or sends one a report. In a check it fails.
pub(super) fn needs_network(manifest: &Value, script: &str) -> bool {
    steps(manifest, script).into_iter().any(is_online)
}

fn is_online(step: &str) -> bool {
    regex!(r"^(?:npx )?(?:(?:npm|pnpm|yarn)\S* (?:npm )?audit|aud|codecov|coveralls|snyk)(?:\s|$)")
        .is_match(step)
}

/// Whether `script` comes to an end by itself, and leaves the code and its snapshots as they are.
pub(super) fn only_judges(manifest: &Value, script: &str) -> bool {
    let is_harmless = |step: &str| only_judging(step) == step && !step.starts_with("nodemon ");
    steps(manifest, script).into_iter().all(is_harmless)
}

/// Whether a script that runs at install time makes files, and does not just set up git's hooks.
pub(super) fn generates_files(manifest: &Value, script: &str) -> bool {
    let generator = regex!(concat!(
        r"\b(?:tsc|tshy|tsup|tsdown|rollup|babel|webpack|esbuild|unbuild|peggy|pegjs|nearleyc",
        r"|svelte-kit sync|nux[ti] prepare|gen|(?:code)?gen(?:erate|version)\w*|codegen|build",
        r"|compile|bundle|version)\b",
    ));
    let steps = steps(manifest, script);
    steps.iter().any(|step| generator.is_match(step) && !step.starts_with("echo "))
}
