//! Turns Poetry's way of writing a dependency into a standard requirement.

use ouroboros_core::regex;
use serde_json::Value;

use super::configuration::strings;

/// The requirements that one entry of a table of dependencies stands for. One that comes from
/// anywhere but the usual registry gives none.
pub(super) fn requirements(name: &str, entry: &Value) -> Vec<String> {
    if let Some(alternatives) = entry.as_array() {
        return alternatives.iter().flat_map(|entry| requirements(name, entry)).collect();
    }
    let version = entry.as_str().or_else(|| entry["version"].as_str());
    let Some(version) = version.filter(|_| name != "python" && entry["source"].is_null()) else {
        return Vec::new();
    };

    let mut requirement = name.to_owned();
    let extras: Vec<_> = strings(&entry["extras"]).collect();
    if !extras.is_empty() {
        requirement.extend(["[", &extras.join(","), "]"]);
    }
    // The standard has no way to say "or", so there any version will do.
    if !version.contains('|') {
        let bounds = bounds(version).map(|(operator, version)| format!("{operator}{version}"));
        requirement += &bounds.collect::<Vec<_>>().join(",");
    }

    let mut markers: Vec<_> = strings(&entry["markers"]).map(String::from).collect();
    markers.extend(strings(&entry["platform"]).map(|name| format!("sys_platform == '{name}'")));
    markers.extend(strings(&entry["python"]).map(python_marker).filter(|text| !text.is_empty()));
    if !markers.is_empty() {
        requirement.extend(["; (", &markers.join(") and ("), ")"]);
    }
    vec![requirement]
}

fn python_marker(constraint: &str) -> String {
    let comparison = |(operator, version): (&str, String)| {
        let is_full = version.split('.').count() > 2;
        let variable = if is_full { "python_full_version" } else { "python_version" };
        format!("{variable} {operator} '{version}'")
    };
    let range = |range| bounds(range).map(comparison).collect::<Vec<_>>().join(" and ");
    constraint.split("||").map(range).collect::<Vec<_>>().join(" or ")
}

/// The operators and versions that a constraint such as `^1.2` or `>=1 <3` stands for.
fn bounds(constraint: &str) -> impl Iterator<Item = (&str, String)> {
    let clause = regex!(r"(\^|~=?|[<>!=]=?|)\s*(\d[\w.*+!-]*)");
    clause.captures_iter(constraint).flat_map(|found| match found.extract().1 {
        [operator @ ("^" | "~"), version] => {
            vec![(">=", version.to_owned()), ("<", upper_bound(operator, version))]
        }
        ["" | "=", version] => vec![("==", version.to_owned())],
        [operator, version] => vec![(operator, version.to_owned())],
    })
}

/// A caret keeps the first number that is not zero, and a tilde keeps the first two.
fn upper_bound(operator: &str, version: &str) -> String {
    let release = version.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or("");
    let mut numbers: Vec<u64> = release.split('.').map_while(|part| part.parse().ok()).collect();
    let leading_zeros = numbers.iter().take_while(|number| **number == 0).count();
    numbers.truncate(if operator == "^" { leading_zeros + 1 } else { 2 });
    if let Some(last) = numbers.last_mut() {
        *last = last.saturating_add(1);
    }
    numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(".")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_writing_a_dependency_gives_its_requirement() {
        for (entry, expected) in [
            ("'^1.2.3'", "a>=1.2.3,<2"),
            ("'^0.2.3'", "a>=0.2.3,<0.3"),
            ("'^0.0'", "a>=0.0,<0.1"),
            ("'~1.2.3'", "a>=1.2.3,<1.3"),
            ("'~1'", "a>=1,<2"),
            ("'~=1.2'", "a~=1.2"),
            ("'1.2.*'", "a==1.2.*"),
            ("'>= 1 <3'", "a>=1,<3"),
            ("'*'", "a"),
            ("'^1 || ^2'", "a"),
            (
                "{version = '1', extras = ['b'], python = '<3.9'}",
                "a[b]==1; (python_version < '3.9')",
            ),
            (
                "[{version = '1', platform = 'linux'}, {path = '.'}]",
                "a==1; (sys_platform == 'linux')",
            ),
            ("{version = '1', source = 'private'}", ""),
        ] {
            let table = crate::manifest::parse(&format!("a = {entry}")).unwrap();
            assert_eq!(requirements("a", &table["a"]).join(" | "), expected);
        }
    }
}
