//! Real git and real processes.
#![allow(clippy::unwrap_used)]

mod apply;
mod apply_interrupted;
mod checkout;
mod merge;
mod project;
mod sandbox;
mod snapshot;
