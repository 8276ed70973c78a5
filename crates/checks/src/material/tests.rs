use super::*;

#[test]
fn paths_are_sorted_by_convention() {
    for path in [
        "tests/data/a.json",
        "a/test_x.py",
        "x_test.go",
        "src/a.spec.ts",
        "conftest.py",
        "src/tests.rs",
    ] {
        assert!(is_test(path), "{path}");
    }
    for path in
        ["contest.py", "latest.js", "spec/openapi.yaml", "src/fixtures/teams.json", "attest/a.go"]
    {
        assert!(!is_test(path) && !configures_runner(path) && !shadows_runner(path), "{path}");
    }
    assert!(
        ["unittest.py", "pytest/__init__.py", "node_modules/.bin/jest"]
            .into_iter()
            .all(shadows_runner)
    );
    assert!(!shadows_runner("app/json.py"));
}

#[test]
fn rust_tests_move_without_the_code() {
    let file = |code: &str, test: &str| {
        format!(
            "fn f() -> char {{ {code} }}\n\n/// Tests.\n#[cfg(test)]\nmod tests {{\n{test}\n}}\n"
        )
    };
    let old = file("'}'", r##"#[test] fn t() { assert_eq!(r#"}"#, "}"); }"##);
    let new = file("'{'", "#[test] #[ignore] fn t() {}") + "fn after() {}\n";
    let restored = rust::combine(&new, &old);
    assert!(
        restored.contains("'{'") && restored.contains("fn after") && restored.contains("assert_eq")
    );
    assert!(
        !restored.contains("ignore") && restored.matches("/// Tests.").count() == 1,
        "{restored}"
    );

    let fixed = old.replacen("'}'", "'x'", 1);
    assert_eq!(rust::combine(&fixed, &old), fixed);
}

#[test]
fn rust_test_code_inside_a_function_or_a_comment_goes_back_too() {
    let doc = |n| format!("/// ```\n/// assert_eq!(f(), {n});\n/// ```\n");
    let old = doc(2) + "fn f() -> u8 { 1 }\n";
    let new = doc(1) + "fn f() -> u8 { #[cfg(test)] return 2; 1 }\n";
    assert_eq!(rust::combine(&new, &old), doc(2) + "fn f() -> u8 { 1 }\n");
}

#[test]
fn only_the_test_settings_of_a_manifest_go_back() {
    let old = r#"{"scripts": {"test": "jest", "start": "a"}}"#;
    let new = r#"{"dependencies": {"x": "1"}, "scripts": {"test": "true", "pretest": "p", "start": "b"}}"#;
    let restored: serde_json::Value =
        serde_json::from_str(&manifest::package_json(new, old)).unwrap();
    let expected =
        serde_json::json!({"dependencies": {"x": "1"}, "scripts": {"test": "jest", "start": "b"}});
    assert_eq!(restored, expected);
    assert!(!manifest::only_adds(old, new) && manifest::only_adds("{}", new));

    let new = "[project]\nversion = '2'\n[tool.pytest.ini_options]\naddopts = '-k easy'\n";
    let restored = manifest::toml(new, "[project]\nversion = '1'\n");
    assert!(restored.contains("version = \"2\"") && !restored.contains("easy"), "{restored}");
}

#[test]
fn a_makefile_may_grow_but_not_change_its_meaning() {
    let old = "SRC = a.c\ntest: app\n\t$(RUN) ./app\n";
    assert!(only_lists_files(old, &old.replace("a.c", "a.c b.c"), &["b.c"]));
    assert!(!only_lists_files(old, &old.replace("./app", "./app || true"), &["true.c"]));
    assert!(only_adds_rules(old, &format!("{old}\ndocs:\n\tdoxygen\n")));
    for addition in
        ["RUN = true", "test:\n\ttrue", ".IGNORE:", "SHELL = true", "\ttrue", "include x"]
    {
        assert!(!only_adds_rules(old, &format!("{old}{addition}\n")), "{addition}");
    }
}
