//! What `ouroboros setup` puts into a host. This only describes it. The crate `ouroboros-hosts`
//! writes the files, and takes them out again.

use serde_json::{Value, json};

pub(super) const SERVER_ARGUMENTS: [&str; 2] = ["mcp", "serve"];

/// Where and how one host takes our MCP server and our skills. Paths are from the host's folder.
#[derive(Debug)]
pub struct Installation {
    pub registration: Registration,
    /// What the server is started with, besides the variables that name the host and our home.
    pub variables: &'static [(&'static str, &'static str)],
    /// The folder that gets a folder for each skill.
    pub skills: &'static str,
    pub extra_files: &'static [ExtraFile],
}

/// How a host is told about an MCP server.
#[derive(Debug)]
pub enum Registration {
    /// By an entry named `ouroboros` in a mapping of servers.
    Entry {
        /// The files that the host looks for, in its order. One that begins with a variable is
        /// taken if that is set, and any other if it exists. Failing that, the last one is made.
        files: &'static [&'static str],
        format: SettingsFormat,
        /// The keys that lead to the mapping.
        under: &'static [&'static str],
        entry: fn(&ServerCommand<'_>) -> Value,
    },
    /// By a marked section in this file, which is a list of dsh's patches and not a mapping.
    DshPatch(&'static str),
}

#[derive(Debug, Clone, Copy)]
pub enum SettingsFormat {
    Json,
    Toml,
    Yaml,
}

/// What a host needs, besides the server and the skills, to understand `ooo …`.
#[derive(Debug)]
pub enum ExtraFile {
    /// Our rules for the model, as a file of their own.
    Rules(&'static str),
    /// Our rules, as a marked section of the first of these files that exists, or else of the last.
    RulesSection(&'static [&'static str]),
    /// The extension with which Pi and its forks run `ooo …` without asking a model.
    Bridge(&'static str),
    OpenCodePlugin(&'static str),
}

/// How a host is to start our server.
pub struct ServerCommand<'a> {
    pub program: &'a str,
    /// A JSON object of variables.
    pub variables: &'a Value,
}

impl ServerCommand<'_> {
    /// The entry as most hosts take it.
    pub(super) fn usual_entry(&self) -> Value {
        json!({"command": self.program, "args": SERVER_ARGUMENTS, "env": self.variables})
    }

    /// The usual entry, followed by the fields of the object `more`.
    pub(super) fn usual_entry_with(&self, more: Value) -> Value {
        let mut entry = self.usual_entry();
        if let (Some(fields), Value::Object(more)) = (entry.as_object_mut(), more) {
            fields.extend(more);
        }
        entry
    }
}
