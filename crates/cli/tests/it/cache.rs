//! Each thing is done once: what later runs reuse of a base, and what is not run at all.

use serde_json::json;

use crate::support::{Ran, Scratch};

const OVERRIDES: &str = ".ouroboros/mechanical.toml";
const RUNS_BASE: &str = "test before the work: running";
const OVERLAYS_PROBE: &str =
    "bwrap --ro-bind / / --unshare-net --overlay-src /usr/share --tmp-overlay /usr/share true";
const REUSES_BASE: &str = "test before the work: passes (from the cache)";

/// A change to a project whose base has been verified once.
fn verified_once(overrides: &str) -> Option<Scratch> {
    let scratch = Scratch::new();
    scratch.write(OVERRIDES, overrides).write(".gitignore", ".venv\n").write(".venv/a", "1");
    scratch.write("value", "1").commit().write("a.c", "");
    scratch.has_sandbox().then(|| {
        scratch.verify().exits(0).says(RUNS_BASE);
        scratch
    })
}

fn times_said(ran: &Ran, words: &str) -> usize {
    ran.stderr.matches(words).count()
}

#[test]
fn the_base_is_reused_until_its_packages_or_its_confinement_change() {
    let Some(scratch) = verified_once("test = 'grep 1 value'") else { return };
    scratch.verify().exits(0).says(REUSES_BASE).never_says(RUNS_BASE);

    scratch.write(".venv/a", "22").verify().exits(0).says(RUNS_BASE);
    scratch.verify().exits(0).says(REUSES_BASE);
    for (key, value, usual) in [
        ("checks.network", "true", "false"),
        ("checks.cache_megabytes", "0", "5000"),
        ("checks.sandbox", "none", "auto"),
    ] {
        scratch.configure(key, value).verify().exits(0);
        scratch.verify().exits(0).says(RUNS_BASE);
        scratch.configure(key, usual);
    }
}

#[test]
fn work_is_never_refused_on_the_word_of_the_cache() {
    let Some(scratch) = verified_once("test = 'test ! -e ~/broken'") else { return };
    scratch.write(scratch.home.join("broken"), "");
    scratch.verify().says(REUSES_BASE).says(RUNS_BASE).says("test pre-existing");
}

#[test]
fn a_damaged_cache_is_named_and_made_anew() {
    let Some(scratch) = verified_once("test = 'grep 1 value'") else { return };
    scratch.sh("sed -i s/passed/failed/ ~/.ouroboros/check-cache/result-*/content/*").exits(0);
    scratch.verify().exits(0).says("The cache is damaged at").says(RUNS_BASE);
    scratch.verify().exits(0).says(REUSES_BASE).never_says("damaged");
}

#[test]
fn cleanup_removes_the_cache_only_by_force() {
    let Some(scratch) = verified_once("test = 'grep 1 value'") else { return };
    scratch.run(&["cleanup"]).exits(0).says("The cache holds 1 MB");
    scratch.run(&["cleanup", "--force", "--dry-run"]).exits(0).says("would remove 1 item");
    scratch.verify().says(REUSES_BASE);
    scratch.run(&["cleanup", "--force"]).exits(0).says("removed 1 item from the cache");
    scratch.verify().says(RUNS_BASE);
}

#[test]
fn a_later_run_starts_from_the_bases_build_and_never_from_a_candidates() {
    let scratch = Scratch::new();
    if !scratch.has_sandbox() {
        return;
    }
    let overrides = "build = 'mkdir -p target; touch target/CACHEDIR.TAG; cat value >> target/built'\n\
                     test = 'test \"$(cat target/built)\" = base$(cat value) -o $(cat value) = base'";
    scratch.write(OVERRIDES, overrides).write("Cargo.toml", "").write("value", "base").commit();
    scratch.write("value", "one").verify().exits(0).says("build before the work: running");
    scratch.write("value", "two").verify().exits(0).never_says("build before the work: running");
}

#[test]
fn only_the_crates_that_a_change_reaches_are_compiled_again() {
    let scratch = Scratch::new();
    if !scratch.has_sandbox() {
        return;
    }
    scratch.write("Cargo.toml", "[workspace]\nmembers = ['kept', 'edited']\n");
    for name in ["kept", "edited"] {
        scratch.write(format!("{name}/Cargo.toml"), format!("[package]\nname = '{name}'\n"));
        scratch.write(format!("{name}/src/lib.rs"), "");
    }
    let build = "build = 'cargo build 2>&1 | tee built'\ntest = 'grep -c Compiling built; false'";
    scratch.write(OVERRIDES, build).commit();

    for (path, compiled) in [("edited/src/lib.rs", "1"), ("edited/data.json", "2")] {
        scratch.write(path, "\n");
        let id = scratch.run(&["verify", "--base", "HEAD", "--json"]).id();
        let evaluation = &scratch.events(&id, "evaluated")[0]["evaluation"];
        let output = &evaluation["mechanical"][2]["trial"]["candidate"]["output"];
        assert_eq!(output.as_str().unwrap().trim(), compiled, "{path}");
    }
}

#[test]
fn cmake_starts_from_the_bases_build_only_after_an_edit_of_sources() {
    let scratch = Scratch::new();
    if !scratch.has_sandbox() || !scratch.has("cmake --version") {
        return;
    }
    let lists = |status| {
        format!(
            "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nenable_testing()\n\
             set(STATUS {status} CACHE STRING \"\")\nadd_compile_definitions(STATUS=${{STATUS}})\n\
             add_executable(p kept.c edited.c)\nadd_test(NAME p COMMAND p)\n"
        )
    };
    scratch.write("CMakeLists.txt", lists(0)).write("edited.c", "int f() { return STATUS; }\n");
    scratch.write("kept.c", "int f();\nint main() { return f(); }\n").commit();

    scratch.write("edited.c", "int f() { return 1; }\n");
    let id = scratch.run(&["verify", "--base", "HEAD", "--json"]).exits(1).id();
    let evaluation = &scratch.events(&id, "evaluated")[0]["evaluation"];
    let output = evaluation["mechanical"][1]["trial"]["candidate"]["output"].as_str().unwrap();
    assert!(output.contains("edited.c") && !output.contains("kept.c"), "{output}");

    scratch.sh("git checkout edited.c").exits(0);
    scratch.write("CMakeLists.txt", lists(1)).verify().exits(1);
}

#[test]
fn a_tree_that_does_not_build_is_not_tested_with_the_bases_programs() {
    let mut scratch = Scratch::new();
    if !scratch.has_sandbox() || !scratch.has("cmake --version") {
        return;
    }
    scratch.set_env("OUROBOROS_PROBE_SECONDS", "600");
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nenable_testing()\n\
                 add_compile_options(-O1 -Wall -Werror)\n\
                 add_executable(p tests/main.c lib.c)\nadd_test(NAME p COMMAND p)\n";
    let test = |name| format!("int {name}(int);\nint main(void) {{ return {name}(3) != 6; }}\n");
    let old = "int twice(int n) { return n * 2; }\n";
    scratch.write("CMakeLists.txt", lists).write("lib.c", old);
    let command = "ctest --test-dir .cmake-build --output-on-failure";
    scratch.seed(&json!([{"description": "sum adds up", "verify_command": command}]));
    scratch.write("tests/main.c", test("twice")).commit();

    // The new test cannot be linked with the old code, and `sum` cannot do without its assignment.
    let new = "int sum(int n) {\n  int all;\n  all = n * (n + 1) / 2;\n  return all;\n}\n";
    scratch.write("lib.c", format!("{old}{new}")).write("tests/main.c", test("sum"));
    let verify = ["verify", "--base", "HEAD", "--seed", "seed.yaml", "--json"];
    // With a change to anything but sources, the builds are cold, and the result must be the same.
    for _ in ["from the base's build", "cold"] {
        let report = scratch.run(&verify).exits(0).json();
        assert_eq!(report["unpinned"], json!([]));
        assert_eq!(report["unpinned_search"]["skipped"], 1);
        scratch.write("README.md", "Sums.\n");
    }
}

#[test]
fn a_linter_that_is_not_installed_is_looked_for_on_the_base_only_once() {
    let scratch = Scratch::new();
    if !scratch.has_sandbox() || scratch.sh("command -v flake8").status == 0 {
        return;
    }
    scratch.write(".flake8", "").write("a.py", "").commit().write("b.py", "");
    scratch.verify().says("lint before the work: running");
    scratch.verify().says("lint skipped").never_says("lint before the work: running");
}

#[test]
fn checks_of_one_tree_run_side_by_side_unless_it_has_to_be_built() {
    let scratch = Scratch::new();
    let has_cores = std::thread::available_parallelism().unwrap().get() > 1;
    let is_possible = has_cores && scratch.sh(OVERLAYS_PROBE).status == 0;
    let checks = "lint = 'touch mine; sleep 1'\ntest = 'sleep 0.5; test ! -e mine'\n";
    for (build, is_side_by_side) in [("", is_possible), ("build = ':'", false)] {
        scratch.write(OVERRIDES, format!("{checks}{build}")).commit();
        let ran = scratch.write("a.c", format!("// {build}")).verify().exits(0);
        let at = |words| ran.stderr.find(words).unwrap();
        let overlaps = at("test with the work: running") < at("lint with the work: passes");
        assert_eq!(overlaps, is_side_by_side, "{}", ran.stderr);
    }
}

#[test]
fn nothing_is_run_that_cannot_change_the_verdict() {
    let scratch = Scratch::new();
    let tests = "echo 1..2; echo ok 1 - new; echo not ok 2 - old; echo Coverage: 90%";
    let overrides = format!("lint = 'true'\nbuild = ':'\ntest = '{tests}'\ncoverage = '{tests}'");
    let ran = scratch.write(OVERRIDES, overrides).commit().write("a.c", "").verify().exits(0);

    assert_eq!(times_said(&ran, "lint before the work"), 0);
    assert_eq!(times_said(&ran, "build with the work: running"), 1);
    assert_eq!(times_said(&ran, "test and coverage with the work: running"), 1);
    assert_eq!(times_said(&ran, "test and coverage before the work: running"), 1);
    ran.says("test pre-existing").says("90.0% covered");
}
