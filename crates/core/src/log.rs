//! Going on after a failure without hiding it. The binary decides where the log is written.

use std::fmt::Display;
use std::panic::Location;

/// For a failure that must not stop the work, such as a progress file that cannot be written.
pub trait OrLog<T> {
    /// The value, or else nothing. `what` says what could not be done, and is logged with the
    /// error.
    fn or_log(self, what: &str) -> Option<T>;
}

impl<T, E: Display> OrLog<T> for Result<T, E> {
    #[track_caller]
    fn or_log(self, what: &str) -> Option<T> {
        let at = Location::caller();
        self.inspect_err(|error| tracing::warn!(%error, %at, "{what}")).ok()
    }
}
