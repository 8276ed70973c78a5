//! The modules of a Python project that are compiled from another language.
//!
//! Tests often skip what needs one that is missing, or import a copy that was installed long ago.
//! Either way they pass, whatever has become of its source.

use ouroboros_core::regex;
use serde_json::Value;

use crate::files::{ProjectFiles, Result};
use crate::manifest;

use super::configuration::strings;

const C_AND_CYTHON: [&str; 10] = ["c", "cc", "cpp", "cxx", "h", "hh", "hpp", "pyx", "pxd", "pxi"];

/// The command that builds them beside their sources. Only setuptools has one.
pub(super) fn build_command(tree: &dyn ProjectFiles) -> Result<Option<&'static str>> {
    let setup_py = tree.text("setup.py")?;
    let is_declared = is_built_by_setuptools(&manifest::read(tree, "pyproject.toml")?, &setup_py);
    Ok(is_declared.then_some(if setup_py.is_empty() {
        "python3 -c 'import setuptools; setuptools.setup()' build_ext --inplace"
    } else {
        "python3 setup.py build_ext --inplace"
    }))
}

/// The packages that [`build_command`] needs. An installer has them only while it builds.
pub(super) fn build_requirements(pyproject: &Value, setup_py: &str) -> Vec<String> {
    if !is_built_by_setuptools(pyproject, setup_py) {
        return Vec::new();
    }
    let declared = strings(&pyproject["build-system"]["requires"]);
    declared.chain(["setuptools"]).map(String::from).collect()
}

/// The extensions of the files that they may be compiled from.
pub(super) fn source_extensions(tree: &dyn ProjectFiles) -> Result<&'static [&'static str]> {
    let (pyproject, setup_py) = (manifest::read(tree, "pyproject.toml")?, tree.text("setup.py")?);
    let builds_with = |name: &str| {
        strings(&pyproject["build-system"]["requires"]).any(|tool| tool.starts_with(name))
    };
    let is_only_a_program = pyproject["tool"]["maturin"]["bindings"] == "bin";
    if builds_with("maturin") && !is_only_a_program || setup_py.contains("RustExtension") {
        return Ok(&["rs"]);
    }
    let compiles = is_built_by_setuptools(&pyproject, &setup_py)
        || ["scikit-build", "scikit_build", "meson"].into_iter().any(builds_with);
    Ok(if compiles { &C_AND_CYTHON } else { &[] })
}

fn is_built_by_setuptools(pyproject: &Value, setup_py: &str) -> bool {
    pyproject["tool"]["setuptools"]["ext-modules"].is_array()
        || regex!(r"(?m)^[^#\n]*\b(?:ext|cffi)_modules\b|\bRustExtension\(").is_match(setup_py)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::in_memory;

    #[test]
    fn only_a_project_that_declares_a_compiled_module_has_sources_for_one() {
        let requires = |tool| format!("[build-system]\nrequires = ['{tool}']\n");
        for (path, text, is_built, first_extension) in [
            ("setup.py", "setup(ext_modules=[Extension('a', ['a.c'])])".into(), true, Some("c")),
            ("setup.py", "setup(rust_extensions=[RustExtension('a')])".into(), true, Some("rs")),
            ("setup.py", "setup()  # It has no ext_modules.".into(), false, None),
            ("pyproject.toml", "[[tool.setuptools.ext-modules]]".into(), true, Some("c")),
            ("pyproject.toml", requires("meson-python"), false, Some("c")),
            ("pyproject.toml", requires("maturin>=1"), false, Some("rs")),
            ("pyproject.toml", requires("maturin") + "[tool.maturin]\nbindings='bin'", false, None),
            ("pyproject.toml", requires("hatchling"), false, None),
        ] {
            let tree = in_memory(&[(path, &text)]);
            assert_eq!(build_command(&tree).unwrap().is_some(), is_built, "{text}");
            assert_eq!(
                source_extensions(&tree).unwrap().first().copied(),
                first_extension,
                "{text}"
            );
        }
    }
}
