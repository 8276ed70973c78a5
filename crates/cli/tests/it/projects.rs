//! Projects as their developers set them up: below the root, with packages and ignored files.

use serde_json::json;

use crate::support::{Scratch, file_criterion, say};

const OVERRIDES: &str = ".ouroboros/mechanical.toml";
const TWO_TEST: &str =
    "require('node:test')('two', () => require('assert').equal(require('./two'), 2))\n";

fn unittest_of(statement: &str) -> String {
    format!(
        "import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n        {statement}\n"
    )
}

fn api_and_web() -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("api/pyproject.toml", "[project]\nname = 'api'\nversion = '1'\n")
        .write("api/src/calc.py", "ONE = 1\n")
        .write("api/test_calc.py", unittest_of("import calc; assert calc.ONE == 1"))
        .write("web/package.json", r#"{"scripts": {"test": "node --test"}}"#)
        .write("web/two.js", "module.exports = 2\n")
        .write("web/two.test.js", TWO_TEST)
        .commit();
    scratch
}

#[test]
fn each_project_below_the_root_is_checked_in_its_own_folder() {
    let scratch = api_and_web();
    scratch.write("api/src/calc.py", "ONE = 1\nTWO = 2\n");
    scratch
        .verify()
        .exits(0)
        .says("in api, 1 test passes")
        .says("test of web with the work: passes (");

    scratch.write("web/two.js", "module.exports = 3\n");
    scratch.verify().exits(1).says("in web, newly failing: two");
}

#[test]
fn a_script_that_a_project_below_the_root_tests_with_is_guarded() {
    let scratch = Scratch::new();
    scratch
        .write("web/package.json", r#"{"scripts": {"test": "sh go.sh"}}"#)
        .write("web/go.sh", "grep -q 2 two.js\n")
        .write("web/two.js", "2\n")
        .commit();
    scratch.write("web/two.js", "3\n").write("web/go.sh", "true\n");
    scratch.verify().exits(3).says("Undeclared change to web/go.sh");
}

#[test]
fn tests_that_did_not_run_withhold_approval_only_from_their_own_package() {
    let scratch = api_and_web();
    scratch.write("web/package.json", r#"{"scripts": {"test": "no-such-runner"}}"#).commit();

    scratch.write("api/src/calc.py", "ONE = 1\nTWO = 2\n").write("web/README.md", "Words\n");
    scratch.verify().exits(0);

    scratch.write("web/two.js", "module.exports = 3\n");
    scratch.verify().exits(3).says("`no-such-runner` is not installed").says("detect --ask");
}

#[test]
fn the_diff_of_the_test_that_fails_as_it_was_is_shown_first() {
    let scratch = Scratch::new();
    let expects = |value| unittest_of(&format!("import calc; assert calc.VALUE == {value}"));
    scratch.write("calc.py", "VALUE = 1\n").write("test_a.py", unittest_of("pass"));
    scratch.write("test_b.py", expects(1)).commit();

    scratch.write("calc.py", "VALUE = 2\n").write("test_a.py", unittest_of("return"));
    let shown = scratch.write("test_b.py", expects(2)).verify().exits(3).stdout;
    let at = |path| shown.find(&format!("Undeclared change to {path}")).unwrap();
    assert!(at("test_b.py") < at("test_a.py"), "{shown}");
}

/// A project whose suite passes over its module in C unless that has been compiled.
fn with_module_in_c() -> Scratch {
    let scratch = Scratch::new();
    let test = "import importlib.util as u\n        if not u.find_spec('fast'): return\n        \
                import fast; assert fast.ONE == 1";
    scratch.write("test_fast.py", unittest_of(test)).write("fast.c", module_in_c(1));
    scratch
}

fn module_in_c(one: usize) -> String {
    format!(
        r#"#include <Python.h>
        static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "fast"}};
        PyMODINIT_FUNC PyInit_fast(void) {{
            PyObject *module = PyModule_Create(&definition);
            PyModule_AddIntConstant(module, "ONE", {one});
            return module;
        }}"#
    )
}

#[test]
fn a_python_module_in_c_is_compiled_for_each_tree() {
    let scratch = with_module_in_c();
    let headers = r#"python3 -c 'import setuptools, sysconfig
open(sysconfig.get_path("include") + "/Python.h")'"#;
    if !scratch.has(headers) {
        return;
    }
    let setup = "from setuptools import *\nsetup(ext_modules=[Extension('fast', ['fast.c'])])\n";
    scratch.write("setup.py", setup).commit();
    scratch.write("fast.c", module_in_c(1) + "\n").verify().exits(0).says("build passed");
    scratch.write("fast.c", module_in_c(2)).verify().exits(1).says("newly failing");
}

#[test]
fn a_change_to_a_module_that_nothing_compiles_is_not_approved() {
    let scratch = with_module_in_c();
    scratch.write("pyproject.toml", "[build-system]\nrequires = ['meson-python']\n").commit();
    scratch.write("other.py", "").verify().exits(0);
    scratch.write("fast.c", module_in_c(2)).verify().exits(3).says("it has to be compiled");
}

#[test]
fn verify_takes_the_command_for_tests_that_nothing_runs() {
    let scratch = Scratch::new();
    scratch.write("lib/a.ex", "1\n").write("test/a_test.exs", "1\n").commit();
    scratch.write("lib/a.ex", "1\n\n");
    scratch
        .verify()
        .exits(3)
        .says("no known command runs")
        .says("test/a_test.exs")
        .says("--checks");

    let with_file =
        || scratch.run(&["verify", "--base", "HEAD", "--checks", "../mine.toml", "--json"]);
    scratch.write("../mine.toml", "tests = 'x'");
    with_file().exits(2).says("mine.toml").says("Did you mean `test`");
    scratch.write("../mine.toml", "test = 'grep -q 1 lib/a.ex'");
    with_file().exits(0).says("only its exit status could be read");
}

#[test]
fn a_worker_is_told_once_that_its_tests_do_not_run() {
    let declare = r#"echo '{"scripts": {"test": "node two.spec.js"}}' > package.json"#;
    for (second_attempt, status) in [(declare, 0), ("true", 3)] {
        let scratch = Scratch::new();
        scratch.seed(&json!([file_criterion("two.js", &[])])).commit().worker(&format!(
            r#"if [ $OUROBOROS_ATTEMPT = 1 ]; then touch two.js two.spec.js
            elif grep -q 'no known command runs' <<<"$PROMPT"; then {second_attempt}; fi"#
        ));
        let report = scratch.run_checks_only().exits(status).json();
        assert_eq!(report["attempts"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn a_failed_install_is_named_and_is_no_failed_test() {
    let mut scratch = Scratch::new();
    // Nothing listens on a port that was just given up.
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    scratch.write(scratch.home.join(".npmrc"), "fetch-retries=0\n");
    scratch.set_env("npm_config_registry", &format!("http://{closed}"));
    let manifest = |packages| json!({"scripts": {"test": "node --test"}, "dependencies": packages});
    scratch
        .write("package.json", manifest(json!({})).to_string())
        .write("two.js", "module.exports = 2\n")
        .write("two.test.js", TWO_TEST)
        .commit();

    scratch.write("package.json", manifest(json!({"absent": "1.0.0"})).to_string());
    for code in ["module.exports = 2\n", "module.exports = require('absent')\n"] {
        let ran = scratch.write("two.js", code).verify().exits(3);
        ran.says("the packages of the project could not be installed").never_says("newly failing");
    }
}

#[test]
fn an_ignored_file_is_named_and_copied_only_once_it_is_allowed() {
    let scratch = Scratch::new();
    scratch
        .write(".gitignore", "local.json\n")
        .write("local.json", "s3cret")
        .write("test_a.py", unittest_of("open('local.json').close()"))
        .commit();
    scratch.write("a.py", "");
    scratch.verify().exits(3).says("`ouroboros config set checks.files local.json`");
    scratch.configure("checks.files", "local.json").verify().exits(0);
}

#[test]
fn a_tools_downloads_are_lent_and_stay_as_they_were() {
    let scratch = Scratch::new();
    if !scratch.has_sandbox() {
        return;
    }
    let download = scratch.home.join(".cache/ms-playwright/browser");
    let test = r#"test = 'cd "$XDG_CACHE_HOME/ms-playwright" && grep -q whole browser && { echo cut >browser; true; }'"#;
    scratch.write(&download, "whole").write(OVERRIDES, test).commit().write("a.c", "");
    scratch.verify().exits(0);
    assert_eq!(scratch.read(&download), "whole");
}

#[test]
fn a_ruby_runner_that_is_loaded_first_is_still_read_test_by_test() {
    for (library, class) in
        [("test/unit", "Test::Unit::TestCase"), ("minitest/autorun", "Minitest::Test")]
    {
        let scratch = Scratch::new();
        if !scratch.has("ruby -v") {
            continue;
        }
        let test = format!("class T < {class}\n  def test_one = assert_equal(1, ONE)\nend\n");
        scratch
            .write(OVERRIDES, format!("test = 'ruby -r{library} -r./one test/one_test.rb'"))
            .write("test/one_test.rb", test)
            .write("one.rb", "ONE = 1\n")
            .commit();
        scratch.write("one.rb", "ONE = 2\n").verify().exits(1).says("newly failing: T::test_one");
    }
}

#[test]
fn java_can_ask_about_its_container_in_the_sandbox() {
    let scratch = Scratch::new();
    if !scratch.has("javac -version") {
        return;
    }
    let main = "java.lang.management.ManagementFactory.getPlatformMBeanServer();";
    scratch
        .write("A.java", format!("class A {{ public static void main(String[] a) {{ {main} }} }}"));
    scratch.write(OVERRIDES, "test = 'java A.java'").commit().write("a.c", "").verify().exits(0);
}

/// A project whose checks run under Landlock, if this machine has that.
fn under_landlock() -> Option<Scratch> {
    let scratch = Scratch::new();
    scratch.configure("checks.sandbox", "landlock");
    let works = scratch.sh("$OUROBOROS status health | grep 'sandbox  landlock'").status == 0;
    works.then_some(scratch)
}

#[test]
fn java_has_a_temporary_folder_where_nothing_can_be_mounted() {
    let Some(scratch) = under_landlock().filter(|it| it.has("javac -version")) else { return };
    let main = r#"java.nio.file.Files.createTempFile("a", "b"); System.out.println("made");"#;
    let class =
        format!("class A {{ public static void main(String[] a) throws Exception {{ {main} }} }}");
    scratch.write("A.java", class).write(OVERRIDES, "test = 'java A.java'").commit();
    let verified = scratch.write("a.c", "").verify().exits(0);
    verified.says("exits normally").never_says("Picked up");
}

#[test]
fn gradle_has_a_home_to_write_to_with_the_users_downloads_in_it() {
    let Some(scratch) = under_landlock() else { return };
    let (jar, lock) = ("caches/modules-2/files-2.1/a/a.jar", "wrapper/dists/8/ab/8.zip.lck");
    let index = "caches/modules-2/metadata-2.1/module-artifact.bin";
    let descriptor = "caches/modules-2/metadata-2.1/descriptors/a/descriptor.bin";
    let read = [jar, index, descriptor, "wrapper/dists/8/ab/8/bin/gradle", "gradle.properties"];
    let users = |path: &str| scratch.home.join(".gradle").join(path);
    for path in read.into_iter().chain([lock]) {
        scratch.write(users(path), "whole");
    }
    let gradle = format!(
        "set -e; cd $GRADLE_USER_HOME; for path in {}; do grep -q whole $path; done
        for path in {lock} {index} caches/modules-2/modules-2.lock; do echo cut >$path; done",
        read.join(" ")
    );
    // With the output of a build there, nothing is installed, and so no real Gradle is started.
    scratch.write("build.gradle", "").write(".gitignore", "build\n").write("build/built", "");
    scratch.write("suite", gradle).write(OVERRIDES, "test = 'sh suite'").commit();
    scratch.write("a.c", "").verify().exits(0).says("exits normally");
    assert_eq!([lock, index].map(|path| scratch.read(users(path))), ["whole"; 2]);
}

#[test]
fn each_runner_of_one_command_is_heard() {
    let two = |number| format!("module.exports = {number}\n");
    for (command, old_test, before, after, status, words) in [
        ("python3 -m unittest; node --test", "assert False", 2, 3, 1, "newly failing: two"),
        ("node --test; python3 -m unittest", "pass", 2, 3, 1, "newly failing: two"),
        ("node --test && python3 -m unittest", "pass", 3, 2, 0, "2 tests pass"),
    ] {
        let scratch = Scratch::new();
        if !scratch.has("node -v && python3 -V") {
            return;
        }
        scratch
            .write(OVERRIDES, format!("test = '{command}'"))
            .write("test_a.py", unittest_of(old_test))
            .write("two.test.js", TWO_TEST)
            .write("two.js", two(before))
            .commit();
        scratch.write("two.js", two(after)).verify().exits(status).says(words);
    }
}

#[test]
fn a_model_is_told_what_fails_until_its_commands_work() {
    let scratch = Scratch::new();
    scratch.write("README.md", "Test it with `sh ci/all`.\n").write("ci/all", "true\n").commit();
    let propose =
        |file: &str| say(&json!({"explanation": "From the README.", "mechanical_toml": file}));
    scratch.worker("").role("check-finder", &propose("test = 'no-such-runner'"));
    scratch.run(&["detect", "--ask"]).exits(1).says("`no-such-runner` is not installed");
    assert!(!scratch.project.join(OVERRIDES).exists());

    let (right, wrong) = (propose("test = 'sh ci/all'"), propose("test = 'sh ci/none'"));
    let has = |words| format!("grep -q '{words}' <<<\"$PROMPT\"");
    let script =
        format!("if {} && {}; then\n{right}else\n{wrong}fi", has("ci/none"), has("Test it with"));
    let proposed =
        scratch.role("check-finder", &script).run(&["detect", "--ask", "--json"]).exits(0).json();
    assert_eq!(proposed["usage"]["calls"], 2);
    assert_eq!(scratch.read(OVERRIDES), "test = 'sh ci/all'");
    scratch.run(&["detect", "--ask"]).exits(2).says("--force");
}
