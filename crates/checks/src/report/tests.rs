//! The files in `testdata/` are what real runners printed and wrote. Each suite has the tests
//! `good`, `bad` and `idle` (skipped), and most have a file `broken` that does not load.

use ouroboros_core::outcome::Test;

use super::*;

fn recorded(name: &str) -> Outcome {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(name);
    let printed = crate::tree::extension(name) == "txt";
    let output = if printed { fs_err::read_to_string(&path).unwrap() } else { String::new() };
    let mut outcome = Outcome { status: Status::Failed, ..Outcome::default() };
    read(&mut outcome, &output, &[path], Path::new("/project"));
    outcome
}

#[test]
fn each_runner_is_read_test_by_test() {
    for (file, expected) in [
        ("cargo.txt", "bad- good+ idle~"),
        ("cargo-quiet.txt", "bad- 1"),
        ("go.txt", "bad- broken! good+ idle~"),
        ("jest.json", "bad- broken! good+ idle~"),
        ("jest.txt", "bad- broken! 1"),
        ("junit-vitest.xml", "bad- broken! good+ idle~"),
        ("vitest.txt", "bad- broken! 1"),
        ("node-spec.txt", "bad- broken! good+ idle~"),
        ("node-tap.txt", "bad- broken! good+ idle~"),
        ("pytest.xml", "bad- broken! good+ idle~"),
        ("unittest.txt", "bad- broken! 1"),
    ] {
        let tests = recorded(file).tests;
        let marks = [
            (Test::Passed, '+'),
            (Test::Failed, '-'),
            (Test::Skipped, '~'),
            (Test::NotLoaded, '!'),
        ];
        let sketch = |(name, test): (&String, &Test)| {
            let word =
                ["good", "bad", "idle", "broken"].into_iter().find(|word| name.contains(word));
            format!(
                "{}{}",
                word.unwrap_or(name),
                marks.iter().find(|(kind, _)| kind == test).unwrap().1
            )
        };
        let mut found: Vec<_> = tests.named.iter().map(sketch).collect();
        found.sort();
        found.extend((tests.unnamed_passes > 0).then(|| tests.unnamed_passes.to_string()));
        assert_eq!(found.join(" "), expected, "{file}");
    }
}

#[test]
fn coverage_is_read_in_every_form() {
    for file in ["lcov.info", "coverage.xml", "coverage.txt"] {
        assert_eq!(recorded(file).coverage, Some(0.8), "{file}");
    }
}

#[test]
fn diagnostics_are_counted_by_file_and_rule() {
    for (file, key, count) in [
        ("ruff.txt", "l.py F401", 2),
        ("mypy.txt", "l.py assignment", 1),
        ("rustc.txt", "src/lib.rs E0425", 1),
    ] {
        assert_eq!(Vec::from_iter(recorded(file).diagnostics), [(key.to_owned(), count)]);
    }
}

#[test]
fn a_damaged_report_is_named_and_is_no_pass() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["junit.xml", "jest.json", "lcov.info"] {
        fs_err::write(folder.path().join(name), "<testsuite><testca").unwrap();
        let mut outcome = Outcome::default();
        read(&mut outcome, "", &[folder.path().join(name)], folder.path());
        assert_eq!(outcome.status, Status::CouldNotRun);
        assert!(outcome.cause.contains(&format!("{name} is damaged")), "{}", outcome.cause);
    }
}

#[test]
fn only_an_outside_tool_excuses_a_failure() {
    for (output, is_outside) in [
        ("bash: line 2: shellcheck: command not found", true),
        ("sh: 1: jest: not found", true),
        ("/usr/bin/python3: No module named pytest", true),
        ("Error: Cannot find module 'left-pad'", true),
        ("bash: line 2: ./build.sh: No such file or directory", false),
        ("ModuleNotFoundError: No module named 'double'", false),
        ("Error: Cannot find module './clamp'", false),
        ("make: *** No rule to make target 'test'.  Stop.", false),
    ] {
        assert_eq!(outside_fault(output, &["left-pad".into()]).is_some(), is_outside, "{output}");
    }
}
