//! The lines at the bottom of a terminal that are written over while work goes on.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use ouroboros_core::text::printable;

static LIVE: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
/// The live lines, by the number of their unit.
static BARS: Mutex<BTreeMap<usize, ProgressBar>> = Mutex::new(BTreeMap::new());

/// Whether live lines can be shown, which they cannot in a file or a pipe.
pub(crate) fn are_visible() -> bool {
    !LIVE.is_hidden()
}

pub(crate) fn remove(place: usize) {
    bars().remove(&place);
}

/// Takes the live lines away, before a result or a fault is shown.
pub(crate) fn clear() {
    bars().clear();
}

/// Lets `write` put lines above the live ones. It must not log, since the log comes through here.
pub(crate) fn above<T>(write: impl FnOnce() -> T) -> T {
    if bars().is_empty() { write() } else { LIVE.suspend(write) }
}

/// Shows `action` on the line at `place`. A line that is new gets `name` and a clock.
pub(crate) fn set(place: usize, name: &str, action: &str) {
    if LIVE.is_hidden() {
        return;
    }
    let new = || {
        let style = ProgressStyle::with_template("  {spinner} {prefix} {elapsed:>3}  {wide_msg}");
        let bar = LIVE.add(ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear));
        bar.set_style(style.expect("a valid template"));
        bar.set_prefix(printable(name).into_owned());
        bar.enable_steady_tick(Duration::from_millis(120));
        bar
    };
    bars().entry(place).or_insert_with(new).set_message(printable(action).into_owned());
}

fn bars() -> MutexGuard<'static, BTreeMap<usize, ProgressBar>> {
    BARS.lock().unwrap_or_else(PoisonError::into_inner)
}
