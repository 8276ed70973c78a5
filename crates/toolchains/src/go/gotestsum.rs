//! Reads the summary that gotestsum prints in each of its formats. It names no pass.

use std::collections::{BTreeMap, BTreeSet};

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;

pub(super) fn read_summaries(output: &str, tests: &mut Tests) {
    // With `--rerun-fails`, the first try's line is followed by one that counts the runs so far.
    let done = regex!(r"(?m)^DONE (?:(\d+) runs, )?(\d+) tests\b.* in [\d.]+s$");
    let mut summaries = done.captures_iter(output).peekable();
    let mut start = 0;
    while let Some(first) = summaries.next() {
        let (mut end, mut runs) = (first.get_match().end(), 1);
        while let Some(later) = summaries.next_if(|next| next.get(1).is_some()) {
            (end, runs) = (later.get_match().end(), later[1].parse().unwrap_or(runs));
        }
        read_call(&output[start..end], first[2].parse().unwrap_or(0), runs, tests);
        start = end;
    }
}

/// Reads one call of gotestsum, which found `total` tests and tried those that failed in `runs`.
fn read_call(output: &str, total: usize, runs: usize, tests: &mut Tests) {
    tests.reported = true;
    let mut failures = BTreeMap::<_, usize>::new();
    let mut without_pass = BTreeSet::new();
    for found in regex!(r"(?m)^=== (FAIL|SKIP): (\S+) (\S+) \(").captures_iter(output) {
        let (_, [word, package, name]) = found.extract();
        if word == "FAIL" {
            *failures.entry((package, name)).or_default() += 1;
        } else {
            // A group counts as passed even if this was its only test. Any other counts by itself.
            let groups = name.match_indices('/').map(|(end, _)| &name[..end]);
            without_pass.extend(groups.chain([name]).map(|name| (package, name)));
        }
    }
    for ((package, name), _) in failures.into_iter().filter(|(_, failed)| *failed >= runs) {
        tests.record(&format!("{package}::{name}"), Test::Failed);
        without_pass.insert((package, name));
    }
    tests.unnamed_passes += total.saturating_sub(without_pass.len());

    for found in regex!(r"FAIL\t(\S+) \[(?:build|setup) failed\]").captures_iter(output) {
        tests.named.insert(found[1].to_owned(), Test::NotLoaded);
    }
}
