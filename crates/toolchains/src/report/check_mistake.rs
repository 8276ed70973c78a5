//! Reads, from a check's failure on the old code, what may be the check's own mistake.

use std::sync::LazyLock;

use regex::Regex;

use super::any_of;
use crate::files::file_name;

/// What interpreters call a program that is given as an argument or on standard input.
const INLINE_PROGRAMS: [&str; 4] = ["<string>", "<stdin>", "[eval]", "[stdin]"];

/// Whether `output` says that a check's own source is not valid in its language. That source is
/// the file at `path`, or without one, a program that the check's command holds.
pub fn finds_invalid_source(output: &str, path: Option<&str>) -> bool {
    static INVALID: LazyLock<Regex> = LazyLock::new(|| any_of(|of| of.invalid_source));

    INVALID.captures_iter(output).any(|found| match (found.extract().1, path) {
        ([file], Some(path)) => file_name(file) == file_name(path),
        ([file], None) => INLINE_PROGRAMS.contains(&file),
    })
}

/// Whether `output` says that a test runner stopped before it came to any file.
pub fn finds_nothing_run(output: &str) -> bool {
    static NOTHING_RUN: LazyLock<Regex> = LazyLock::new(|| any_of(|of| of.runner_ran_nothing));
    NOTHING_RUN.is_match(output)
}

/// A module, function or type that a check asked for, and that is not there.
#[derive(Debug, PartialEq, Eq)]
pub struct MissingName<'a> {
    /// Its last part, without an extension.
    pub name: &'a str,
    /// The same of the module that it was to be imported from, where the output says.
    pub module: Option<&'a str>,
}

pub fn missing_names(output: &str) -> Vec<MissingName<'_>> {
    static MISSING: LazyLock<Regex> = LazyLock::new(|| any_of(|of| of.name_missing));
    static NOT_IN_MODULE: LazyLock<Regex> = LazyLock::new(|| any_of(|of| of.name_not_in_module));

    let alone = MISSING.captures_iter(output).map(|found| {
        let [name] = found.extract().1;
        MissingName { name: last_part(name), module: None }
    });
    let of_module = NOT_IN_MODULE.captures_iter(output).map(|found| {
        let [name, module] = found.extract().1;
        MissingName { name, module: Some(last_part(module)) }
    });
    alone.chain(of_module).collect()
}

/// `b` for each of `a.b`, `a::b` and `../a/b.js`.
fn last_part(name: &str) -> &str {
    match name.rsplit_once('/') {
        Some((_, file)) => file.split('.').next().unwrap_or(file),
        None => name.rsplit(['.', ':']).next().unwrap_or(name),
    }
}
