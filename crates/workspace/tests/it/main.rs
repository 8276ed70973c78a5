//! Real git and real processes.
#![allow(clippy::unwrap_used)]

mod repository;
mod sandbox;
