//! The versions that uv and Poetry have pinned.

use std::collections::BTreeSet;

use ouroboros_core::regex;

pub(super) const LOCKFILES: [&str; 2] = ["uv.lock", "poetry.lock"];

/// A requirement for each package that `lock` takes from a registry.
///
/// Both tools write one layout, which is read as text: a lock can have megabytes of hashes.
pub(super) fn pins(lock: &str) -> BTreeSet<String> {
    let head = regex!(r#"\A\s*name = "([\w.-]+)"\s+version = "([\w.+!-]+)""#);
    let elsewhere = regex!(concat!(
        r"(?m)^source = \{ (?:editable|virtual|directory|path|git|url)\b",
        r"|^\[package\.source\]",
    ));
    // A lock may have several versions of a package, each for its own Pythons or platforms.
    let markers = regex!(r#"(?m)^(?:resolution-markers = \[[^\]]*|markers = ".*)"#);
    let quoted = regex!(r#""((?:[^"\\]|\\.)*)""#);

    let packages = lock.split("[[package]]").filter(|package| !elsewhere.is_match(package));
    let pin = |package: &str| {
        let (_, [name, version]) = head.captures(package)?.extract();
        let markers = markers.find(package).map_or("", |found| found.as_str());
        let markers = quoted.captures_iter(markers).map(|found| found[1].replace("\\\"", "'"));
        Some(match markers.collect::<Vec<_>>().join(" or ") {
            marker if marker.is_empty() || marker.contains("extra") => format!("{name}=={version}"),
            marker => format!("{name}=={version}; {marker}"),
        })
    };
    packages.filter_map(pin).collect()
}
