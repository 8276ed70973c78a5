//! The real binary with real git, in a scratch home and a cleared environment.
#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod gauntlet;
mod support;
