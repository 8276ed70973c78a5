//! The plugins that are installed, and what the user has consented to.
//!
//! Those of Python Ouroboros are used where they are. Its records of trust are not: they cannot
//! show that the code is still the same.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use ouroboros_core::document::Problem;
use ouroboros_core::log::OrLog;
use ouroboros_core::text;
use ouroboros_workspace::{Repository, platform, remove};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::manifest::{FILE, is_name};
use crate::{Error, PluginManifest, Result, discover, files};

const FORMAT: u32 = 1;

pub struct PluginStore {
    /// It holds the code of our plugins, the records of trust and the audit log.
    folder: PathBuf,
    /// Where Python Ouroboros installs its plugins.
    original: PathBuf,
}

#[derive(Debug, Serialize)]
pub struct Plugin {
    pub name: String,
    pub version: String,
    pub trust_state: Trust,
    pub granted_scopes: BTreeSet<String>,
    pub missing_required_scopes: Vec<String>,
    pub home: PathBuf,
    pub manifest: PluginManifest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    Installed,
    Trusted,
    /// Its files are not those that the user consented to.
    Changed,
    Disabled,
}

#[derive(Default, Serialize, Deserialize)]
struct TrustRecords {
    format: u32,
    #[serde(default)]
    consents: BTreeMap<String, Consent>,
    /// Where each plugin that was seen can be had, so that its name is enough.
    #[serde(default)]
    sources: BTreeMap<String, String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Consent {
    digest: String,
    scopes: BTreeSet<String>,
    is_disabled: bool,
}

impl PluginStore {
    pub fn of(state: &Path) -> Self {
        Self { folder: state.join("plugin-shelf"), original: state.join("plugins") }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn names(&self) -> BTreeSet<String> {
        let folders = [self.folder.join("code"), self.original.clone()];
        let entries = folders.into_iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        names.filter(|name| self.home(name).is_some()).collect()
    }

    /// The name of the plugin that `word` is the name or a namespace of.
    pub fn name_for(&self, word: &str) -> Option<String> {
        let has_namespace = |name: &String| {
            let manifest = self
                .home(name)
                .and_then(|home| files::manifest(&home).or_log("a plugin is passed over"));
            manifest.is_some_and(|manifest| manifest.commands.iter().any(|c| c.namespace == word))
        };
        self.home(word)
            .map(|_| word.into())
            .or_else(|| self.names().into_iter().find(has_namespace))
    }

    pub fn get(&self, name: &str) -> Result<Plugin> {
        let home = self.home(name).ok_or_else(|| unknown(name))?;
        let manifest = files::manifest(&home)?;
        let consent = self.records()?.consents.remove(name);
        let (state, granted_scopes) = match consent {
            None => (Trust::Installed, BTreeSet::new()),
            Some(consent) if consent.is_disabled => (Trust::Disabled, BTreeSet::new()),
            Some(consent) if consent.digest == files::digest(&home)? => {
                (Trust::Trusted, consent.scopes)
            }
            Some(_) => (Trust::Changed, BTreeSet::new()),
        };
        let missing = manifest
            .permissions
            .iter()
            .filter(|p| p.required && !granted_scopes.contains(&p.scope));
        let missing_required_scopes: Vec<_> = missing.map(|p| p.scope.clone()).collect();
        let lacks_a_scope = state == Trust::Trusted && !missing_required_scopes.is_empty();
        Ok(Plugin {
            name: name.into(),
            version: manifest.version.clone(),
            trust_state: if lacks_a_scope { Trust::Installed } else { state },
            granted_scopes,
            missing_required_scopes,
            home,
            manifest,
        })
    }

    /// Copies plugins from a folder or a git address. With no `names`, it must have only one.
    pub fn install(&self, source: &str, names: &[String]) -> Result<Vec<Plugin>> {
        platform::private_folder(&self.folder.join("code"))?;
        let scratch = tempfile::tempdir_in(&self.folder)?;

        // The name of a plugin that was seen before stands for that plugin of its source.
        let known = self.records()?.sources.remove(source).filter(|_| !Path::new(source).exists());
        let names = if known.is_some() { &[source.to_owned()] } else { names };
        let mut source = known.unwrap_or_else(|| source.into());
        let mut root = PathBuf::from(&source);
        if source.contains("://") || source.starts_with("git@") {
            root = scratch.path().join("clone");
            Repository::clone_latest(source.trim_start_matches("git+"), &root)?;
        } else {
            source = std::path::absolute(&root)?.display().to_string();
        }

        let mut found = discover(&root)?;
        let offered: Vec<_> = found.iter().map(|(_, manifest)| manifest.name.clone()).collect();
        self.edit(|records| {
            records.sources.extend(offered.iter().map(|name| (name.clone(), source.clone())));
        })?;
        if names.iter().any(|name| !offered.contains(name)) || (names.is_empty() && found.len() > 1)
        {
            let cause = format!("{source} has these plugins: {}", offered.join(", "));
            return Err(Problem::new(cause, "Choose with `--plugin NAME`.").into());
        }

        found.retain(|(_, manifest)| names.is_empty() || names.contains(&manifest.name));
        found.iter().try_for_each(|(_, manifest)| manifest.require_working_hooks())?;

        let mut installed = Vec::new();
        for (folder, manifest) in &found {
            let draft = scratch.path().join("new").join(&manifest.name);
            installed.push(self.copy_in(folder, manifest, &draft)?);
        }
        Ok(installed)
    }

    /// The copy is made in `draft` and then moved, so that half of a plugin is never installed.
    fn copy_in(&self, folder: &Path, manifest: &PluginManifest, draft: &Path) -> Result<Plugin> {
        for file in files::list(folder)? {
            fs_err::create_dir_all(draft.join(&file).parent().unwrap_or(draft))?;
            fs_err::copy(folder.join(&file), draft.join(&file))?;
        }
        let home = self.folder.join("code").join(&manifest.name);
        remove(&home)?;
        fs_err::rename(draft, home)?;
        self.audit("plugin.installed", &manifest.name, json!({"version": manifest.version}))?;
        self.get(&manifest.name)
    }

    /// Consents to the plugin's files as they are now, and grants it `scopes` too.
    pub fn trust(&self, name: &str, scopes: &[String], by: &str) -> Result<Plugin> {
        let plugin = self.get(name)?;
        let declared: Vec<_> = plugin.manifest.permissions.iter().map(|p| &p.scope).collect();
        if let Some(odd) = scopes.iter().find(|scope| !declared.contains(scope)) {
            let hint = format!("`ouroboros plugin inspect {name}` lists those that it asks for.");
            return Err(Problem::new(format!("{name} does not ask for `{odd}`"), hint).into());
        } else if scopes.is_empty() && !plugin.missing_required_scopes.is_empty() {
            return Err(Error::Input(plugin.consent_problem(&plugin.missing_required_scopes)));
        }
        let digest = files::digest(&plugin.home)?;
        let scopes: BTreeSet<_> =
            plugin.granted_scopes.into_iter().chain(scopes.to_vec()).collect();
        self.audit(
            "plugin.trusted",
            name,
            json!({"scopes": scopes, "digest": digest, "granted_by": by}),
        )?;
        self.set_consent(name, Some(Consent { digest, scopes, is_disabled: false }))?;
        self.get(name)
    }

    /// Takes back every scope.
    pub fn disable(&self, name: &str) -> Result<Plugin> {
        self.home(name).ok_or_else(|| unknown(name))?;
        let consent = Consent { is_disabled: true, ..Consent::default() };
        self.set_consent(name, Some(consent))?;
        self.audit("plugin.disabled", name, json!({}))?;
        self.get(name)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let home = self.home(name).ok_or_else(|| unknown(name))?;
        if !home.starts_with(&self.folder) {
            let hint = format!("Remove it there, or run `ouroboros plugin disable {name}`.");
            return Err(Problem::new(format!("Python Ouroboros installed {name}"), hint).into());
        }
        self.set_consent(name, None)?;
        remove(&home)?;
        self.audit("plugin.removed", name, json!({}))
    }

    /// A plugin's audit events, the oldest first.
    pub fn events(&self, name: &str) -> Vec<Value> {
        let path = self.folder.join("audit.jsonl");
        if !path.exists() {
            return vec![];
        }
        let all =
            fs_err::read_to_string(path).or_log("the audit cannot be read").unwrap_or_default();
        let parse = |line| serde_json::from_str::<Value>(line).or_log("an audit event is damaged");
        let events = all.lines().filter_map(parse);
        events.filter(|event| event["plugin"] == name).collect()
    }

    pub(crate) fn audit(&self, kind: &str, plugin: &str, details: Value) -> Result<()> {
        let mut event = json!({
            "format": FORMAT,
            "event_type": kind,
            "occurred_at": jiff::Timestamp::now(),
            "plugin": plugin,
        });
        event["details"] = details;
        platform::private_folder(&self.folder)?;
        let mut log = fs_err::OpenOptions::new()
            .create(true)
            .append(true)
            .open(self.folder.join("audit.jsonl"))?;
        Ok(log.write_all(format!("{event}\n").as_bytes())?)
    }

    fn home(&self, name: &str) -> Option<PathBuf> {
        let places = [self.folder.join("code").join(name), self.original.join(name)];
        places.into_iter().find(|home| is_name(name) && home.join(FILE).is_file())
    }

    fn records(&self) -> Result<TrustRecords> {
        let path = self.folder.join("trust.json");
        if !path.exists() {
            return Ok(TrustRecords::default());
        }
        Ok(text::stored(&fs_err::read(&path)?, FORMAT).map_err(|p| p.in_file(path.display()))?)
    }

    fn set_consent(&self, name: &str, consent: Option<Consent>) -> Result<()> {
        self.edit(|records| {
            records.consents.remove(name);
            records.consents.extend(consent.map(|consent| (name.into(), consent)));
        })
    }

    fn edit(&self, change: impl FnOnce(&mut TrustRecords)) -> Result<()> {
        platform::private_folder(&self.folder)?;
        let lock = fs_err::File::create(self.folder.join("lock"))?;
        lock.file().lock()?;
        let mut records = TrustRecords { format: FORMAT, ..self.records()? };
        change(&mut records);
        let draft = self.folder.join("trust.draft");
        fs_err::write(&draft, format!("{:#}\n", json!(records)))?;
        Ok(fs_err::rename(draft, self.folder.join("trust.json"))?)
    }
}

impl Plugin {
    /// Why it may not run, and the command that lets it.
    pub fn consent_problem(&self, scopes: &[String]) -> Problem {
        let name = &self.name;
        let cause = match self.trust_state {
            Trust::Changed => format!("{name} has changed since you trusted it"),
            Trust::Disabled => format!("{name} is disabled"),
            Trust::Installed | Trust::Trusted => format!("{name} needs your consent"),
        };
        let flags: String = scopes.iter().flat_map(|scope| [" --scope ", scope]).collect();
        let hint = format!(
            "It runs with all your rights. Read {}, then run \
             `ouroboros plugin trust {name}{flags}`.",
            self.home.display()
        );
        Problem::new(cause, hint)
    }
}

fn unknown(name: &str) -> Problem {
    Problem::new(
        format!("no plugin `{name}` is installed"),
        "`ouroboros plugin list` shows those that are.",
    )
}
