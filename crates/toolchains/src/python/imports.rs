//! Where Python looks for modules, and so which new files it would load in place of a runner's.

use ouroboros_core::regex;

use crate::conventions::is_test;
use crate::files::{ProjectFiles, Result, extension, parent_folder};
use crate::folder::ProjectFolder;
use crate::material::ChangeContext;

use super::projects::nested_projects;

/// The test runners and linters, and the modules that they load.
const RUNNER_MODULES: &str = "\
    unittest pytest _pytest py pluggy iniconfig packaging pygments coverage doctest nose2 tox \
    mypy ruff flake8 sitecustomize usercustomize argparse ast asyncio bdb bisect collections \
    contextlib copy dataclasses decimal difflib dis enum fnmatch functools gettext glob heapq \
    importlib inspect json keyword linecache locale logging math opcode operator pathlib pdb \
    pkgutil platform pprint random re reprlib runpy shlex shutil signal string struct subprocess \
    tempfile textwrap threading token tokenize traceback types typing uuid warnings weakref xml";

/// The files in which a project may put a folder on the path for its tests.
const PATH_SETTINGS: [&str; 9] = [
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    "conftest.py",
    "tests/conftest.py",
    "tests/__init__.py",
];

/// The folder that holds the project's packages, which we put on `PYTHONPATH`.
///
/// The project is not installed in a checkout, and a copy that is installed elsewhere must not be
/// the one that is imported. But a `src` with an `__init__.py` is itself the package, which is
/// imported from the project's folder. On the path, its `token.py` would replace Python's own.
pub(super) fn code_folder(tree: &dyn ProjectFiles) -> Option<&'static str> {
    let has_package_in = |folder: &str| {
        let packages = tree.paths().filter_map(|path| path.strip_suffix("/__init__.py"));
        packages
            .filter(|package| parent_folder(package) == folder)
            .any(|package| package != "src" && !is_test(&format!("{package}/__init__.py")))
    };
    let holds_code = |folder: &&str| match *folder {
        "." => has_package_in(""),
        _ if tree.has(&format!("{folder}/__init__.py")) => false,
        "src" => tree.paths().any(|path| path.starts_with("src/")),
        _ => has_package_in(folder),
    };
    let is_installable = tree.has_any(&["pyproject.toml", "setup.py"]);
    ["src", "lib", "python", "."].into_iter().filter(|_| is_installable).find(holds_code)
}

/// Whether Python would load a new file at `path` when a runner asks for something else.
pub(super) fn shadows_runner(path: &str, context: &ChangeContext<'_>) -> Result<bool> {
    // Environments, bytecode, plugins' metadata and path files take effect without an import.
    let takes_effect_unasked =
        regex!(r"(?:^|/)(?:\.?venv|__pycache__|[^/]+\.(?:dist|egg)-info)(?:/|$)|\.pth$");
    if takes_effect_unasked.is_match(path) {
        return Ok(true);
    }

    let module = regex!(r"^(?:(.*?)/)??(\w+)(?:/__init__\.py|/__main__\.py|\.pyc?|\.[\w.-]*so)$");
    let Some(found) = module.captures(path) else { return Ok(false) };
    if !RUNNER_MODULES.split(' ').any(|name| name == &found[2]) {
        return Ok(false);
    }
    is_searched_first(found.get(1).map_or("", |folder| folder.as_str()), context)
}

/// Whether `folder` is one in which a nested project's checks start, or any project's code folder.
pub(super) fn is_on_path_of_a_project(folder: &str, tree: &dyn ProjectFiles) -> Result<bool> {
    let root = ProjectFolder::new(tree, "");
    let nested = nested_projects(&root, tree)?.into_iter().map(|(project, _)| project);
    Ok(nested.chain([root]).any(|project| {
        project.path() == folder
            || code_folder(&project).is_some_and(|code| project.path_of(code) == folder)
    }))
}

/// Whether a check may look in `folder` before it looks in Python's own library.
fn is_searched_first(folder: &str, context: &ChangeContext<'_>) -> Result<bool> {
    // `python3 -m pytest` starts with the current folder, even if that is a package.
    if folder.is_empty() {
        return Ok(true);
    }

    // `python3 scripts/check.py` starts with the folder of the script.
    let is_here = |path: &str| extension(path) == "py" && parent_folder(path) == folder;
    if context.judging_files.paths().any(|path| is_here(path) && !is_test(path)) {
        return Ok(true);
    }
    for tree in [context.base, context.candidate] {
        if is_on_path_of_a_project(folder, tree)? {
            return Ok(true);
        }
    }
    if folder != "src" {
        return Ok(false);
    }

    // Runners add the folder of a test that is in no package.
    let candidate = context.candidate;
    let holds_loose_tests = !candidate.has("src/__init__.py")
        && candidate.paths().any(|path| is_here(path) && is_test(path));
    if holds_loose_tests {
        return Ok(true);
    }

    let puts_src_on_path = regex!(concat!(
        r"(?i)pythonpath\s*[:+?]?=\s*(?:\[[^\]]*|.*(?:\n[ \t]+.*)*)\bsrc\b",
        r"|sys\.path.*\bsrc\b",
        r"|(?:\bcd|\s-[st])\s+(?:\./)?src\b",
    ));
    for file in PATH_SETTINGS {
        // The guard run has the base's settings, and every other run has the candidate's.
        for tree in [context.base, candidate] {
            if puts_src_on_path.is_match(&tree.text(file)?) {
                return Ok(true);
            }
        }
    }
    Ok(context.judging_files.shell_texts().iter().any(|text| puts_src_on_path.is_match(text)))
}
