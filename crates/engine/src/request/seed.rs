//! Finding the Seed that a request names, and making one from parts that are settled already.

use std::io::Read;
use std::path::{Path, PathBuf};

use ouroboros_core::document::Problem;
use ouroboros_core::event::WrittenSeed;
use ouroboros_core::seed::{MAX_BYTES, Seed};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Error, Face, Result, SeedStore, Sender};

/// How a request gives its Seed.
#[derive(Debug, Clone)]
pub enum SeedSource {
    /// A file, or the id of a Seed in the state folder.
    File(PathBuf),
    /// The Seed itself, as YAML or JSON.
    Text(String),
}

/// A Seed that has been read.
#[derive(Debug)]
pub struct LoadedSeed {
    pub seed: Seed,
    /// The real path of its file. There is none if it came as text or through a pipe.
    pub path: Option<PathBuf>,
    /// What was read, since a pipe cannot be read twice.
    pub bytes: Vec<u8>,
}

/// The parts of a Seed that a chat has settled without an interview.
///
/// The values stay untyped, because the Seed's own reader says best what is wrong with one.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SeedParts {
    goal: Value,
    acceptance_criteria: Value,
    constraints: Value,
    /// These bind the work as constraints do.
    decisions: Value,
    project_type: Value,
}

/// What came of [`SeedParts`].
#[derive(Debug)]
pub enum SeedFromParts {
    Written(Box<WrittenSeed>),
    /// The questions that would fill in the missing parts.
    Incomplete(Vec<&'static str>),
}

impl SeedStore<'_> {
    pub fn load(self, source: &SeedSource, sender: &Sender) -> Result<LoadedSeed> {
        let typed = match source {
            SeedSource::File(typed) => typed,
            SeedSource::Text(text) => {
                let seed = parse_seed_text(text)?;
                return Ok(LoadedSeed { seed, path: None, bytes: text.clone().into_bytes() });
            }
        };

        let file = self.file_for(typed, sender);
        if !self.is_stored(&file) {
            sender.require_reach(&file)?;
        }
        // A pipe would keep the server waiting, and its standard input carries the protocol.
        if sender.face == Face::Mcp && !file.is_file() {
            let fault = if file.exists() { "is not a file" } else { "does not exist" };
            let cause = format!("{} {fault}", typed.display());
            return Err(Error::input(cause, "Name a Seed's file or id."));
        }

        let bytes = read_seed_file(&file)?;
        let seed = Seed::parse(&bytes).map_err(|problem| problem.in_file(file.display()))?;
        let path = file.is_file().then(|| fs_err::canonicalize(&file)).transpose()?;
        Ok(LoadedSeed { seed, path, bytes })
    }

    /// The project's folder for a run of this Seed: the `named` one, or else the Seed's own.
    pub fn project_of(
        self,
        loaded: &LoadedSeed,
        named: Option<&Path>,
        sender: &Sender,
    ) -> Result<PathBuf> {
        let folder = if let Some(named) = named {
            sender.current_dir.join(named)
        } else {
            let here = sender.real_path(Path::new("."))?;
            self.project_folder_of(&loaded.seed, loaded.path.as_deref(), &here)?
        };
        sender.require_reach(&folder)?;
        Ok(folder)
    }

    /// Makes a Seed and keeps it in the state folder. No model is asked.
    pub fn store_parts(self, parts: &SeedParts) -> Result<SeedFromParts> {
        let mut questions = Vec::new();
        if is_blank(&parts.goal) {
            questions.push("What is to be built?");
        }
        if is_blank(&parts.acceptance_criteria) {
            questions.push("How will anyone see that it works?");
        }
        if !questions.is_empty() {
            return Ok(SeedFromParts::Incomplete(questions));
        }

        let constraints = [items(&parts.constraints), items(&parts.decisions)].concat();
        let project_type = parts.project_type.as_str().unwrap_or("greenfield");
        let document = json!({
            "goal": parts.goal,
            "acceptance_criteria": parts.acceptance_criteria,
            "constraints": constraints,
            "brownfield_context": {"project_type": project_type},
        });
        let mut seed = Seed::parse(document.to_string().as_bytes())?;
        seed.metadata.seed_id = Some(seed.id());
        let path = self.store(&seed)?;
        Ok(SeedFromParts::Written(Box::new(WrittenSeed { path, seed })))
    }
}

pub(super) fn parse_seed_text(text: &str) -> Result<Seed, Problem> {
    Seed::parse(text.as_bytes()).map_err(|problem| problem.in_file("the Seed"))
}

/// Reads one byte more than a Seed may have, so that the parser can tell that it is too large.
fn read_seed_file(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|error| {
        Error::input(format!("{} cannot be read: {error}", path.display()), "Check the path.")
    })?;
    Ok(bytes)
}

fn is_blank(part: &Value) -> bool {
    part.is_null() || *part == "" || *part == json!([])
}

/// The items of a list. A lone value counts as a list of one.
fn items(part: &Value) -> &[Value] {
    match part {
        Value::Array(items) => items,
        blank if is_blank(blank) => &[],
        lone => std::slice::from_ref(lone),
    }
}
