//! Progress on stderr. A log gets one line for each change. At a terminal, what each worker is
//! doing stands in one line of its own, which is written over.

use std::sync::atomic::{AtomicBool, Ordering};

use ouroboros_engine::Progress;

use crate::live_lines;
use crate::page::{BOLD, DIM, PLAIN, Page};
use crate::verbosity::is_verbose;

/// Units are numbered from 1, which leaves this place for the line of the phase.
const PHASE: usize = 0;

static IS_OFF: AtomicBool = AtomicBool::new(false);

pub(crate) fn show(progress: Progress<'_>) {
    match progress {
        _ if IS_OFF.load(Ordering::Relaxed) => {}
        Progress::Heading(heading) => {
            let (name, purpose) = heading.split_at(heading.find(':').unwrap_or(heading.len()));
            Page::default().span(BOLD, name).line(purpose).tell();
            live_lines::remove(PHASE);
            live_lines::set(PHASE, name, "");
        }
        Progress::Step(step) => {
            Page::as_wide_as(&std::io::stderr()).span(PLAIN, "  ").flow(4, PLAIN, step).tell();
        }
        Progress::Detail(detail) if is_verbose() => Page::default().indented(2, DIM, detail).tell(),
        Progress::AttemptBegan { unit } if live_lines::are_visible() => {
            live_lines::set(unit, &format!("Unit {unit}"), "");
        }
        Progress::Detail(_) | Progress::AttemptBegan { .. } => {}
        Progress::Action { unit, action } if live_lines::are_visible() => {
            live_lines::set(unit, &format!("Unit {unit}"), action);
        }
        Progress::Action { unit, action } => {
            Page::default().indented(2, DIM, format!("Unit {unit}: {action}")).tell();
        }
        Progress::AttemptEnded { unit } => {
            live_lines::remove(unit);
        }
    }
}

/// No progress is shown from here on.
pub(crate) fn turn_off() {
    IS_OFF.store(true, Ordering::Relaxed);
}
