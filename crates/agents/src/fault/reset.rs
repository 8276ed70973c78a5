//! How long it is until a limit resets.

use std::time::Duration;

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan, ZonedDateTime};
use ouroboros_core::regex;

/// A time of day that has passed by no more than this is meant for today, and not for tomorrow.
const JUST_PASSED: SignedDuration = SignedDuration::from_mins(10);

/// A moment as the user's own clock shows it, like `Fri 1 Jan 15:05 CET`.
pub fn local_time(moment: Timestamp) -> String {
    moment.to_zoned_datetime(TimeZone::system()).strftime("%a %-d %b %H:%M %Z").to_string()
}

/// The header holds seconds or a date.
pub(crate) fn retry_after_header(header: &str) -> Option<Duration> {
    let date = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok();
    let seconds = header.trim().parse().ok().and_then(|s| Duration::try_from_secs_f64(s).ok());
    seconds.or_else(|| Some(between(Timestamp::now(), date()?)))
}

pub(crate) fn until_unix_time(seconds: i64) -> Option<Duration> {
    Some(between(Timestamp::now(), Timestamp::from_second(seconds).ok()?))
}

/// Reads "try again in 5 minutes", "resets 3pm (Europe/Oslo)" and the like.
pub(super) fn reset_in_words(message: &str, now: &ZonedDateTime) -> Option<Duration> {
    span_in(message).or_else(|| Some(between(now.timestamp(), clock_time_in(message, now)?)))
}

fn between(now: Timestamp, then: Timestamp) -> Duration {
    then.duration_since(now).try_into().unwrap_or_default()
}

fn span_in(message: &str) -> Option<Duration> {
    let span = regex!(r"(?i)(?:again|retry|resets?) (?:in|after) ((?:[\d.]+ ?[a-z]+,? ?)+)");
    let words = span.captures(message)?.get(1)?.as_str().to_lowercase();
    let each = regex!(r"([\d.]+) ?(ms|[dhms])").captures_iter(&words).map(|part| {
        let seconds = match &part[2] {
            "d" => 86_400.0,
            "h" => 3_600.0,
            "m" => 60.0,
            "s" => 1.0,
            _ => 0.001,
        };
        part[1].parse::<f64>().unwrap_or_default() * seconds
    });
    Duration::try_from_secs_f64(each.reduce(|sum, more| sum + more)?).ok()
}

/// A host that names no zone means this machine's.
fn clock_time_in(message: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let found = regex!(concat!(
        r"(?i)(?:resets?(?: at)?|again at) ",
        r"(?:(?<month>[a-z]{3}) (?<day>\d\d?)(?:st|nd|rd|th)?,? (?:\d{4},? )?(?:at )?)?",
        r"(?<hour>\d\d?)(?::(?<minute>\d\d))? ?(?<half>[ap])m(?: \((?<zone>[\w/+-]+)\))?",
    ))
    .captures(message)?;
    let number = |name| found.name(name).and_then(|digits| digits.as_str().parse::<i8>().ok());

    let zone = found.name("zone").and_then(|name| TimeZone::get(name.as_str()).ok());
    let now = zone.map_or_else(|| now.clone(), |zone| now.with_time_zone(zone));
    let afternoon = if found["half"].eq_ignore_ascii_case("p") { 12 } else { 0 };
    // Hosts leave the seconds out, so only the end of that minute is sure to be late enough.
    let time = Time::new(number("hour")? % 12 + afternoon, number("minute").unwrap_or(0), 59, 0);

    let (date, period) = match found.name("month") {
        Some(month) => {
            let written = format!("{} {} {}", now.year(), month.as_str(), number("day")?);
            (Date::strptime("%Y %b %d", written).ok()?, 1.year())
        }
        None => (now.date(), 1.day()),
    };
    let then = date.to_datetime(time.ok()?).to_zoned_datetime(now.time_zone().clone()).ok()?;
    let has_passed = now.duration_since(&then) > JUST_PASSED;
    Some(if has_passed { then.checked_add(period).ok()? } else { then }.timestamp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reset_is_read_in_each_hosts_words() {
        let now: Timestamp = "2026-12-31T14:00:59Z".parse().unwrap();
        let now = now.to_zoned_datetime(TimeZone::UTC);
        for (message, minutes) in [
            ("You've hit your limit · resets 3pm", Some(60)),
            ("You've hit your limit · resets 2:30pm (America/Bogota)", Some(330)),
            ("You've hit your limit · resets 12am (Nowhere/Known)", Some(600)),
            ("resets 1pm", Some(23 * 60)),
            ("resets 1:55pm", Some(0)),
            ("resets Jan 1 at 2pm", Some(24 * 60)),
            ("Try again at 3:05 PM.", Some(65)),
            ("or try again at Jan 2nd, 2027 2:00 PM.", Some(48 * 60)),
            ("Your quota will reset after 19h14m47s.", Some(19 * 60 + 14)),
            ("Please try again in 2 days 3 hours.", Some(51 * 60)),
            ("Please retry in 120.5s.", Some(2)),
            ("Please try again in 600ms.", Some(0)),
            ("Try again later.", None),
            ("resets 3:99pm", None),
        ] {
            let read = reset_in_words(message, &now).map(|wait| wait.as_secs() / 60);
            assert_eq!(read, minutes, "{message}");
        }
    }
}
