//! Tells a missing outside tool from a failure of the project.

use ouroboros_core::regex;

const PYTHON_TOOLS: [&str; 8] =
    ["pytest", "coverage", "ruff", "mypy", "flake8", "pylint", "tox", "nox"];

/// What kept a check from running. `unavailable` are declared packages that could not be installed.
pub(crate) fn outside_fault(output: &str, unavailable: &[String]) -> Option<String> {
    let missing_tool = regex!(concat!(
        r"(?m)^\S*sh: (?:line \d+: |\d+: )?([\w.+-]+): (?:command )?not found$",
        r"|^\S+: line \d+: ([\w.+-]+): command not found$",
        r"|^pyenv: ([\w.+-]+): command not found$",
        r"|^make(?:\[\d+\])?: ([\w+-]+): No such file or directory\n.*Error 127",
        r"|^\S*env: ['‘]?([\w.+-]+)['’]?: No such file or directory$",
        r"|^error: no such command: `(\S+)`",
        r"|^error: '(\S+)' is not installed for the toolchain",
    ));
    if let Some(found) = missing_tool.captures(output) {
        return Some(format!("`{}` is not installed", found.extract::<1>().1[0]));
    }
    let plain = |name: &str| name.to_lowercase().replace('-', "_");
    let modules = regex!(r"No module named '?(\w+)|Cannot find (?:module|package) '([\w@][^']*)'");
    for found in modules.captures_iter(output) {
        let [name] = found.extract().1;
        if PYTHON_TOOLS.contains(&name) || unavailable.iter().any(|u| plain(u) == plain(name)) {
            return Some(format!("the package `{name}` is not installed"));
        }
    }
    let other = regex!(concat!(
        r"(?m)^bwrap: .*|^sandbox-exec: .*|^ouroboros-browser: .*|rustup could not choose a version.*",
        r"|.*(?:you're using offline mode|but --offline was specified|module lookup disabled by).*",
    ));
    other
        .find(output)
        .map(|found| found.as_str().trim().trim_start_matches("ouroboros-browser: ").into())
}
