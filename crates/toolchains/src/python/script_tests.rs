//! Runs our Python programs for real, in a temporary folder and with no network.

use std::process::Command;

use ouroboros_core::outcome::Outcome;

use super::*;
use crate::files::in_memory;
use crate::report::ReportFile;

/// An environment with no pip and version 1 of `kettle`, and wheels of three packages.
const ENVIRONMENT_AND_WHEELS: &str = r#"
    python3 -m venv --without-pip .venv
    describe() {
        mkdir -p "$1/$2-$3.dist-info" && cd "$_"
        printf 'Metadata-Version: 2.1\nName: %s\nVersion: %s\n' "$2" "$3" >METADATA
        printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >WHEEL
        touch RECORD
    }
    (describe .venv/lib/*/site-packages kettle 1)
    for package in kettle-2 kettle-3 teapot-1; do
        (describe wheels "${package%-*}" "${package#*-}" && cd .. &&
            python3 -m zipfile -c "$package-py3-none-any.whl" "$package.dist-info")
    done
    export STORE=$PWD/store PIP_NO_INDEX=1 PIP_FIND_LINKS=$PWD/wheels"#;

/// What `script` prints in a folder of its own, or `None` if Python lacks `module` here.
fn run(module: &str, script: &str) -> Option<String> {
    let has_module = Command::new("python3").args(["-c", &format!("import {module}")]).output();
    if !has_module.is_ok_and(|output| output.status.success()) {
        assert!(std::env::var_os("OUROBOROS_TEST_ALL").is_none(), "{module} is missing");
        return None;
    }
    let start = r#"folder=$(mktemp -d) && cd "$folder" || exit; trap 'rm -rf "$folder"' EXIT"#;
    let output = Command::new("bash").args(["-c", &format!("{start}\n{script}")]).output().unwrap();
    Some(String::from_utf8(output.stdout).unwrap().trim().to_owned())
}

#[test]
fn only_what_the_environment_lacks_is_installed() {
    for (requirements, pin, expected) in [
        ("Kettle<2\nteapot; os_name == 'none'", "1", ""),
        ("kettle>1", "1", "kettle-3"),
        ("kettle\nteapot", "1", "teapot-1"),
        ("kettle", "2", "kettle-2"),
        ("kettle>9", "1", "failed"),
    ] {
        let lock = format!("[[package]]\nname = \"kettle\"\nversion = \"{pin}\"");
        let tools = ("requirements-dev.txt", "tox");
        let tree = in_memory(&[("requirements.txt", requirements), ("uv.lock", &lock), tools]);
        let users_files = &in_memory(&[(".venv/pyvenv.cfg", ""), tools]);
        let request = InstallRequest { folder: &ProjectFolder::new(&tree, ""), users_files };
        let install = quote(&Python.installation(&request).unwrap().unwrap().script);

        let script = format!(
            "{ENVIRONMENT_AND_WHEELS}\nbash -c {install} || echo failed\n\
             [ -e store ] && ls store/python | sed s/.dist-info//"
        );
        let Some(installed) = run("ensurepip", &script) else { return };
        assert_eq!(installed, expected, "{requirements}");
    }
}

#[test]
fn the_runner_is_measured_unless_the_project_measures_it() {
    let test = "import os, unittest\nclass T(unittest.TestCase):\n    def test_a(self):\n        \
                assert 'OUROBOROS_COVERAGE_REPORT' not in os.environ\ndef unused():\n    pass\n";
    let set_up = format!(
        "mkdir reporter project; printf %s {} >reporter/sitecustomize.py\n\
         export PYTHONPATH=$PWD/reporter OUROBOROS_COVERAGE_REPORT=$PWD/lcov.info\n\
         cd project; printf %s {} >test_a.py",
        quote(include_str!("sitecustomize.py")),
        quote(test),
    );
    for (command, expected) in [
        ("python3 -m unittest", "0 1 1 1 1 1 0"),
        ("python3 -m coverage run -m unittest", "0"),
        (
            "echo 'import coverage; coverage.Coverage().start()' >test_b.py; python3 -m unittest",
            "0",
        ),
        ("echo damaged >.coveragerc; python3 -m unittest", "0"),
    ] {
        let script =
            format!("{set_up}\n{command}\necho $? $(grep ^DA: ../lcov.info | cut -d, -f2)");
        let Some(status_and_hits) = run("coverage", &script) else { return };
        assert_eq!(status_and_hits, expected, "{command}");
    }
}

#[test]
fn each_run_of_pytest_is_read_but_for_one_that_a_test_starts_or_that_is_tried_again() {
    let tests = "import os, subprocess, sys\n\
        def test_good(): pass\n\
        def test_bad(): assert False\n\
        def test_shaky(): assert os.path.exists('tried') or os.mkdir('tried')\n\
        def test_outer(): assert subprocess.call([sys.executable, '-m', 'pytest', '-kbad'])\n";
    let variables = crate::report::variables(Path::new("reports"));
    let variables = variables.iter().map(|(name, value)| format!("{name}={}", quote(value)));
    let set_up = format!(
        "mkdir reporter reports; printf %s {} >reporter/sitecustomize.py; printf %s {} >test_a.py\n\
         export PYTHONPATH=$PWD/reporter PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {}\n\
         pytest() {{ python3 -m pytest \"$@\" >/dev/null; }}",
        quote(include_str!("sitecustomize.py")),
        quote(tests),
        variables.collect::<Vec<_>>().join(" "),
    );
    for (command, failing, passes) in [
        ("pytest -kbad; pytest -kgood", "test_a::test_bad", 1),
        ("pytest -kshaky; MODE=other pytest -kshaky", "test_a::test_shaky", 1),
        ("pytest -kouter", "", 1),
        ("pytest -k'good or shaky' || pytest --lf", "", 2),
        ("pytest -kshaky || pytest -kshaky", "", 1),
    ] {
        let list = r#"cd reports; for name in *; do echo "$name $(tr '\n' ' ' <"$name")"; done"#;
        let Some(listed) = run("pytest", &format!("{set_up}\n{command}\n{list}")) else { return };
        let reports = listed.lines().filter_map(|line| line.split_once(' '));
        let reports: Vec<_> = reports
            .map(|(name, text)| ReportFile { name: name.into(), text: Ok(text.into()) })
            .collect();
        let mut outcome = Outcome::default();
        crate::report::read(&mut outcome, command, "", &reports, Path::new("/project"));
        let found = (outcome.tests.failing().join(" "), outcome.tests.passes());
        assert_eq!(found, (failing.into(), passes), "{command}");
    }
}

#[test]
fn the_environment_that_poetry_keeps_for_the_project_is_the_one_that_checks_use() {
    // This is Poetry's rule for the name. The other environment is of a project of the same name.
    let environments = r#"
        unset VIRTUAL_ENV POETRY_VIRTUALENVS_PATH
        export STORE=$PWD/store POETRY_CACHE_DIR=$PWD/cache
        own=$(python3 -c 'import base64, hashlib, os
print(base64.urlsafe_b64encode(hashlib.sha256(os.getcwdb()).digest()).decode()[:8])')
        for digest in "$own" 00000000; do
            python3 -m venv --without-pip "cache/virtualenvs/tea-pot-$digest-py3.11"
        done"#;
    let tree = in_memory(&[("pyproject.toml", "[tool.poetry]\nname = \"Tea_Pot\"")]);
    let request = InstallRequest { folder: &ProjectFolder::new(&tree, ""), users_files: &tree };
    let install = quote(&Python.installation(&request).unwrap().unwrap().script);

    let script = format!(
        "{environments}\nbash -c {install} || echo failed\n\
         prefix=$(store/python/bin/python3 -c 'import sys; print(sys.prefix)')\n\
         basename \"${{prefix/$own/OWN}}\""
    );
    let Some(environment) = run("venv", &script) else { return };
    assert_eq!(environment, "tea-pot-OWN-py3.11");
}
