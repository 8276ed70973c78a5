use std::collections::BTreeSet;

use super::*;
use crate::files::in_memory;

type FileTable<'a> = &'a [(&'a str, &'a str)];

const PACKAGE: &str = "[project]\nname = 'shop'\n";
const TEST: &str = "def test_a(): pass";
const WORKSPACE: &str =
    "[dependency-groups]\ndev = ['pytest']\n[tool.uv.workspace]\nmembers = ['libs/*']\n";

fn commands(files: FileTable<'_>) -> String {
    let tree = in_memory(files);
    let checks = crate::detect(&tree, &tree).unwrap().checks;
    let own = checks.into_iter().filter(|check| check.language.as_deref() == Some("Python"));
    own.map(|check| check.command).collect::<Vec<_>>().join(" | ")
}

#[test]
fn each_test_is_run_once_by_the_project_that_owns_it() {
    let collects_members = format!("{WORKSPACE}[tool.pytest]\ntestpaths = ['libs/*/tests']");
    let table: [(FileTable<'_>, &str); 11] = [
        (&[("api/setup.py", ""), ("api/test_a.py", TEST)], "cd api && python3 -m pytest"),
        (&[("api/requirements.txt", ""), ("api/test_a.py", TEST)], "cd api && python3 -m pytest"),
        (
            &[("test_a.py", TEST), ("api/pyproject.toml", PACKAGE), ("api/test_a.py", TEST)],
            "python3 -m pytest --ignore=api | cd api && python3 -m pytest",
        ),
        (
            &[("setup.py", ""), ("jobs/requirements.txt", ""), ("jobs/test_a.py", TEST)],
            "python3 -m pytest",
        ),
        (
            &[
                ("pyproject.toml", WORKSPACE),
                ("libs/a/pyproject.toml", PACKAGE),
                ("libs/a/tests/test_a.py", ""),
            ],
            "cd libs/a && python3 -m pytest",
        ),
        (
            &[
                ("pyproject.toml", &collects_members),
                ("libs/a/pyproject.toml", PACKAGE),
                ("libs/a/tests/test_a.py", ""),
            ],
            "python3 -m pytest",
        ),
        (&[("tests/unity/LICENSE", ""), ("tests/unity/test_a.py", TEST)], ""),
        (&[("examples/test_a.py", TEST), ("tests/fixtures/a_test.py", TEST)], ""),
        (&[("go.mod", ""), ("scripts/test_speed.py", "print(1)")], ""),
        (
            &[("go.mod", ""), ("tests/test_a.py", TEST), ("vendor/b/test_b.py", TEST)],
            "python3 -m pytest --ignore=vendor",
        ),
        (
            &[("manage.py", "DJANGO_SETTINGS_MODULE"), ("shop/tests.py", "")],
            "python3 manage.py test",
        ),
    ];
    for (files, expected) in table {
        assert_eq!(commands(files), expected, "{files:?}");
    }
}

#[test]
fn linters_are_called_as_the_project_calls_them() {
    let hook = "repos:\n- repo: a\n  hooks:\n  - id: flake8\n    exclude: ^docs/\n  - id: b\n";
    let table: [(FileTable<'_>, &str); 11] = [
        (&[("pyproject.toml", "[tool.mypy]\nfiles = ['shop']")], "mypy"),
        (&[("setup.cfg", "[mypy]\npackages =\n  shop")], "mypy"),
        (&[("mypy.ini", "[mypy]\n[mypy-a]\nfiles = a")], "mypy shop"),
        (&[("mypy.ini", ""), ("tox.ini", "deps =\n mypy\ncommands = mypy . {posargs}")], "mypy ."),
        (&[("mypy.ini", ""), ("Makefile", "t:\n\tuv run mypy --strict\n")], "mypy --strict shop"),
        (&[("mypy.ini", ""), ("Makefile", "t:\n\tmypy $(SOURCES)\n\tmypy gone\n")], "mypy shop"),
        (
            &[("mypy.ini", ""), (".github/workflows/a.yml", "- run: python -m mypy -p shop")],
            "mypy -p shop",
        ),
        (&[("ruff.toml", "fix = true")], "ruff check --output-format concise --no-fix ."),
        (
            &[("ruff.toml", ""), ("tox.ini", " ruff check --fix --output-format=github shop")],
            "ruff check --output-format concise shop",
        ),
        (&[(".flake8", ""), ("tox.ini", " flake8 {posargs:shop docs}")], "flake8 shop docs"),
        (&[(".flake8", ""), (".pre-commit-config.yaml", hook)], "flake8 shop"),
    ];
    for (settings, expected) in table {
        let sources = [("shop/__init__.py", ""), ("docs/conf.py", ""), ("setup.py", "")];
        assert_eq!(commands(&[settings, &sources].concat()), expected, "{settings:?}");
    }
}

fn wanted(tree: FileTable<'_>, users: FileTable<'_>) -> packages::Wanted {
    let (tree, users) = (in_memory(tree), in_memory(users));
    let folder = ProjectFolder::new(&tree, "");
    packages::wanted(&InstallRequest { folder: &folder, users_files: &users }).unwrap()
}

fn joined(requirements: BTreeSet<String>) -> String {
    Vec::from_iter(requirements).join(" ")
}

#[test]
fn requirements_are_found_wherever_they_are_declared() {
    let pyproject = "[project]\nname = 'My.Shop'\ndependencies = ['a>1', 'b @ file:///b']\n\
        [project.optional-dependencies]\ntest = ['my-shop[cli]']\ncli = ['c']\nother = ['x']\n\
        [dependency-groups]\ntests = [{include-group = 'mocks'}]\n\
        mocks = ['d', {include-group = 'tests'}]\ndev = ['tox', 'pytest-mock']";
    let poetry = "[tool.poetry.dependencies]\npython = '^3.8'\na = '^1.2'\n\
        x = {version = '1', optional = true}\n[tool.poetry.group.dev.dependencies]\ntox = '*'";
    let table: [(FileTable<'_>, &str, &str); 6] = [
        (&[("pyproject.toml", pyproject)], "a>1 c d pytest-mock", "tox"),
        (&[("pyproject.toml", poetry)], "a>=1.2,<2", "tox"),
        (
            &[(
                "setup.cfg",
                "[options]\ninstall_requires =\n a\n[options.extras_require]\ndev = b",
            )],
            "a",
            "b",
        ),
        (
            &[("setup.py", "setup(install_requires=['a[b]', # It's old.\n \"c<2\"])")],
            "a[b] c<2",
            "",
        ),
        (
            &[
                ("requirements/test.txt", "-r ../pins/a.in\n-r ../../out\n-e ./b\nc # Why."),
                ("requirements/docs.txt", "x"),
                ("pins/a.in", "a==1 \\\n  --hash=sha256:0\n-r ../requirements/test.txt"),
                ("dev-requirements.txt", "tox"),
            ],
            "a==1 c",
            "tox",
        ),
        (
            &[
                ("pyproject.toml", WORKSPACE),
                ("libs/a/pyproject.toml", "[project]\nname = 'a'\ndependencies = ['shop', 'c']"),
                ("libs/b/pyproject.toml", PACKAGE),
            ],
            "c pytest",
            "",
        ),
    ];
    for (files, required, development) in table {
        let found = wanted(files, files);
        assert_eq!([joined(found.required), joined(found.development)], [required, development]);
    }
}

#[test]
fn what_differs_from_the_users_files_is_wanted_too() {
    let files = |version: &str| {
        let groups =
            format!("[dependency-groups]\ndev = ['a=={version}', 'b']\ndocs = ['c>{version}']");
        let lock = format!(
            "[[package]]\nname = \"d\"\nversion = \"{version}\"\n\
             resolution-markers = [\n \"os_name == 'nt'\",\n]\n\
             [[package]]\nname = \"e\"\nversion = \"1\"\n\
             [[package]]\nname = \"shop\"\nversion = \"{version}\"\nsource = {{ editable = \".\" }}"
        );
        (groups, lock)
    };
    let (new, old) = (files("2"), files("1"));
    let found = wanted(
        &[("pyproject.toml", &new.0), ("uv.lock", &new.1)],
        &[("pyproject.toml", &old.0), ("uv.lock", &old.1)],
    );
    assert_eq!(
        [found.required, found.if_present, found.changed_pins, found.pins].map(joined),
        ["a==2", "c>2", "d==2; os_name == 'nt'", "d==2; os_name == 'nt' e==1"]
    );
}

#[test]
fn only_version_modules_inside_the_project_are_taken_for_generated() {
    for (manifest, expected) in [
        ("[tool.hatch]\nbuild.hooks.vcs.version-file = 'a/_version.py'", "a/_version.py"),
        ("[tool.setuptools_scm]\nwrite_to = './a/version.py'", "a/version.py"),
        ("[tool.pdm.version]\nwrite_to = 'a/_version.py'", "a/_version.py src/a/_version.py"),
        ("[tool.poetry-dynamic-versioning.files.'a/__about__.py']", "a/__about__.py"),
        ("[tool.versioningit.write]\nfile = '../version.py'", ""),
        ("[tool.versioningit.write]\nfile = '/version.py'", ""),
        ("[tool.setuptools_scm]\nwrite_to = '.env'", ""),
        ("[tool.setuptools_scm]\nwrite_to = 'a/local_settings.py'", ""),
    ] {
        let found = generated::version_files(&in_memory(&[("pyproject.toml", manifest)])).unwrap();
        assert_eq!(found.join(" "), expected);
    }
}

#[test]
fn the_checkouts_own_packages_come_first_on_the_path() {
    for (package, expected) in [
        ("src/shop/__init__.py", Some("src")),
        ("lib/shop/__init__.py", Some("lib")),
        ("shop/__init__.py", Some(".")),
        ("tests/__init__.py", None),
    ] {
        assert_eq!(imports::code_folder(&in_memory(&[("setup.py", ""), (package, "")])), expected);
    }
}

#[test]
fn a_runner_can_be_shadowed_in_a_nested_project_too() {
    let tree = in_memory(&[("api/setup.py", ""), ("api/src/shop/__init__.py", "")]);
    for (folder, expected) in [("api", true), ("api/src", true), ("api/src/shop", false)] {
        assert_eq!(imports::is_on_path_of_a_project(folder, &tree).unwrap(), expected, "{folder}");
    }
}
