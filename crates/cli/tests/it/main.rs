//! The real binary with real git, in a scratch home and a cleared environment.
#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod agents;
mod auto;
mod browser;
mod builtin;
mod checks;
mod config;
mod contract;
mod crash;
mod delivery;
mod evolution;
mod gauntlet;
mod hosts;
mod interview;
mod judges;
mod limits;
mod mcp;
mod publish;
mod rounds;
mod run;
mod seeds;
mod server;
mod support;
mod upkeep;
mod verify;
