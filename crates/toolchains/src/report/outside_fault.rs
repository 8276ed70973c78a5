//! Tells a missing outside tool from a failure of the project.

use std::sync::LazyLock;

use regex::Regex;

use super::any_of;
use crate::ALL;

/// What kept a failed check from running, if its output shows that it was not the project.
///
/// `unavailable` are the declared packages that could not be installed. A module that cannot be
/// imported is the project's own fault, unless it is one of those or a well-known tool.
pub fn outside_fault(output: &str, unavailable: &[String]) -> Option<OutsideFault> {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| any_of(|of| of.command_not_found));
    static COMPONENT: LazyLock<Regex> = LazyLock::new(|| any_of(|of| of.component_not_installed));
    static IMPORT: LazyLock<Regex> = LazyLock::new(|| any_of(|of| of.import_failed));
    static OTHER: LazyLock<Regex> = LazyLock::new(|| any_of(|of| of.other_outside_faults));

    if let Some(name) = names(&COMMAND, output).next() {
        // A package's programs need not bear its name, as `tsc` does not bear TypeScript's. So
        // after any installation has failed, that is the likelier reason.
        let missing_command = unavailable.is_empty().then(|| name.to_owned());
        return Some(OutsideFault { cause: format!("`{name}` is not installed"), missing_command });
    }

    let cause = if let Some(name) = names(&COMPONENT, output).next() {
        format!("`{name}` is not installed")
    } else if let Some(name) = names(&IMPORT, output).find(|name| is_outside(name, unavailable)) {
        format!("the package `{name}` is not installed")
    } else {
        OTHER.find(output)?.as_str().trim().to_owned()
    };
    Some(OutsideFault { cause, missing_command: None })
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OutsideFault {
    /// What to tell the user.
    pub cause: String,
    /// The command that was not found, if nothing explains why. It may just be misspelt.
    pub missing_command: Option<String>,
}

fn is_outside(module: &str, unavailable: &[String]) -> bool {
    let normalised = |name: &str| name.to_lowercase().replace('-', "_");
    ALL.iter().any(|toolchain| toolchain.output_patterns().tool_packages.contains(&module))
        || unavailable.iter().any(|package| normalised(package) == normalised(module))
}

/// What the one group of each match holds.
fn names<'a>(pattern: &'a Regex, output: &'a str) -> impl Iterator<Item = &'a str> {
    pattern.captures_iter(output).map(|found| found.extract::<1>().1[0])
}
