//! The share of lines that are covered, from 0 to 1, in the forms that many tools share.

use ouroboros_core::regex;

/// The last total that is printed in the manner of coverage.py, Go or Istanbul.
pub(super) fn printed(output: &str) -> Option<f64> {
    let totals = regex!(concat!(
        r"(?mi)^(?:TOTAL\s[\d\s]*\s|coverage:\s*|total:\s+\(statements\)\s+)([\d.]+)%",
        r"|^\W*all files\s*\|\s*([\d.]+)",
    ));
    let (_, [percent]) = totals.captures_iter(output).last()?.extract();
    Some(percent.parse::<f64>().ok()? / 100.0)
}

/// Reads LCOV, in which `DA:12,3` says that line 12 ran three times.
pub(crate) fn lcov(text: &str) -> Option<f64> {
    let (mut covered, mut lines) = (0_u32, 0_u32);
    for hits in text.lines().filter_map(|line| line.strip_prefix("DA:")?.split(',').nth(1)) {
        lines += 1;
        covered += u32::from(hits != "0");
    }
    (lines > 0).then(|| f64::from(covered) / f64::from(lines))
}
