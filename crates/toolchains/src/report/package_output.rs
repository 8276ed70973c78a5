//! Takes apart the output of a command that runs a script in each package of a workspace.

use std::collections::{BTreeMap, BTreeSet};

use ouroboros_core::regex;

/// What each package printed, by its name or folder, without the runner's marks.
///
/// What the project itself printed has the empty name. In most outputs that is all of it.
pub(super) fn by_package(output: &str) -> BTreeMap<&str, String> {
    let prefixes: BTreeSet<&str> = output.lines().filter_map(announced_prefix).collect();
    let mut own_heading = None;
    let mut current = "";
    let mut packages = BTreeMap::<&str, String>::new();
    for line in output.lines() {
        let unprefixed = prefixes.iter().find_map(|prefix| {
            let rest = line.strip_prefix(prefix)?;
            let rest = rest.strip_prefix(':').or(prefix.ends_with(']').then_some(rest))?;
            Some((package_in(prefix), rest.strip_prefix(' ').or(rest.is_empty().then_some(""))?))
        });
        // The first heading is that of the script which the check itself calls, unless a runner
        // has introduced itself before it.
        if regex!(r"^Scope: |^yarn workspaces v|^ .* Running targets? ").is_match(line) {
            own_heading.get_or_insert(None);
        } else if line.starts_with("> ") {
            let heading = package_in_heading(line);
            let own = *own_heading.get_or_insert(heading);
            if let Some(package) = heading {
                current = if heading == own { "" } else { package };
            }
        }

        let (package, text) = unprefixed.unwrap_or((current, line));
        packages.entry(package).or_default().extend([text, "\n"]);
    }
    packages
}

/// The prefix that a runner puts before a package's lines, if `line` is one of the runner's own.
///
/// Any program may print `word: `, so nothing counts as a prefix until such a line shows it to be.
fn announced_prefix(line: &str) -> Option<&str> {
    let announcement = regex!(concat!(
        // pnpm, Bun and Turborepo, in this order.
        r"^(\S+ [\w:.-]+)\$ ",
        r"|^(\S+ [\w:.-]+): Exited with code \d+$",
        r"|^(\S+:\S+): cache (?:miss|hit|bypass)\b",
        // Lerna and Nx pass on the heading of the package manager.
        r"|^([\w@/.-]+): (?:> \S+@\S+ \S|yarn run v\d)",
        // Yarn from version 2 on, and concurrently.
        r"|^((?:➤ YN0000: )?\[[\w@/.-]+\]): ",
        r"|^(\[[\w@/:.-]+\]) .* exited with code \w+$",
    ));
    let (_, [prefix]) = announcement.captures(line)?.extract();
    Some(prefix)
}

/// `a` for each of `a test`, `a:test` and `[a]`.
fn package_in(prefix: &str) -> &str {
    match prefix.split_once('[') {
        Some((_, bracketed)) => bracketed.trim_end_matches(']'),
        None => prefix.split([' ', ':']).next().unwrap_or(prefix),
    }
}

/// The package whose output follows, as npm, pnpm, Nx and Yarn 1 announce it when they take turns.
fn package_in_heading(line: &str) -> Option<&str> {
    let heading = regex!(concat!(
        r"^> (?:((?:@[\w.-]+/)?[\w.-]+)@(?:\d\S*)? [\w:.-]+(?: .*)?",
        r"|(?:nx run )?(@[\w.-]+/[\w.-]+)(?::\S+)?|nx run ([\w.-]+):\S+)\s*$",
    ));
    let (_, [package]) = heading.captures(line)?.extract();
    Some(package)
}
