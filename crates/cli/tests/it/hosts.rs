//! Every host's row, with stand-ins; setup and uninstall. `tools/real_hosts.py` runs the real ones.

use serde_json::{Value, json};

use crate::agents::install;
use crate::run::counting;
use crate::server::Server;
use crate::support::Scratch;

fn stand_in(scratch: &Scratch, host: &str, script: &str) {
    let program = scratch.root.join("hosts").join(host);
    scratch.write(
        &program,
        format!("#!/usr/bin/env bash\n[ \"$1\" = --version ] && exec echo 1.0\n{script}"),
    );
    scratch.sh(&format!("chmod +x {}", program.display())).exits(0);
}

fn prints(events: &Value) -> String {
    format!(
        "cat <<'END'\n{}\nEND",
        events.as_array().unwrap().iter().map(Value::to_string).collect::<Vec<_>>().join("\n")
    )
}

/// Each exits with 0 after a refused key, and finds a long prompt wherever its documentation says.
#[test]
fn hosts_without_a_package_are_read_as_their_documentation_describes() {
    let refused = "Invalid API key";
    let goose = |text: &str| {
        let message = json!({"role": "assistant", "content": [{"type": "text", "text": text}]});
        let end = json!({"type": "complete", "input_tokens": 7, "output_tokens": 1});
        json!([{"type": "message", "message": message}, end])
    };
    let pi = |reason| {
        let message = json!({
            "role": "assistant",
            "stopReason": reason,
            "errorMessage": refused,
            "usage": {"input": 7},
        });
        json!([{"type": "message_end", "message": message}])
    };
    for (name, host, success, failure, tokens) in [
        ("goose_cli", "goose", goose("Done"), goose("Ran into this error: Invalid API key"), 7),
        (
            "kiro",
            "kiro",
            json!([{"type": "runFinished", "data": {"status": "success"}}]),
            json!([{"type": "runError", "data": {"message": refused}}]),
            0,
        ),
        (
            "agy",
            "antigravity",
            json!([{
                "event": "result",
                "result": {"status": "SUCCESS", "usage": {"input_tokens": 7}},
            }]),
            json!([{"event": "result", "result": {"status": "ERROR", "error": refused}}]),
            7,
        ),
        (
            "zcode",
            "zcode",
            json!([{"type": "result", "usage": {"inputTokens": 7}}]),
            json!([
                {"type": "turn.failed", "payload": {"error": {"message": refused}}},
                {"type": "result"},
            ]),
            7,
        ),
        ("gajae-code", "gjc", pi("stop"), pi("error"), 7),
    ] {
        let scratch = counting("");
        let criterion = json!({"description": "n is 2", "verify_command": "grep 2 n"});
        scratch.write(
            "seed.yaml",
            json!({"goal": "wordy ".repeat(30_000), "acceptance_criteria": [criterion]})
                .to_string(),
        );
        let run =
            || scratch.run(&["run", "seed.yaml", "--checks-only", "--runtime", name, "--json"]);
        let work =
            "cat - $(grep -o '/[^ ]*/prompt.md' <<<\"$*\") | grep 'n is 2' >/dev/null && echo 2 >n";
        stand_in(&scratch, host, &format!("{work}\n{}", prints(&success)));
        assert_eq!(run().exits(0).json()["usage"]["input_tokens"], tokens, "{host}");
        stand_in(&scratch, host, &prints(&failure));
        run().exits(4).says(refused);
    }
}

#[test]
fn any_acp_agent_can_be_added_and_may_act_only_as_a_worker() {
    let agent = r#"
        send() { echo "{\"jsonrpc\":\"2.0\",$1}"; }
        reply() {
            read -r line
            send "$(grep -o '"id":[^,}]*' <<<"$line" | head -1),\"result\":$1"
        }
        reply '{"protocolVersion":1}'; reply '{"sessionId":"s"}'; read -r prompt
        send '"method":"_vendor/news","params":{}'

        options='[{"kind":"reject_once","optionId":"nay"},{"kind":"allow_once","optionId":"aye"}]'
        send '"id":0,"method":"session/request_permission","params":{"options":'"$options"'}'
        read -r answer; score=1; grep -q aye <<<"$answer" && echo 2 >n && score=0

        content='{"text":"{\"reasoning\":\"r\",\"score\":'$score'}"}'
        update='{"sessionUpdate":"agent_message_chunk","content":'"$content"'}'
        send '"method":"session/update","params":{"update":'"$update"'}'
        reply '{"stopReason":"end_turn","usage":{"inputTokens":7,"outputTokens":1}}' <<<"$prompt"
        cat >/dev/null"#;
    let scratch = counting("");
    stand_in(&scratch, "mine", agent);
    let agents = json!({"mine": {"command": [scratch.root.join("hosts/mine")]}});
    scratch
        .configure("orchestrator.acp_agents", &agents.to_string())
        .configure("orchestrator.runtime_backend", "mine");
    assert_eq!(scratch.run_checks_only().exits(0).json()["usage"]["input_tokens"], 7);
    scratch.run(&["qa", "a text"]).exits(0);
    stand_in(&scratch, "mine", "echo no such profile >&2; exit 3");
    scratch.run_checks_only().exits(1).says("status 3: no such profile");
}

#[test]
fn stages_and_a_last_attempt_can_go_to_other_hosts() {
    let scratch = counting("");
    install(&scratch, "gemini", "", "success");
    install(&scratch, "pi", "echo 2 >n", "success");
    scratch.configure("orchestrator.runtime_profile", "{default: gemini, stages: {evaluate: pi}}");
    scratch.run(&["status", "health"]).says("worker   Gemini CLI").says("judge    Pi");
    scratch.run_checks_only().exits(1);
    let report = scratch
        .configure("execution.cross_harness_redispatch", "true")
        .run_checks_only()
        .exits(0)
        .json();
    assert_eq!(
        [&report["attempts"][1]["agent"], &report["attempts"][2]["agent"]],
        ["Gemini CLI (pro)", "Pi"]
    );
    scratch
        .configure("orchestrator.runtime_profile", "{stages: {excute: pi}}")
        .run(&["config", "validate"])
        .exits(2)
        .says("not a stage");
}

fn snapshot(scratch: &Scratch) -> String {
    scratch
        .sh("cd ..; find home project -printf '%p %m %l\\n' -type f -exec cksum {} \\; | sort")
        .exits(0)
        .stdout
}

#[test]
fn setup_from_a_copy_in_a_cache_says_that_it_will_not_last() {
    let scratch = Scratch::new();
    stand_in(&scratch, "claude", "");
    scratch.run(&["setup", "--dry-run"]).exits(0).never_says("in a cache");
    let from_npx = "mkdir -p ~/.npm/_npx/1 && cd $_ && cp $OUROBOROS . && ./ouroboros setup";
    scratch.sh(from_npx).exits(0).says("in a cache");
}

#[test]
fn setup_in_every_host_is_undone_to_the_byte() {
    let mut scratch = Scratch::new();
    scratch.set_env("CODEX_HOME", &scratch.home.join("elsewhere").display().to_string());
    for host in ouroboros_agents::HOSTS {
        stand_in(&scratch, host.name, "");
    }
    let home = |path: &str| scratch.home.join(path);
    scratch
        .write(
            home(".config/opencode/opencode.jsonc"),
            "\u{feff}{\r\n\t// mine\r\n\t\"theme\": \"x\",\r\n}",
        )
        .write(home("dotfiles/codex.toml"), "model = 'm' # mine")
        .write(home(".hermes/config.yaml"), "mcp_servers:\nmodel: m\n")
        .write(home(".gemini/settings.json"), "{ broken")
        .write(home(".ouroboros/data/ouroboros.db"), "the original's");
    scratch.sh("mkdir ~/elsewhere; ln -s ../dotfiles/codex.toml ~/elsewhere/config.toml").exits(0);
    scratch.sh("chmod 444 ~/dotfiles/codex.toml").exits(0);
    let before = snapshot(&scratch);
    scratch.run(&["setup", "--dry-run"]).says("would add    26 skills");
    assert_eq!(snapshot(&scratch), before);

    scratch
        .run(&["setup", "--non-interactive"])
        .exits(1)
        .says("left alone   server    ")
        .says(".gemini/settings.json");
    let installed = snapshot(&scratch);
    scratch.run(&["setup"]).never_says("added").never_says("updated");
    assert_eq!(snapshot(&scratch), installed);
    assert!(
        installed.contains("codex.toml 444")
            && !installed.contains("opencode.json ")
            && !installed.contains(".codex")
    );
    for (path, words) in [
        ("dotfiles/codex.toml", "default_tools_approval_mode"),
        (".kiro/settings/mcp.json", "\"OUROBOROS_RUNTIME\": \"kiro\""),
        (".copilot/mcp-config.json", "ouroboros"),
        (".pi/agent/extensions/ouroboros.ts", crate::support::PROGRAM),
        (".hermes/skills/ouroboros/ouroboros-run/SKILL.md", "name: ouroboros-run"),
    ] {
        assert!(scratch.read(home(path)).contains(words), "{path}");
    }

    scratch.run(&["uninstall"]).exits(4).says("--yes");
    scratch.run(&["uninstall", "--yes"]).exits(0);
    assert_eq!(snapshot(&scratch), before);
}

#[test]
fn refresh_keeps_edits_and_takes_over_only_when_asked() {
    let scratch = Scratch::new();
    stand_in(&scratch, "claude", "");
    let (registry, skill) = (
        scratch.home.join(".claude.json"),
        scratch.home.join(".claude/skills/ouroboros-qa/SKILL.md"),
    );
    let original = r#"{"mcpServers": {"ouroboros": {"command": "uvx", "args": ["ouroboros-ai"]}}}"#;
    scratch
        .write(&registry, original)
        .run(&["setup", "--runtime", "claude"])
        .exits(0)
        .says("--take-over");
    scratch
        .run(&["doctor"])
        .exits(1)
        .says("1.0; server someone else's; skills installed")
        .says("absent  codex");

    scratch
        .write(&skill, "Mine")
        .run(&["setup", "refresh", "--take-over"])
        .exits(0)
        .says("You have edited it");
    assert!(!scratch.read(&registry).contains("uvx"));
    scratch.run(&["doctor"]).exits(0);
    scratch.run(&["setup", "undo"]).exits(0);
    assert_eq!([scratch.read(&registry), scratch.read(&skill)], [original, "Mine"]);
    scratch.run(&["setup", "--runtime", "codex"]).exits(2).says("npm install");
    assert!(
        include_str!("../../../../docs/hosts.md")
            .contains(&scratch.run(&["doctor", "--markdown"]).stdout)
    );
}

#[test]
fn uninstall_keeps_work_that_was_not_applied() {
    let scratch = counting("echo 2 >n");
    let id = scratch.run_checks_only().exits(0).id();
    scratch.run(&["uninstall", "--yes"]).exits(0).says("its work is not applied");
    scratch.run(&["apply", &id]).exits(0);
    scratch.run(&["uninstall", "--yes", "--keep-data"]).exits(0).never_says("journal.db");
    scratch.run(&["uninstall", "--yes"]).exits(0);
    assert_eq!(
        (scratch.sh("ls -A ~/.ouroboros").stdout, scratch.read("n")),
        ("config.yaml\n".into(), "2\n".into())
    );
}

#[test]
fn copilots_models_are_listed_with_the_token_of_gh() {
    let mut scratch = Scratch::new();
    let server = Server::start(|request, _| {
        if request.head.contains("Bearer from-gh") {
            (200, json!({"data": [{"id": "a-4.6"}, {"id": "a-4.6"}, {"id": "b"}]}))
        } else {
            (401, Value::Null)
        }
    });
    scratch.set_env("PATH", &format!("{}/hosts:/usr/bin:/bin", scratch.root.display()));
    stand_in(&scratch, "gh", "[ \"$*\" = 'auth token' ] && echo from-gh");
    scratch.configure("llm.copilot_url", &server.url);
    assert_eq!(
        scratch.run(&["setup", "models", "--json"]).exits(0).json()["models"],
        json!(["a-4.6", "b"])
    );
    stand_in(&scratch, "gh", "echo expired");
    scratch.run(&["setup", "models"]).exits(0).says("401").says("auto");
}
