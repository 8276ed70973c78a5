//! Java and its neighbours, with Maven or Gradle. Both write JUnit reports without being asked.

mod gradle;
mod maven;

use ouroboros_core::regex;

pub(crate) use self::gradle::Gradle;
pub(crate) use self::maven::Maven;
use crate::build_script::{self, ScriptLanguage};
use crate::conventions::matches_name;
use crate::environment::InstallRequest;
use crate::files::{ProjectFiles, Result, file_name};
use crate::folder::ProjectFolder;
use crate::shell::quote;

/// A wrapper's settings may choose any version of the tool, but not another source for it.
const WRAPPER_SETTINGS: ScriptLanguage = ScriptLanguage {
    pieces: build_script::lines,
    product: || {
        regex!(concat!(
            r"^(?:#|distributionSha256Sum=",
            r"|distributionUrl=https\\?://(?:services\.gradle\.org|repo\.maven\.apache\.org)/)",
        ))
    },
};

/// Whether the user has built the project into `output` from the same `declarations`, so that their
/// own cache has all that it needs. Asking the tool would start a JVM.
fn user_has_built(
    request: &InstallRequest<'_>,
    output: &str,
    declarations: &[&str],
) -> Result<bool> {
    let InstallRequest { folder, users_files, .. } = request;
    let is_declaration = |path: &&str| {
        let name = file_name(path);
        declarations.iter().any(|pattern| matches_name(pattern, name))
    };
    let mut has_output = false;
    for path in folder.paths().filter(is_declaration) {
        let path_from_root = folder.path_of(path);
        if users_files.text(&path_from_root) != Some(folder.text(path)?) {
            return Ok(false);
        }
        let beside = path_from_root.trim_end_matches(file_name(path));
        has_output |= users_files.has_folder(&format!("{beside}{output}"));
    }
    Ok(has_output)
}

/// Bash that succeeds if the tool in `home` has downloaded the version that a wrapper's `settings`
/// ask for. A wrapper downloads it even when it is told to stay offline.
fn has_distribution(folder: &ProjectFolder<'_>, settings: &str, home: &str) -> Result<String> {
    let settings = folder.text(settings)?;
    let url = regex!(r"(?m)^distributionUrl=.*/([\w.-]+?)(?:-bin)?\.zip").captures(&settings);
    Ok(url.map_or("true".into(), |found| {
        format!("ls -d {home}/wrapper/dists/{}* >/dev/null 2>&1", quote(&found[1]))
    }))
}
