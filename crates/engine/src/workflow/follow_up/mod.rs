//! Going on from an earlier run's work: after a revision, after an amendment, or on another base.
//!
//! Each is a run of its own, so the earlier one stays as it was judged.

mod carry;
mod reviser;

pub(crate) use self::carry::{Carried, EarlierWork};
pub(crate) use self::reviser::revise_seed;
