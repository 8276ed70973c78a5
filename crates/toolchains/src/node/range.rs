//! The version ranges of npm, which differ from Cargo's in a few ways.

use ouroboros_core::regex;
use semver::{Version, VersionReq};

/// Any of several requirements.
pub(super) struct Range(Vec<VersionReq>);

impl Range {
    /// It is `None` for a tag, a path, an address or anything else that is no range.
    pub(super) fn parse(text: &str) -> Option<Self> {
        text.split("||").map(requirement).collect::<Option<_>>().map(Self)
    }

    pub(super) fn allows(&self, version: &str) -> bool {
        Version::parse(version).is_ok_and(|version| self.0.iter().any(|one| one.matches(&version)))
    }
}

fn requirement(text: &str) -> Option<VersionReq> {
    let text = regex!(r"^\s*(\S+) +- +(\S+)\s*$").replace(text, ">=$1 <=$2");
    let text = regex!(r"([<>=~^]) +").replace_all(&text, "$1");

    let comparator = regex!(r"^([<>]=?|[=~^]|)v?(\d\S*?)(?:\.[xX*])*$");
    let mut requirement = VersionReq::STAR;
    for word in text.split_whitespace().filter(|word| !matches!(*word, "*" | "x" | "X")) {
        let (_, [operator, version]) = comparator.captures(word)?.extract();
        // Cargo would take a bare version for one with a caret.
        let operator = if operator.is_empty() { "=" } else { operator };
        requirement.comparators.push(format!("{operator}{version}").parse().ok()?);
    }
    Some(requirement)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_mean_what_they_mean_to_npm() {
        for (range, allowed, refused) in [
            ("1.0.0", "1.0.0", "1.0.1"),
            ("^0.2.3", "0.2.9", "0.3.0"),
            ("~1.2", "1.2.9", "1.3.0"),
            ("1.x", "1.9.0", "2.0.0"),
            ("1.2", "1.2.5", "1.3.0"),
            (">= 1.2.0 < 2", "1.5.0", "2.0.0"),
            ("1.2.3 - 2.3", "2.3.9", "2.4.0"),
            ("^1 || ^3", "3.1.0", "2.0.0"),
            ("^2.0.0-beta.1", "2.0.0-beta.2", "2.0.0-alpha"),
            ("*", "9.0.0", "none"),
            ("", "9.0.0", ""),
        ] {
            let parsed = Range::parse(range).unwrap();
            assert!(parsed.allows(allowed) && !parsed.allows(refused), "{range}");
        }
        for other in ["latest", "workspace:*", "file:../a", "a/b#v1", "catalog:", "1a/b"] {
            assert!(Range::parse(other).is_none(), "{other}");
        }
    }
}
