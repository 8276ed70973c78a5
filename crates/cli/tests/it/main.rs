//! The real binary with real git, in a scratch home and a cleared environment.
#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod agents;
mod browser;
mod checks;
mod config;
mod contract;
mod gauntlet;
mod interview;
mod judges;
mod run;
mod server;
mod support;
mod verify;
