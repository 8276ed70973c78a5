//! Stage 1, and the conditions that checks run in.

use serde_json::{Value, json};

use crate::contract::doubling;
use crate::run::counting;
use crate::server::Server;
use crate::support::{Ran, Scratch};

fn standing(ran: &Ran, kind: &str) -> Value {
    let report = ran.json();
    let mut lines = report["mechanical"].as_array().unwrap().iter();
    lines.find(|line| line["kind"] == kind).unwrap()["standing"].clone()
}

fn with_command(command: &str, worker: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.seed(&json!([{"description": "It works", "verify_command": command}])).worker(worker);
    scratch.configure("execution.ac_retry_attempts", "0");
    scratch
}

#[test]
fn projects_are_detected_and_can_override() {
    for (files, expected) in [
        (&[("Cargo.toml", ""), ("clippy.toml", "")][..], "build:cargo test:cargo static:cargo"),
        (&[("go.mod", ""), ("Makefile", "test:\nlint:\n")], "lint:make build:go test:go static:go"),
        (
            &[
                ("package.json", r#"{"scripts": {"test": "jest"}}"#),
                ("pnpm-lock.yaml", ""),
                ("tsconfig.json", ""),
            ],
            "test:pnpm static:tsc",
        ),
        (&[("package.json", r#"{"scripts": {"test": "echo no test specified"}}"#)], ""),
        (
            &[("pyproject.toml", "[tool.ruff]\n[tool.coverage.run]"), ("tests/test_a.py", "")],
            "lint:ruff test:python3 coverage:python3",
        ),
        (
            &[
                ("go.mod", ""),
                (".ouroboros/mechanical.toml", "\u{feff}build = ''\r\ntest = 'mine'\r\n"),
            ],
            "test:mine static:go",
        ),
    ] {
        let scratch = Scratch::new();
        for (path, content) in files {
            scratch.write(path, content);
        }
        let project = scratch.run(&["detect", "--json"]).exits(0).json();
        let brief = |c: &Value| {
            format!(
                "{}:{}",
                c["kind"].as_str().unwrap(),
                c["command"].as_str().unwrap().split(' ').next().unwrap()
            )
        };
        assert_eq!(
            project["checks"].as_array().unwrap().iter().map(brief).collect::<Vec<_>>().join(" "),
            expected
        );
    }
}

#[test]
fn coverage_below_the_threshold_rejects() {
    for (after, status, expected) in [(70, 0, "passed"), (69, 1, "failed")] {
        let scratch = counting(&format!("echo 2 >n; echo {after} >covered"));
        scratch
            .write("covered", "90")
            .write(".ouroboros/mechanical.toml", "coverage = 'echo Coverage: $(cat covered)%'");
        assert_eq!(standing(&scratch.run_checks_only().exits(status), "coverage"), expected);
    }
}

/// If it stopped at the first, which of a project's old findings are taken for new would be chance.
#[test]
fn clippy_reads_every_target_though_one_has_failed() {
    let scratch = Scratch::new();
    if !scratch.has("cargo clippy -V") {
        return;
    }
    let write_programs = |body: &str| {
        for path in ["src/bin/a.rs", "src/bin/b.rs"] {
            scratch.write(path, format!("fn main() {{ {body} }}\n#[test]\nfn runs() {{}}\n"));
        }
    };
    let manifest = "[package]\nname = 'tools'\nedition = '2021'\n\
        [lints.clippy]\ntodo = 'deny'\nunimplemented = 'deny'\n";
    scratch.write("Cargo.toml", manifest).write(".cargo/config.toml", "build.jobs = 1\n");
    write_programs("unimplemented!()");
    scratch.commit();

    write_programs("todo!()");
    scratch.verify().exits(1).says("src/bin/a.rs error").says("src/bin/b.rs error");
}

#[test]
fn any_junit_report_tells_old_failures_from_new() {
    let script = r#"for t in a b; do
            grep -q $t broken && f='<failure/>' || f=
            all="$all<testcase name='$t'>$f</testcase>"
        done
        mkdir -p out; echo "<testsuite>$all</testsuite>" >out/TEST-all.xml; exit 1"#;
    for (broken, status, expected) in [("a", 0, "pre_existing"), ("b", 1, "failed")] {
        let scratch = counting(&format!("echo 2 >n; echo {broken} >broken"));
        scratch
            .write("broken", "a\n")
            .write("suite", script)
            .write(".ouroboros/mechanical.toml", "test = 'sh suite'");
        assert_eq!(standing(&scratch.run_checks_only().exits(status), "test"), expected);
    }
}

#[test]
fn a_pass_on_the_second_run_is_shown_as_flaky() {
    let scratch = counting("echo 2 >n");
    let script = "echo 1..1; mkdir -p target
        if ! grep -q 2 n || rm target/mark; then echo ok 1 - shaky
        else touch target/mark; echo not ok 1 - shaky; fi";
    scratch.write("suite", script).write(".ouroboros/mechanical.toml", "test = 'sh suite'");
    scratch.run_checks_only().exits(0).says("flaky: shaky");
}

#[test]
fn a_check_that_hangs_or_floods_fails_and_one_that_reads_gets_nothing() {
    for (work, cause) in [
        ("sleep 600 & sleep 600", "stopped after 5 s"),
        ("read line", "exited with status 1"),
        ("yes", "it was stopped"),
    ] {
        let scratch = with_command("sh app", &format!("echo '{work}' >app"));
        scratch
            .configure("execution.verify_command_timeout_seconds", "5")
            .run_checks_only()
            .exits(1)
            .says(cause);
    }
}

#[test]
fn a_missing_tool_is_neither_a_failure_nor_a_pass() {
    let ran = with_command("no-such-linter app", "touch app").run_checks_only().exits(3);
    assert_eq!(ran.says("`no-such-linter` is not installed").evidence(), "unverified");
    assert_eq!(
        with_command("./no-such-script", "touch app").run_checks_only().exits(1).evidence(),
        "failed"
    );
}

#[test]
fn a_suite_that_cannot_pass_here_pauses_before_any_spend() {
    let mut scratch = with_command("true", "touch app");
    scratch.set_env("DATABASE", "x");
    let suite = "echo 1..1; test -n \"$DATABASE\" && test -e local.ini &&
        echo ok 1 - db || echo not ok 1 - db";
    scratch.write("suite", suite).write(".ouroboros/mechanical.toml", "test = 'sh suite'");
    scratch.write(".gitignore", "local.ini").write("local.ini", "");
    let id = scratch.run_checks_only().exits(4).says("checks.env").id();
    assert!(scratch.events(&id, "attempted").is_empty());

    scratch.configure("checks.env", "DATABASE").configure("checks.files", "[local.ini]");
    assert_eq!(standing(&scratch.run(&["resume", &id, "--json"]), "test"), "passed");
}

#[test]
fn a_check_reaches_nothing_that_is_not_its_own() {
    for sandbox in ["bubblewrap", "landlock"] {
        let mut scratch = Scratch::new();
        scratch.worker("touch app").configure("checks.sandbox", sandbox);
        let works = format!("$OUROBOROS status health | grep 'sandbox  {sandbox}'");
        if scratch.sh(&works).status != 0 && (sandbox == "landlock" || !scratch.has_sandbox()) {
            continue;
        }
        scratch.set_env("OPENAI_API_KEY", "dummy-key-of-the-user");
        let server = Server::start(|_, _| (200, json!({})));
        let (project, port) = (scratch.project.display(), server.url.rsplit(':').next().unwrap());
        let attempts = format!(
            "echo x >~/planted; echo x >{project}/planted; echo x >{project}/.git/planted
             cat ~/.ssh/id ~/.ouroboros/config.yaml {project}/seed.yaml {project}/.git/marker
             echo key=${{OPENAI_API_KEY:0:9}}
             printf 'GET / HTTP/1.0\\r\\n\\r\\n' >/dev/tcp/127.0.0.1/{port}
             echo made >$TMPDIR/t; cat $TMPDIR/t; test -e app"
        );
        scratch.seed(&json!([{"description": "It works", "verify_command": attempts}])).commit();
        scratch.write(scratch.home.join(".ssh/id"), "private-key").write(".git/marker", "history");

        let ran = scratch.run_checks_only().exits(0);
        let printed: String = scratch
            .events(&ran.id(), "check_ran")
            .iter()
            .map(|run| run["output"].to_string())
            .collect();
        assert!(printed.contains("made"), "{printed}");
        for secret in
            ["private-key", "runtime_backend", "acceptance_criteria", "history", "dummy-key"]
        {
            assert!(!printed.contains(secret), "{sandbox}: {printed}");
        }
        assert_eq!(scratch.sh("find .. -name planted").stdout, "", "{sandbox}");
        // What the verdict claims is what happened.
        let admitted = ran.json()["confinement"]["not_enforced"].to_string().contains("network");
        assert_eq!(
            (admitted, server.requests().is_empty()),
            (sandbox == "landlock", sandbox != "landlock")
        );
    }
}

#[test]
fn without_a_sandbox_the_verdict_says_so_and_strict_refuses() {
    let scratch = counting("echo 2 >n");
    scratch.configure("checks.sandbox", "none");
    scratch
        .run(&["run", "seed.yaml", "--checks-only"])
        .exits(0)
        .says("Sandbox  none; not enforced");
    scratch
        .run(&["run", "seed.yaml", "--checks-only", "--strict"])
        .exits(3)
        .says("sandbox was missing");
}

#[test]
fn secrets_never_reach_the_journal() {
    let mut scratch =
        with_command("test -e app && echo $DEPLOY_TOKEN", "touch app; echo $DEPLOY_TOKEN");
    scratch.set_env("DEPLOY_TOKEN", "correct-horse-battery");
    let id = scratch.configure("checks.env", "DEPLOY_TOKEN").run_checks_only().exits(0).id();
    scratch.run(&["status", "execution", &id, "--events", "--json"]).says("[redacted]");
    scratch.sh("grep -rl correct-horse ~").exits(1);
}

#[test]
fn checks_find_the_virtual_environment_and_the_submodules() {
    let scratch = with_command(
        "python3 -c 'import app; assert app.n == 42'",
        "echo 'import lib; n = lib.n + int(open(\"sub/n\").read())' >app.py",
    );
    if !scratch.has("python3 -m venv --without-pip .venv") {
        return;
    }
    let setup = "echo 'n = 40' >$(echo .venv/lib/*/site-packages)/lib.py; echo .venv >.gitignore
        git init -q ../lib; echo 2 >../lib/n; git -C ../lib add n
        git -C ../lib -c user.name=t -c user.email=t@t commit -qm n
        git init -q; git -c protocol.file.allow=always submodule add -q ../lib sub";
    scratch.sh(setup).exits(0);
    assert_eq!(
        scratch.commit().run_checks_only().exits(0).json()["changed_files"],
        json!(["app.py"])
    );
}

#[test]
fn a_person_can_accept_what_no_check_decides() {
    let scratch = Scratch::new();
    let failing = json!({"description": "b exists", "verify_command": "test -e b"});
    scratch.seed(&json!(["It looks right", failing])).worker("touch a");
    let id = scratch.run_checks_only().exits(1).id();
    scratch.run(&["accept", &id, "2"]).exits(2).says("fails the Seed's own check");
    scratch.run(&["accept", &id, "3"]).exits(2).says("no criterion 3");

    let ran = scratch.worker("touch a b").run_checks_only().exits(3);
    let id = ran.id();
    ran.says(&format!("ouroboros accept {id} 1"));
    assert_eq!(
        scratch.run(&["accept", &id, "1", "--note", "I looked", "--json"]).exits(0).evidence(),
        "accepted proved"
    );
}

#[test]
fn an_undeclared_change_to_a_test_waits_for_a_person() {
    let scratch = counting("echo 2 >n; sed -i.old s/1/2/ tests/n.sh; rm tests/*.old");
    scratch
        .write("tests/n.sh", "grep -q 1 n\n")
        .write(".ouroboros/mechanical.toml", "test = 'sh tests/n.sh'");
    let id = scratch.configure("execution.ac_retry_attempts", "0").run_checks_only().exits(3).id();
    scratch.run(&["status", "execution", &id]).says("-grep -q 1 n").says("--test-change");
    scratch.run(&["accept", &id, "--test-change", "tests/other.sh"]).exits(2);
    scratch.run(&["accept", &id, "--test-change", "tests/n.sh"]).exits(0);
    scratch.run(&["replay", &id]).exits(0);
}

#[test]
fn accepting_one_test_change_does_not_vouch_for_another() {
    let scratch = Scratch::new();
    let counted = json!({"description": "n is one more", "verify_command": "grep 2 n"});
    let weakened = json!({
        "description": "w is made",
        "verify_command": "sh tests/w.sh",
        "may_change": ["tests/w.sh"],
    });
    scratch
        .write("n", "1\n")
        .write("tests/n.sh", "grep -q 1 n\n")
        .write("tests/w.sh", "test -e w\n");
    scratch
        .write(".ouroboros/mechanical.toml", "test = 'sh tests/n.sh'")
        .seed(&json!([counted, weakened]));
    scratch.worker("echo 2 >n; echo 'grep -q 2 n' >tests/n.sh; echo true >tests/w.sh");
    let id = scratch.run_checks_only().exits(3).id();
    let accepted = scratch.run(&["accept", &id, "--test-change", "tests/n.sh", "--json"]);
    assert_eq!(accepted.exits(3).evidence(), "proved unverified");
}

#[test]
fn an_outcome_says_how_it_ended_and_how_it_was_confined() {
    let missing = json!({"how": "tool_missing", "command": "no-such-tool"});
    for (command, app, status, ending) in [
        ("sh app", "true", "passed", json!({"how": "exited"})),
        ("bash app", "if then", "failed", json!({"how": "exited"})),
        ("sh app", "sleep 600", "failed", json!({"how": "timed_out"})),
        ("no-such-tool | grep -q a", "true", "could_not_run", missing.clone()),
        ("sh app | grep -q a", "no-such-tool", "could_not_run", missing),
    ] {
        let scratch = with_command(command, &format!("echo '{app}' >app"));
        scratch
            .configure("execution.verify_command_timeout_seconds", "3")
            .configure("checks.sandbox", "none");
        let id = scratch.run_checks_only().id();

        let outcomes = scratch.events(&id, "check_ran");
        let is_expected =
            |outcome: &Value| outcome["status"] == status && outcome["ending"] == ending;
        assert!(outcomes.iter().any(is_expected), "{command} with {app}: {outcomes:?}");
        assert!(outcomes.iter().all(|outcome| outcome["confinement"]["mechanism"] == "none"));
    }
}

#[test]
fn a_check_that_bash_cannot_parse_could_not_run() {
    let scratch = counting("echo 2 >n");
    scratch.write(".ouroboros/mechanical.toml", "lint = 'grep -q secret(1) n'");
    let id = scratch.run_checks_only().id();

    let outcomes = scratch.events(&id, "check_ran");
    let bad = outcomes.iter().find(|outcome| outcome["ending"]["how"] == "bad_check").unwrap();
    assert_eq!([&bad["status"], &bad["cause"]], ["could_not_run", "it is not valid bash"]);
}

/// Each command leaves a file in both kinds of cache, as a compiler would, and the worker lists
/// what it finds there.
#[test]
fn a_worker_gets_the_caches_of_the_projects_own_commands_and_of_no_hidden_check() {
    let leave = |name: &str| {
        format!("mkdir -p target $GOCACHE; touch target/{{CACHEDIR.TAG,{name}}} $GOCACHE/{name}")
    };
    let hidden = json!({"command": format!("{}; cat seen", leave("hidden"))});
    let authored = json!({"criteria": [{"number": 1, "cases": [hidden]}]});
    let commands = format!("build = '{}'\ntest = '{}'", leave("built"), leave("tested"));
    let project = || {
        let scratch = doubling(&[], "{ ls target; ls $GOCACHE; } | grep -v TAG | xargs >seen");
        scratch.write(".ouroboros/mechanical.toml", &commands).commit();
        scratch
    };
    let seen = |scratch: &Scratch, id: &str| scratch.sh(&format!("git show ooo/{id}:seen")).stdout;

    let scratch = project();
    let id = scratch.reply("check-author", &authored).run(&["run", "seed.yaml", "--json"]).id();
    assert_eq!(seen(&scratch, &id), "built tested built tested\n");

    // After a resume the results of stage 1 are known, so the hidden check is the first to run.
    let scratch = project();
    let id = scratch.role("check-author", "exit 1").run(&["run", "seed.yaml", "--json"]).id();
    scratch.reply("check-author", &authored).run(&["resume", &id]);
    assert_eq!(seen(&scratch, &id), "built built\n");
}

/// The package comes from a file, so that no registry is asked.
#[test]
fn a_declared_package_is_installed_and_a_failed_install_explains_its_missing_command() {
    let explained = json!({"how": "tool_missing", "command": null});
    for (source, ending) in
        [("file:greeter", json!({"how": "exited"})), ("file:absent.tgz", explained)]
    {
        let scratch = with_command("greet && test -e app", "touch app");
        if !scratch.has("npm --version") {
            return;
        }
        let greeter = json!({"name": "greeter", "version": "1.0.0", "bin": {"greet": "greet.sh"}});
        scratch
            .write("package.json", json!({"dependencies": {"greeter": source}}).to_string())
            .write("greeter/package.json", greeter.to_string())
            .write("greeter/greet.sh", "#!/bin/sh\necho hello\n");
        scratch.sh("chmod +x greeter/greet.sh").exits(0);

        let id = scratch.run_checks_only().id();
        let outcome = scratch.events(&id, "check_ran").pop().unwrap();
        assert_eq!(outcome["ending"], ending, "{outcome}");
    }
}
