//! The parts of `pyproject.toml` and `setup.cfg` that say how a project is tested.

use ouroboros_core::regex;

use crate::manifest;
use crate::material::{ChangedFile, MaterialKind, SharedFile, only_adds_lines};

const PYPROJECT_TEST_PARTS: [&str; 6] = [
    "/tool/pytest",
    "/tool/coverage",
    "/tool/ruff",
    "/tool/mypy",
    "/tool/tox",
    "/project/entry-points/pytest11",
];

pub(super) fn split_pyproject(change: &ChangedFile) -> SharedFile {
    manifest::split_toml(change, &PYPROJECT_TEST_PARTS)
}

pub(super) fn split_setup_cfg(change: &ChangedFile) -> SharedFile {
    let (old, new) = (change.old_text(), change.new_text());
    SharedFile {
        kind: MaterialKind::RunnerConfiguration,
        new_code_old_material: combine_setup_cfg(new, old),
        old_code_new_material: combine_setup_cfg(old, new),
        only_adds: only_adds_lines(old, new),
    }
}

/// The file `code` with the sections of `material` that configure runners and linters.
fn combine_setup_cfg(code: &str, material: &str) -> String {
    let test_section =
        regex!(r"(?m)^\[(?:tool:pytest|flake8|mypy|coverage:|tox:)[^\n]*(?:\n(?:[^\[\n].*)?)*");
    let sections_of = |text| -> Vec<&str> {
        test_section.find_iter(text).map(|section| section.as_str().trim()).collect()
    };

    let wanted = sections_of(material);
    if sections_of(code) == wanted {
        return code.to_owned();
    }
    format!("{}\n{}\n", test_section.replace_all(code, ""), wanted.join("\n"))
}
