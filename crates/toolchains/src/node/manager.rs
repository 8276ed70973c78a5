//! Which package manager a project uses, and in which version.

use ouroboros_core::regex;
use serde_json::Value;

use crate::files::{ProjectFiles, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Manager {
    Npm,
    Pnpm,
    /// Yarn 1.
    YarnClassic,
    /// Yarn from version 2 on, which shares little but its name with the first.
    YarnBerry,
    Bun,
}

impl Manager {
    /// The manager of the project or workspace in `root`, whose `package.json` is `manifest`.
    pub(super) fn of(root: &dyn ProjectFiles, manifest: &Value) -> Result<Self> {
        let declared = declared(manifest);
        let name = declared.map(|(name, _)| name).or_else(|| {
            let mut by_file = [Self::Pnpm, Self::YarnClassic, Self::Bun, Self::Npm].into_iter();
            by_file.find(|manager| root.has_any(manager.lockfiles())).map(Self::program)
        });
        Ok(match (name, declared) {
            (Some("pnpm"), _) => Self::Pnpm,
            (Some("bun"), _) => Self::Bun,
            (Some("yarn"), Some((_, version))) if version.starts_with("1.") => Self::YarnClassic,
            (Some("yarn"), _) if root.text("yarn.lock")?.contains("# yarn lockfile v1") => {
                Self::YarnClassic
            }
            (Some("yarn"), Some(_)) => Self::YarnBerry,
            (Some("yarn"), None) if root.text("yarn.lock")?.contains("\n__metadata:") => {
                Self::YarnBerry
            }
            (Some("yarn"), None) => Self::YarnClassic,
            (None, _) if root.has("pnpm-workspace.yaml") => Self::Pnpm,
            (None, _) if root.has(".yarnrc.yml") => Self::YarnBerry,
            (None, _) if root.has("bunfig.toml") => Self::Bun,
            _ => Self::Npm,
        })
    }

    pub(super) fn program(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pnpm => "pnpm",
            Self::YarnClassic | Self::YarnBerry => "yarn",
            Self::Bun => "bun",
        }
    }

    /// The names that its lockfile may have. It reads the first that exists.
    pub(super) fn lockfiles(self) -> &'static [&'static str] {
        match self {
            Self::Npm => &["npm-shrinkwrap.json", "package-lock.json"],
            Self::Pnpm => &["pnpm-lock.yaml"],
            Self::YarnClassic | Self::YarnBerry => &["yarn.lock"],
            Self::Bun => &["bun.lock", "bun.lockb"],
        }
    }

    /// The command that runs a script, with `options` added to the script's own last command.
    pub(super) fn run(self, script: &str, options: &str) -> String {
        // Only npm keeps the options for itself unless they follow `--`.
        let separator = if self == Self::Npm && !options.is_empty() { " --" } else { "" };
        format!("{} run {script}{separator} {options}", self.program()).trim_end().to_owned()
    }

    /// The exact version that the project asks for, if it does.
    pub(super) fn pinned_version(
        self,
        root: &dyn ProjectFiles,
        manifest: &Value,
    ) -> Result<Option<semver::Version>> {
        let settings =
            if self == Self::YarnBerry { root.text(".yarnrc.yml")? } else { String::new() };
        let release = regex!(r"(?m)^yarnPath:.*yarn-(\d\S*)\.c?js").captures(&settings);
        let version = (declared(manifest).map(|(_, version)| version))
            .or_else(|| Some(release?.extract::<1>().1[0]));
        Ok(version.and_then(|version| version.split('+').next()?.parse().ok()))
    }
}

/// The name and the version in the field `packageManager`, or in its newer form.
fn declared(manifest: &Value) -> Option<(&str, &str)> {
    let newer = &manifest["devEngines"]["packageManager"];
    match manifest["packageManager"].as_str() {
        Some(field) => field.split_once('@'),
        None => Some((newer["name"].as_str()?, newer["version"].as_str()?)),
    }
}
