use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::*;
use crate::files::in_memory;

type Files = BTreeMap<String, String>;
type FileTable<'a> = &'a [(&'a str, &'a str)];

fn files(manifests: &[(&str, Value)], others: FileTable<'_>) -> Files {
    let mut files = in_memory(others);
    for (folder, manifest) in manifests {
        let path = format!("{folder}/package.json");
        files.insert(path.trim_start_matches('/').into(), manifest.to_string());
    }
    files
}

/// The detected commands, with `REPORT` for the options that ask a runner for its report.
fn commands(tree: &Files) -> Vec<String> {
    let options = ouroboros_core::regex!(r#"--(?:json|reporter).*\$OUROBOROS_REPORTS/.*""#);
    let checks = crate::detect(tree, tree).unwrap().checks.into_iter();
    checks.map(|check| options.replace(&check.command, "REPORT").into()).collect()
}

#[test]
fn scripts_become_commands() {
    let table: [(Value, &[&str]); 23] = [
        (json!({"test": "mocha --reporter spec test/"}), &["npm run test -- REPORT"]),
        (json!({"test": "xo && ava && tsd"}), &["npm run test"]),
        (
            json!({"test": "node node_modules/vitest/cli.js && vitest --typecheck"}),
            &["npm run test"],
        ),
        (json!({"test": "mocha && jest"}), &["npm run test"]),
        (json!({"test": "tsc && npm run unit", "unit": "jest"}), &["npm run test -- -- REPORT"]),
        (json!({"test": "npm test"}), &["npm run test"]),
        (json!({"test": "jest --watchAll"}), &["jest REPORT"]),
        (json!({"test": "jest -u -w 2"}), &["jest -w 2 REPORT"]),
        (json!({"test": "vitest -w", "test:run": "vitest run"}), &["npm run test:run -- REPORT"]),
        (json!({"lint": "biome lint --write --unsafe"}), &["biome lint"]),
        (json!({"lint": "eslint --fix . && prettier -w ."}), &["eslint . && prettier --check ."]),
        (json!({"lint": "npm run fix", "fix": "xo --fix"}), &[]),
        (json!({"test": "npm run format && ava", "format": "xo --fix"}), &["ava"]),
        (json!({"test": "npm run format", "format": "xo --fix"}), &[]),
        (json!({"test": "npm run unit && xo", "unit": "jest -u"}), &[]),
        (json!({"test": "ava && npm audit"}), &["ava"]),
        (
            json!({"pretest": "tsc", "test": "jest", "posttest": "npx npm@10 audit"}),
            &["npm run pretest && jest REPORT"],
        ),
        (json!({"build": "tsc -w"}), &["tsc"]),
        (json!({"prepare": "husky install", "postinstall": "node banner.js"}), &[]),
        (json!({"prepare": "node scripts/generate.js"}), &["npm run prepare"]),
        (json!({"test": "ava", "coverage": "c8 npm test"}), &["npm run coverage"; 2]),
        (
            json!({"test": "jest", "coverage": "jest --coverage"}),
            &["npm run coverage -- REPORT"; 2],
        ),
        (json!({"test": "ava", "coverage": "c8 --100 ava"}), &["npm run test", "npm run coverage"]),
    ];
    for (scripts, expected) in table {
        let manifest = json!({"scripts": scripts, "devDependencies": {"c8": "*"}});
        assert_eq!(commands(&files(&[("", manifest)], &[])), expected, "{scripts}");
    }
}

#[test]
fn tests_without_a_script_are_run_by_the_runner_that_they_are_written_for() {
    let of_node = ("test/a.mjs", "import test from 'node:test'");
    let table: [(FileTable<'_>, &[&str]); 6] = [
        (&[of_node], &["node --test"]),
        (&[of_node, ("deno.json", "{}")], &[]),
        (&[("examples/a.test.js", of_node.1)], &[]),
        (&[("package.json", "{}"), ("a.test.js", "it('adds')")], &[]),
        (&[("package.json", "{}"), ("bun.lock", ""), ("a.test.ts", "")], &["bun test REPORT"]),
        (&[("package.json", "{}"), ("bunfig.toml", "")], &[]),
    ];
    for (others, expected) in table {
        let mut found = commands(&in_memory(others));
        found.retain(|command| !command.starts_with("deno"));
        assert_eq!(found, expected, "{others:?}");
    }
}

#[test]
fn something_runs_the_tests_of_every_member() {
    let own = ["cd packages/a && pnpm run test REPORT", "cd packages/b && pnpm run test"];
    let table: [(&str, &[&str]); 7] = [
        ("", &own),
        ("pnpm -r test", &own),
        ("pnpm --filter a test", &own),
        ("turbo run test", &["pnpm run test --continue 2>&1"]),
        (
            "tsc && pnpm -r test",
            &["npm_config_bail=false pnpm_config_bail=false pnpm run test 2>&1"],
        ),
        ("turbo test --filter=a", &["pnpm run test", own[0], own[1]]),
        ("vitest run", &["pnpm run test REPORT", own[1]]),
    ];
    for (script, expected) in table {
        let manifests = [
            ("", json!({"packageManager": "pnpm@10.0.0", "scripts": {"test": script}})),
            ("packages/a", json!({"scripts": {"test": "vitest"}})),
            ("packages/b", json!({"scripts": {"test": "ava"}})),
        ];
        let settings = "packages:\n  # all of them\n  - 'packages/*'\nother:\n  - c\n";
        let tree = files(&manifests, &[("pnpm-workspace.yaml", settings)]);
        assert_eq!(commands(&tree), expected, "{script}");
    }
}

#[test]
fn members_are_built_before_those_that_use_them() {
    let member = |name: &str, used: &str| {
        let scripts = json!({"build": "tsc", "lint": "xo", "test": "ava"});
        json!({"name": name, "scripts": scripts, "dependencies": {used: "*"}})
    };
    let manifests = [
        ("", json!({"workspaces": ["./{a,b,c}", "tests"], "scripts": {"lint": "xo"}})),
        ("a", member("a", "b")),
        ("b", member("b", "c")),
        ("c", member("c", "ms")),
        ("tests", json!({"scripts": {"test": "ava"}})),
    ];
    let mut expected = vec!["yarn run lint".to_owned()];
    expected.extend(["c", "b", "a"].map(|it| format!("cd {it} && yarn run build")));
    expected.extend(["tests", "a", "b", "c"].map(|it| format!("cd {it} && yarn run test")));
    assert_eq!(commands(&files(&manifests, &[("yarn.lock", "")])), expected);
}

fn installation(tree: &Files, folder: &str, users_files: &Files) -> Option<PackageInstallation> {
    let folder = &ProjectFolder::new(tree, folder);
    NodeJs.installation(&InstallRequest { folder, users_files }).unwrap()
}

fn borrows(tree: &Files, users_files: &Files) -> bool {
    installation(tree, "", users_files).is_none_or(|it| it.filled_folders.is_empty())
}

#[test]
fn the_users_packages_are_borrowed_only_if_the_tree_declares_them() {
    let user = files(
        &[
            ("", json!({"dependencies": {"ms": "^2.1.0", "own": "a/b#v1"}})),
            ("node_modules/ms", json!({"version": "2.1.3"})),
            ("node_modules/own", json!({"version": "1.0.0"})),
        ],
        &[],
    );
    for (declared, expected) in [
        (json!({"ms": "^2.1.0", "own": "a/b#v1"}), true),
        (json!({"ms": "2.x", "own": "a/b#v1"}), true),
        (json!({"ms": "1.0.0", "own": "a/b#v1"}), false),
        (json!({"ms": "^2.1.0", "own": "a/b#v2"}), false),
        (json!({"ms": "^2.1.0", "own": "a/b#v1", "new": "*"}), false),
        (json!({"own": "a/b#v1"}), false),
    ] {
        let tree = files(&[("", json!({"dependencies": declared}))], &[]);
        assert_eq!(borrows(&tree, &user), expected, "{declared}");
    }
}

#[test]
fn a_lockfile_must_pin_what_the_user_has() {
    for (name, template) in [
        (
            "package-lock.json",
            r#"{"packages": {"": {"version": "OWN"}, "node_modules/ms": {"version": "MS"}}}"#,
        ),
        ("pnpm-lock.yaml", "lockfileVersion: '9.0'\n# OWN\npackages:\n\n  ms@MS:\n"),
        ("yarn.lock", "# OWN\n\nms@^2, ms@^2.1:\n  version \"MS\"\n"),
        ("bun.lock", "{\n  \"version\": \"OWN\",\n    \"ms\": [\"ms@MS\", \"\"],\n}"),
    ] {
        let with = |own: &str, pinned: &str, installed: &str| {
            let manifests = [
                ("", json!({"dependencies": {"ms": "^2"}})),
                ("node_modules/ms", json!({"version": installed})),
            ];
            files(&manifests, &[(name, &template.replace("OWN", own).replace("MS", pinned))])
        };
        let tree = with("1.0.0", "2.1.3", "");
        assert!(borrows(&tree, &with("1.1.0", "2.1.3", "2.1.3")), "{name}");
        assert!(!borrows(&tree, &with("1.0.0", "2.1.2", "2.1.2")), "{name}");
        assert!(!borrows(&tree, &with("1.0.0", "2.1.3", "2.1.2")), "{name}");
    }
}

#[test]
fn a_workspace_is_installed_at_its_root_with_the_manager_that_it_pins() {
    let manifests = [
        ("web", json!({"workspaces": ["*", "!old"], "packageManager": "yarn@4.1.0+sha1.ab"})),
        ("web/a", json!({"dependencies": {"ms": "2", "local": "file:../old"}})),
        ("web/old", json!({})),
    ];
    let (tree, user) = (files(&manifests, &[]), Files::new());
    assert!(installation(&tree, "web/a", &user).is_none());

    let found = installation(&tree, "web", &user).unwrap();
    assert_eq!(found.filled_folders, ["web/node_modules", "web/a/node_modules"]);
    assert!(found.script.contains("npm_install @yarnpkg/cli-dist@4.1.0)"), "{}", found.script);
    assert!(!found.script.contains("--prefix"), "npm would lose the settings of the machine");
    assert!(found.build_script.unwrap().contains("--except 'local' "));
}

#[test]
fn each_manager_installs_without_scripts_and_away_from_its_read_only_cache() {
    for (manager, expected) in [
        ("pnpm@10.0.0", ["install --ignore-scripts", r#"--store-dir "${TMPDIR:-$STORE}/pnpm""#]),
        ("yarn@1.22.0", ["install --ignore-scripts", r#"--cache-folder "${TMPDIR:-$STORE}/yarn""#]),
        ("yarn@2.4.0", ["2.*) yarn install --skip-builds ;", "YARN_GLOBAL_FOLDER="]),
        ("yarn@4.1.0", [" *) yarn install --mode=skip-build ;", "YARN_GLOBAL_FOLDER="]),
    ] {
        let manifest = json!({"packageManager": manager, "dependencies": {"ms": "2"}});
        let script =
            installation(&files(&[("", manifest)], &[]), "", &Files::new()).unwrap().script;
        assert!(expected.iter().all(|part| script.contains(part)), "{manager}: {script}");
    }
}

#[test]
fn pnpm_is_told_not_to_install_again_in_a_copy_of_the_project() {
    let variable = ("pnpm_config_verify_deps_before_run", "false");
    assert!(NodeJs.environment().check_variables.contains(&variable));
}
