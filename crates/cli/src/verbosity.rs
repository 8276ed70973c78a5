//! Whether the user has asked to see the workings, with `--verbose`.

use std::sync::atomic::{AtomicBool, Ordering};

static IS_VERBOSE: AtomicBool = AtomicBool::new(false);

pub(crate) fn set(is_verbose: bool) {
    IS_VERBOSE.store(is_verbose, Ordering::Relaxed);
}

pub(crate) fn is_verbose() -> bool {
    IS_VERBOSE.load(Ordering::Relaxed)
}
