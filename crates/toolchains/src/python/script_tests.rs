//! Runs the two Python programs for real, in a temporary folder and with no network.

use std::process::Command;

use super::*;
use crate::files::in_memory;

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
