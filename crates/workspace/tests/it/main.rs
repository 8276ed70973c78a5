//! Real git and real processes.
#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod apply;
mod apply_interrupted;
mod checkout;
mod merge;
mod project;
mod sandbox;
mod snapshot;
