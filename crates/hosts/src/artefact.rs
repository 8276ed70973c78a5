//! Turns the [`Installation`](ouroboros_agents::Installation) in a host's row into the files that
//! the host gets. Nothing here knows a host by its name.

use std::path::PathBuf;

use ouroboros_agents::{
    ExtraFile, Host, Registration, ServerCommand, SettingsFormat, resolve_place,
};
use ouroboros_workspace::Env;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::SKILLS;
use crate::edit::{FileFormat, FilePart};

const RULES: &str = include_str!("rules.md");
const BRIDGE: &str = include_str!("../../../integrations/bridge.ts");
const OPENCODE_PLUGIN: &str = include_str!("../../../integrations/opencode.ts");
const DSH_PATCH: &str = include_str!("../../../integrations/dsh-plugin/cordis.patch.yml");

/// Our part of one of a host's files.
pub(crate) struct Artefact {
    pub(crate) path: PathBuf,
    pub(crate) kind: ArtefactKind,
    pub(crate) part: FilePart,
    pub(crate) content: Value,
}

/// What an artefact is for. They are in the order in which they are shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ArtefactKind {
    Bridge,
    Plugin,
    Rules,
    /// The registration of the MCP server.
    Server,
    Skills,
}

/// How a host is to start the server.
pub struct Launcher {
    pub program: String,
    /// Our state folder, if it is not the usual one.
    pub home: Option<String>,
}

/// All that `host` gets: the server's registration, its extra files, and the skills.
pub(crate) fn artefacts(host: &Host, launcher: &Launcher, env: &Env) -> Vec<Artefact> {
    let Some(folder) = host.folder(env) else { return vec![] };
    let installation = &host.installation;
    let target = InstallTarget { folder, env, launcher, variables: variables(host, launcher) };

    let mut all = vec![target.registration(&installation.registration)];
    all.extend(installation.extra_files.iter().map(|file| target.extra_file(file)));
    for skill in SKILLS {
        let path = target.folder.join(installation.skills).join(skill.folder()).join("SKILL.md");
        all.push(whole_file(ArtefactKind::Skills, path, &skill.file()));
    }
    all
}

/// The variables that the host starts the server with.
fn variables(host: &Host, launcher: &Launcher) -> Value {
    let mut variables = json!({"OUROBOROS_CALLER": host.name});
    for &(name, value) in host.installation.variables {
        variables[name] = value.into();
    }
    if let Some(home) = &launcher.home {
        variables["OUROBOROS_HOME"] = home.as_str().into();
    }
    variables
}

/// One host as it is on this machine.
struct InstallTarget<'a> {
    folder: PathBuf,
    env: &'a Env,
    launcher: &'a Launcher,
    variables: Value,
}

impl InstallTarget<'_> {
    fn registration(&self, registration: &Registration) -> Artefact {
        let kind = ArtefactKind::Server;
        match *registration {
            Registration::Entry { files, format, under, entry } => {
                let format = match format {
                    SettingsFormat::Json => FileFormat::Json,
                    SettingsFormat::Toml => FileFormat::Toml,
                    SettingsFormat::Yaml => FileFormat::Yaml,
                };
                let keys = under.iter().copied().chain(["ouroboros"]).map(String::from).collect();
                let server =
                    ServerCommand { program: &self.launcher.program, variables: &self.variables };
                let part = FilePart::Entry(format, keys);
                Artefact { path: self.file_in_use(files), kind, part, content: entry(&server) }
            }
            Registration::DshPatch(file) => Artefact {
                path: self.folder.join(file),
                kind,
                part: FilePart::Section(FileFormat::Yaml),
                content: self.dsh_patch().into(),
            },
        }
    }

    fn extra_file(&self, file: &ExtraFile) -> Artefact {
        match *file {
            ExtraFile::Rules(path) => {
                whole_file(ArtefactKind::Rules, self.folder.join(path), RULES)
            }
            ExtraFile::RulesSection(files) => Artefact {
                path: self.file_in_use(files),
                kind: ArtefactKind::Rules,
                part: FilePart::Section(FileFormat::Markdown),
                content: RULES.into(),
            },
            ExtraFile::Bridge(path) => {
                whole_file(ArtefactKind::Bridge, self.folder.join(path), &self.bridge())
            }
            ExtraFile::OpenCodePlugin(path) => {
                whole_file(ArtefactKind::Plugin, self.folder.join(path), OPENCODE_PLUGIN)
            }
        }
    }

    /// The first of `files` that a variable names or that exists, or else the last.
    fn file_in_use(&self, files: &[&str]) -> PathBuf {
        let in_use = |file: &&str| {
            resolve_place(file, self.env)
                .or_else(|| Some(self.folder.join(file)).filter(|path| path.exists()))
        };
        let last = files.last().copied().unwrap_or_default();
        files.iter().find_map(in_use).unwrap_or_else(|| self.folder.join(last))
    }

    /// The published bridge, with its two constants set for this machine.
    fn bridge(&self) -> String {
        let program = json!(self.launcher.program);
        let constants =
            format!("const PROGRAM = {program};\nconst VARIABLES = {};", self.variables);
        BRIDGE.replace("const PROGRAM = \"ouroboros\";\nconst VARIABLES = {};", &constants)
    }

    /// The published patch, for this machine. It ends with the mapping of the server's variables,
    /// so one more is added by adding a line.
    fn dsh_patch(&self) -> String {
        let command = format!("command: {}", json!(self.launcher.program));
        let patch = DSH_PATCH.replace("command: ouroboros", &command);
        match &self.launcher.home {
            Some(home) => format!("{patch}          OUROBOROS_HOME: {}\n", json!(home)),
            None => patch,
        }
    }
}

fn whole_file(kind: ArtefactKind, path: PathBuf, content: &str) -> Artefact {
    Artefact { path, kind, part: FilePart::Whole, content: content.into() }
}
