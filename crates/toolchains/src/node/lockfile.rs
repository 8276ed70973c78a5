//! What a lockfile pins, apart from all else that it says.

use std::collections::BTreeSet;

use ouroboros_core::regex;
use serde_json::Value;

use super::manager::Manager;

/// The third-party packages in a lockfile of `manager`'s, each as `name@version`, and the commits
/// and patches that it names. It is `None` for a form that we cannot read.
pub(super) fn pins(manager: Manager, text: &str) -> Option<BTreeSet<String>> {
    let entry = match manager {
        Manager::Npm => return of_npm(text),
        Manager::Pnpm if !regex!(r"(?m)^lockfileVersion: '?(?:[6-9]|\d\d)").is_match(text) => {
            return None;
        }
        Manager::Pnpm => regex!(r"(?m)^  '?/?(@?[^@\s']+)@(\d[^\s(':]*)"),
        Manager::YarnClassic | Manager::YarnBerry => {
            regex!(r#"(?m)^"?(@?[^@\s"]+)@.*:\r?\n  version:? "?([^\s"]+)"#)
        }
        Manager::Bun if !text.starts_with('{') => return None,
        Manager::Bun => regex!(r#"(?m)^    "[^"]+": \["(@?[^@"]+)@(\d[^"]*)""#),
    };
    let versions = entry.captures_iter(text).map(|found| format!("{}@{}", &found[1], &found[2]));
    let others =
        regex!(r"(?:git|codeload)[^\s\x22']*[#/=][0-9a-f]{7,40}\b|hash=\w+").find_iter(text);
    Some(versions.chain(others.map(|other| other.as_str().to_owned())).collect())
}

/// The project's own packages are the entries outside `node_modules`, and the links to those.
fn of_npm(text: &str) -> Option<BTreeSet<String>> {
    let lockfile: Value = serde_json::from_str(text).ok()?;
    let mut pins = BTreeSet::new();
    for (path, package) in lockfile["packages"].as_object()? {
        if let Some((_, name)) = path.rsplit_once("node_modules/")
            && let Some(version) = package["version"].as_str()
        {
            pins.insert(format!("{name}@{version}"));
            let address = package["resolved"].as_str();
            pins.extend(address.filter(|address| address.starts_with("git")).map(String::from));
        }
    }
    Some(pins)
}
