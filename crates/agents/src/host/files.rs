//! Where a host keeps its files, and what the sandbox lets it do with them.
//!
//! A *place* is a path as the catalogue writes it. One that begins with a variable, such as
//! `$HOME/.codex`, exists only if that variable is set. Any other is inside the host's folder. One
//! that ends in `/` is a folder that is made if it is missing. One that begins with `*` is each file of
//! the host's folder that has the rest in its name. `$MACOS_LIBRARY` is `~/Library`, on macOS only.

use std::fs::DirEntry;
use std::io;
use std::path::{Path, PathBuf};

use ouroboros_core::regex;
use ouroboros_workspace::{Env, SandboxPolicy};

use super::HOSTS;

/// What each XDG variable means when it is not set, from the home folder.
const XDG_DEFAULTS: [(&str, &str); 4] = [
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
    ("XDG_CACHE_HOME", ".cache"),
];

#[derive(Debug)]
pub(crate) struct HostFiles {
    /// Its own folder is the first of these whose variable is set.
    pub(super) folder: &'static [&'static str],
    /// What it writes to outside that folder.
    pub(super) state: &'static [&'static str],
    /// Its earlier conversations. They are hidden, since they may hold a Seed or hidden checks.
    pub(super) transcripts: &'static [&'static str],
    /// These are read-only, because a worker could use them to have its commands run later,
    /// outside the sandbox. The main file of settings comes first.
    pub(super) settings: &'static [&'static str],
}

impl HostFiles {
    pub(crate) fn folder(&self, env: &Env) -> Option<PathBuf> {
        self.folder.iter().find_map(|place| resolve_place(place, env))
    }

    /// Lets the host keep its own state, such as a refreshed token, but not change its settings.
    pub(crate) fn grant_access(&self, policy: &mut SandboxPolicy, env: &Env) -> io::Result<()> {
        // A rule of the sandbox holds only for a path that exists.
        let places = self.state.iter().chain(self.transcripts);
        let folders = places.filter(|place| place.ends_with('/'));
        for folder in folders.filter_map(|place| self.path(place, env)).chain(self.folder(env)) {
            fs_err::create_dir_all(folder)?;
        }

        policy.readable.extend(self.paths(self.settings, env));
        policy.writable.extend(self.paths(self.state, env));
        policy.writable.extend(self.folder(env));
        Ok(())
    }

    /// Hides the transcripts of every host, not only of the one that runs: one host may have
    /// written the checks that another works against.
    pub(crate) fn hide_all_transcripts(policy: &mut SandboxPolicy, env: &Env) {
        for files in HOSTS.iter().map(|host| &host.driver.files) {
            policy.hidden.extend(files.paths(files.transcripts, env));
        }
    }

    fn paths(&self, places: &[&str], env: &Env) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for place in places {
            let Some(part) = place.strip_prefix('*') else {
                paths.extend(self.path(place, env));
                continue;
            };
            let entries = self.folder(env).and_then(|folder| folder.read_dir().ok());
            let matches = |entry: &DirEntry| entry.file_name().to_string_lossy().contains(part);
            paths.extend(entries.into_iter().flatten().flatten().filter(matches).map(|e| e.path()));
        }
        paths
    }

    fn path(&self, place: &str, env: &Env) -> Option<PathBuf> {
        if place.starts_with('$') {
            resolve_place(place, env)
        } else {
            Some(self.folder(env)?.join(place))
        }
    }
}

/// Whether a host that stands in a project may take instructions, settings, hooks, skills or
/// servers from the file at `path`. Some disks take a name in any case.
pub fn configures_host(path: &str) -> bool {
    regex!(concat!(
        r"(?i)(?:^|/)(?:",
        r"(?:agents?|claude|gemini|context|\.?hermes)(?:\.local|\.override)?\.md",
        r"|\.(?:agents?|claude|codex|gemini|opencode|pi|omp|gjc|grok|dsh|hermes)(?:-plugin)?",
        r"|\.(?:goose|kiro|zcode|cursor|windsurf|cline|gemini)(?:hints|ignore|rules)?",
        r"|\.github/(?:copilot[^/]*|instructions|agents|hooks|skills|prompts|extensions)",
        r"|\.?(?:mcp|lsp|ssh)\.(?:json|ya?ml)|opencode\.jsonc?",
        // Gemini takes settings from variables in these, and Bun runs what it is told to preload.
        r"|\.env(?:rc|\.local|\.development|\.production)?|bunfig\.toml",
        r")(?:/|$)",
    ))
    .is_match(path)
}

/// The path that `$VARIABLE/rest` stands for, if the variable is set or is one of XDG's.
pub fn resolve_place(place: &str, env: &Env) -> Option<PathBuf> {
    let place = place.strip_prefix('$')?;
    let (variable, rest) = place.split_once('/').unwrap_or((place, ""));

    let start = if let Some(value) = env.get(variable).filter(|value| !value.is_empty()) {
        PathBuf::from(value)
    } else if variable == "MACOS_LIBRARY" && cfg!(target_os = "macos") {
        Path::new(env.get("HOME")?).join("Library")
    } else {
        let (_, from_home) = XDG_DEFAULTS.iter().find(|(name, _)| *name == variable)?;
        Path::new(env.get("HOME")?).join(from_home)
    };
    // Collecting the components drops a final `/`.
    Some(start.join(rest).components().collect())
}
