//! Reads what AVA prints. It has no report file, and its TAP says no more than this.

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;

pub(super) fn read_printed(output: &str, tests: &mut Tests) {
    let summary = regex!(r"(?m)^  \d+ (?:tests? (?:passed|failed|skipped)|uncaught exceptions?)$");
    if !summary.is_match(output) {
        return;
    }
    tests.reported = true;

    let not_loaded = regex!(concat!(
        r"^(?:(\S+) exited (?:with a non-zero exit code|due to)|No tests found in ([^\s,]+)",
        r"|\d+ tests? remaining in (\S+))",
    ));
    let results = regex!(r"(?m)^  (✔|[✘✖]|- \[(?:skip|todo)\]) (.+?)(?: \(\d[\d.a-z ]*s\))?$");
    for line in results.captures_iter(output) {
        let (name, result) = match line.extract().1 {
            ["✔", title] => match title.strip_prefix("[expected fail] ") {
                Some(title) => (title, Test::Skipped),
                None => (title, Test::Passed),
            },
            ["✘" | "✖", text] => match not_loaded.captures(text) {
                Some(file) => (file.extract::<1>().1[0], Test::NotLoaded),
                // XO and tsd, which often run beside AVA, mark their findings in the same way.
                None if text.starts_with(' ') => continue,
                None => (title_of_failure(text, output), Test::Failed),
            },
            [_, title] => (title, Test::Skipped),
        };
        tests.record(&name.replace(" › ", "::"), result);
    }
}

/// A failure's line runs its title and its message together. Further down, the title stands alone.
fn title_of_failure<'a>(line: &'a str, output: &str) -> &'a str {
    let line = line.trim_start_matches("[fail]: ");
    let ends = std::iter::once(line.len()).chain(line.rmatch_indices(' ').map(|(end, _)| end));
    let mut titles = ends.map(|end| &line[..end]);
    titles.find(|title| output.contains(&format!("\n\n  {title}\n"))).unwrap_or(line)
}
