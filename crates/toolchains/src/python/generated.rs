//! The modules in which a build backend writes down the project's version.

use ouroboros_core::regex;

use crate::files::{ProjectFiles, Result};
use crate::manifest;

use super::configuration::{entries, resolve};

/// Where the `tool` table of `pyproject.toml` may name such a file.
const SETTINGS: [&str; 11] = [
    "/hatch/build/hooks/vcs/version-file",
    "/hatch/build/hooks/version/path",
    "/hatch/build/targets/wheel/hooks/vcs/version-file",
    "/hatch/build/targets/wheel/hooks/version/path",
    "/hatch/build/hooks/versioningit-onbuild/build-file",
    "/hatch/version/raw-options/version_file",
    "/hatch/version/raw-options/write_to",
    "/hatch/version/write/file",
    "/setuptools_scm/version_file",
    "/setuptools_scm/write_to",
    "/versioningit/write/file",
];

pub(super) fn version_files(tree: &dyn ProjectFiles) -> Result<Vec<String>> {
    let tool = &manifest::read(tree, "pyproject.toml")?["tool"];
    let settings = SETTINGS.iter().filter_map(|pointer| tool.pointer(pointer)?.as_str());
    let mut named: Vec<_> = settings.map(String::from).collect();
    named.extend(entries(&tool["poetry-dynamic-versioning"]["files"]).map(|(path, _)| path.into()));

    // PDM's path starts at the folder of the packages.
    if let Some(path) = tool["pdm"]["version"]["write_to"].as_str() {
        let packages = tool["pdm"]["build"]["package-dir"].as_str().unwrap_or("src");
        named.extend([path.to_owned(), format!("{packages}/{path}")]);
    }
    let in_setup = regex!(r#"\b(?:write_to|version_file)["']?\s*[:=]\s*["']([^"']+)"#);
    named.extend(in_setup.captures_iter(&tree.text("setup.py")?).map(|found| found[1].into()));

    // Work can edit the manifest, and a module such as `local_settings.py` may hold secrets.
    let version_module =
        regex!(r"(?i)^(?:\w[\w.-]*/)*\w*(?:version|about|meta|release|scm|build_?info)\w*\.pyi?$");
    let paths = named.iter().filter_map(|path| resolve("", path));
    Ok(paths.filter(|path| version_module.is_match(path) && !tree.has(path)).collect())
}
