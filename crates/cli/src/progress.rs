//! Progress on stderr. A log gets one line for each change. At a terminal, what each worker is
//! doing stands in one line of its own, which is written over.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use ouroboros_core::text::printable;
use ouroboros_engine::Progress;

use crate::console::{BOLD, DIM, PLAIN, Page};

/// Units are numbered from 1, which leaves this place for the line of the phase.
const PHASE: usize = 0;

static IS_OFF: AtomicBool = AtomicBool::new(false);
static LIVE: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
/// The live lines, by the number of their unit.
static BARS: Mutex<BTreeMap<usize, ProgressBar>> = Mutex::new(BTreeMap::new());

pub(crate) fn show(progress: Progress<'_>) {
    match progress {
        _ if IS_OFF.load(Ordering::Relaxed) => {}
        Progress::Phase(name) => {
            Page::default().styled(BOLD, name).tell();
            bars().remove(&PHASE);
            set_live_line(PHASE, name, "");
        }
        Progress::Step(step) => {
            Page::as_wide_as(&std::io::stderr()).span(PLAIN, "  ").flow(4, PLAIN, step).tell();
        }
        Progress::Activity(unit, action) if !LIVE.is_hidden() => {
            set_live_line(unit, &format!("Unit {unit}"), action);
        }
        Progress::Activity(_, "") => {}
        Progress::Activity(unit, action) => {
            Page::default().indented(2, DIM, format!("Unit {unit}: {action}")).tell();
        }
        Progress::Rested(unit) => {
            bars().remove(&unit);
        }
    }
}

/// No progress is shown from here on.
pub(crate) fn turn_off() {
    IS_OFF.store(true, Ordering::Relaxed);
}

/// Takes the live lines away, before a result or a fault is shown.
pub(crate) fn end() {
    bars().clear();
}

/// Lets `write` put lines above the live ones. It must not log, since the log comes through here.
pub(crate) fn above<T>(write: impl FnOnce() -> T) -> T {
    if bars().is_empty() { write() } else { LIVE.suspend(write) }
}

fn set_live_line(place: usize, name: &str, action: &str) {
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
