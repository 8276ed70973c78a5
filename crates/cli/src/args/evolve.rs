//! The commands of evolution.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use ouroboros_core::evolution::{Pattern, Persona};
use serde::de::DeserializeOwned;

use super::run::WorkArgs;
use super::shared::AgentArgs;

#[derive(Args)]
pub(crate) struct EvolveArgs {
    /// A Seed's file or id; or a lineage, a run or `last`, to go on with
    pub(crate) target: PathBuf,
    /// A name for the new lineage
    #[arg(long, value_name = "NAME")]
    pub(crate) lineage: Option<String>,
    /// How many more generations to allow [default: 1 for `evolve`, 10 for `ralph`]
    #[arg(long, visible_alias = "steps", value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=30))]
    pub(crate) max_generations: Option<u8>,
    /// Go on until there is a reason to stop, for up to 30 generations
    #[arg(long = "loop", conflicts_with = "max_generations")]
    pub(crate) is_loop: bool,
    /// Only evolve the Seed, and build nothing
    #[arg(long, conflicts_with = "checks_only")]
    pub(crate) no_execute: bool,
    #[command(flatten)]
    pub(crate) work: WorkArgs,
}

#[derive(Subcommand)]
pub(crate) enum LineageCommand {
    /// List the lineages, newest first
    List,
    /// Show each criterion by generation, with similarity, drift and cost
    Show { id: String },
    /// Show how one generation's Seed differs from another's [default: the first and the latest]
    Diff {
        id: String,
        /// The earlier generation's number
        from: Option<usize>,
        /// The later one's
        to: Option<usize>,
    },
    /// Go on from an earlier generation. The later ones are kept
    Rewind {
        id: String,
        /// Its number
        generation: usize,
    },
}

#[derive(Args)]
pub(crate) struct UnstuckArgs {
    /// What is stuck
    pub(crate) problem: String,
    /// What you are doing about it now
    #[arg(long, value_name = "TEXT")]
    pub(crate) approach: Option<String>,
    /// Something that has failed
    #[arg(long, value_name = "TEXT")]
    pub(crate) tried: Vec<String>,
    /// hacker, researcher, simplifier, architect, contrarian or all [default: all]
    #[arg(long, value_delimiter = ',', value_parser = persona)]
    pub(crate) persona: Vec<Personas>,
    /// Choose the persona by how it is stuck, such as spinning or oscillation
    #[arg(long, value_parser = named::<Pattern>)]
    pub(crate) pattern: Option<Pattern>,
    /// It is a choice between options
    #[arg(long)]
    pub(crate) decision: bool,
    /// Have a model advise as each persona, at one call each
    #[arg(long)]
    pub(crate) ask: bool,
    #[command(flatten)]
    pub(crate) agents: AgentArgs,
}

/// What one word of `--persona` stands for. Clap would take a plain `Vec` for many words.
type Personas = Vec<Persona>;

fn persona(typed: &str) -> Result<Personas, String> {
    Ok(if typed == "all" { Persona::ALL.into() } else { vec![named(typed)?] })
}

fn named<T: DeserializeOwned>(typed: &str) -> Result<T, String> {
    serde_json::from_value(typed.to_lowercase().replace('-', "_").into())
        .map_err(|error| error.to_string())
}

#[derive(Subcommand)]
pub(crate) enum AgentsCommand {
    /// List them, each with its part in the loop
    List,
    /// Print one's prompt
    Show {
        /// As `agents list` has it
        name: String,
    },
}
