//! Plugins, from installing one to removing it.

use serde_json::{Value, json};

use crate::mcp::McpClient;
use crate::support::{PROGRAM, Scratch, eventually, file_criterion};
use crate::tui::TestTerminal;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/line-count");

/// Each of its hooks notes its name in the file `hooks`, and fails while the file `closed` exists.
fn write_plugin(scratch: &Scratch, folder: &str, name: &str) {
    let command = |name, more: Value| {
        let mut command = json!({
            "namespace": "tools",
            "name": name,
            "summary": "Does it.",
            "usage": "u",
            "risk": "write",
        });
        command.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        command
    };
    let hook = |name: &str| {
        let policy = if name.starts_with("before") { "fail_closed" } else { "fail_open" };
        let entrypoint = json!({"type": "command", "command": format!("sh hook.sh {name}")});
        json!({"name": name, "entrypoint": entrypoint, "failure_policy": policy})
    };
    let scope = |scope, required| json!({"scope": scope, "risk": "write", "required": required});
    let hooks = ["before_invocation", "after_invocation", "on_error", "on_cancel", "on_rewind"];
    let manifest = json!({
        "schema_version": "0.6",
        "name": name,
        "version": "1.0.0",
        "source": {"type": "local_path", "path": "."},
        "commands": [
            command("say", json!({})),
            command("hang", json!({})),
            command("slow", json!({"timeout_seconds": 1})),
            command("wipe", json!({"requires_confirmation": true, "permissions": ["disk:wipe"]})),
        ],
        "capabilities": [],
        "permissions": [scope("disk:read", true), scope("disk:wipe", false)],
        "entrypoint": {"type": "command", "command": "sh run.sh"},
        "hooks": hooks.map(hook),
    });

    let run = r#"
        case $1 in hang | slow) touch "$OUROBOROS_PLUGIN_WORKDIR/began"; exec sleep 100 ;; esac
        echo "$@"
        exit ${STATUS:-0}"#;
    let note_hook = r#"cd "$OUROBOROS_PLUGIN_WORKDIR"; echo $1 >>hooks; test ! -e closed"#;
    scratch.write(format!("{folder}/ouroboros.plugin.json"), manifest.to_string());
    scratch.write(format!("{folder}/run.sh"), run);
    scratch.write(format!("{folder}/hook.sh"), note_hook);
}

#[test]
fn nothing_runs_without_consent_and_changed_code_needs_it_again() {
    let scratch = Scratch::new();
    write_plugin(&scratch, "../source", "demo-tool");
    scratch.run(&["plugin", "discover", "../source"]).exits(0).says("disk:wipe (write, optional)");
    scratch.run(&["plugin", "install", "../source"]).exits(0).says("--scope disk:read");
    scratch.run(&["demo-tool", "say"]).exits(4).says("needs your consent");
    scratch.run(&["plugin", "trust", "demo-tool"]).exits(2).says("--scope disk:read");
    scratch
        .run(&["plugin", "trust", "demo-tool", "--scope", "disk"])
        .exits(2)
        .says("does not ask for");
    assert!(!scratch.project.join("hooks").exists());

    scratch.run(&["plugin", "trust", "demo-tool", "--scope", "disk:read"]).exits(0);
    assert_eq!(
        scratch.run(&["tools", "say", "--json", "s3cret"]).exits(0).stdout,
        "say --json s3cret\n"
    );
    assert_eq!(scratch.run(&["--json", "demo-tool", "say"]).json()["stdout"], "say\n");
    scratch.run(&["demo-tool", "--yes", "wipe"]).exits(4).says("--scope disk:wipe");
    scratch.run(&["plugin", "trust", "demo-tool", "--scope", "disk:wipe"]).exits(0);
    scratch.run(&["demo-tool", "wipe"]).exits(4).says("--yes wipe");
    scratch.run(&["demo-tool", "--yes", "wipe"]).exits(0);
    scratch.run(&["demo-tool"]).exits(2).says("say: Does it.");
    scratch
        .run(&["plugin", "inspect", "demo-tool", "--json"])
        .says("plugin.permission_used")
        .never_says("s3cret");

    scratch.run(&["plugin", "add", "demo-tool"]).exits(0).says("trusted");
    scratch.write(scratch.state("plugin-shelf/code/demo-tool/extra.py"), "");
    scratch.run(&["demo-tool", "say"]).exits(4).says("has changed");
    let again =
        scratch.run(&["plugin", "trust", "demo-tool", "--scope", "disk:read", "--json"]).json();
    assert_eq!(again[0]["granted_scopes"], json!(["disk:read"]));
    scratch.run(&["plugin", "disable", "demo-tool"]).exits(0);
    scratch.run(&["demo-tool", "say"]).exits(4).says("is disabled");
    scratch.run(&["plugin", "remove", "demo-tool"]).exits(0);
    scratch.run(&["demo-tool", "say"]).exits(2).says("unrecognized subcommand");
    scratch.run(&["plugin", "remove", "../.."]).exits(2).says("no plugin");
}

#[test]
fn each_hook_runs_at_its_moment() {
    let scratch = Scratch::new();
    write_plugin(&scratch, &scratch.state("plugins/demo-tool").display().to_string(), "demo-tool");
    scratch.run(&["plugin", "remove", "demo-tool"]).exits(2).says("Python Ouroboros installed");
    scratch.run(&["plugin", "trust", "demo-tool", "--scope", "disk:read"]).exits(0);
    let heard = || scratch.sh("cat hooks | xargs; rm hooks").stdout;

    scratch.sh("STATUS=7 $OUROBOROS demo-tool say").exits(7);
    assert_eq!(heard(), "before_invocation after_invocation on_error\n");
    scratch
        .sh("touch closed; $OUROBOROS demo-tool say; s=$?; rm closed; exit $s")
        .exits(4)
        .never_says("say\n");
    assert_eq!(heard(), "before_invocation\n");

    let mut hanging = scratch.command(PROGRAM).args(["demo-tool", "hang"]).spawn().unwrap();
    eventually(|| scratch.project.join("began").exists());
    scratch.sh(&format!("kill {}", hanging.id())).exits(0);
    assert_eq!(
        (hanging.wait().unwrap().code(), &*heard()),
        (Some(130), "before_invocation on_cancel\n")
    );
    scratch.run(&["demo-tool", "slow"]).exits(1).says("stopped after 1 s");
}

#[test]
fn a_rewind_is_announced_whichever_face_asks_for_it() {
    let scratch = Scratch::new();
    write_plugin(&scratch, &scratch.state("plugins/demo-tool").display().to_string(), "demo-tool");
    scratch.run(&["plugin", "trust", "demo-tool", "--scope", "disk:read"]).exits(0);
    scratch.seed(&json!([file_criterion("f", &[])])).commit().worker("touch f");
    let id = scratch.run_checks_only().id();
    let announcements = || scratch.read("hooks").matches("on_rewind").count();

    scratch.run(&["lineage", "rewind", &id, "1"]).exits(0);
    assert_eq!(announcements(), 1);

    let rewind = json!({"lineage_id": id, "to_generation": 1});
    McpClient::plain(&scratch).call("evolve_rewind", &rewind);
    assert_eq!(announcements(), 2);

    if scratch.has("script --version") {
        let mut screen = TestTerminal::open(&scratch, &format!("tui {id}"), (80, 24));
        screen.shows("approved").press("ew").shows("Go on from generation 1?");
        screen.press("y").shows("will descend").shows("Criteria by generation").press("q").ends();
        assert_eq!(announcements(), 3);
    }
}

#[test]
fn a_repository_offers_its_plugins_and_a_link_is_refused() {
    let scratch = Scratch::new();
    for name in ["one-tool", "two-tool"] {
        write_plugin(&scratch, &format!("plugins/{name}"), name);
    }
    let address = format!("file://{}", scratch.commit().project.display());
    scratch.run(&["plugin", "add", &address]).exits(2).says("one-tool, two-tool");
    scratch.run(&["plugin", "install", "two-tool"]).exits(0);
    scratch.sh("ln -s run.sh plugins/one-tool/link").exits(0);
    scratch.run(&["plugin", "install", "one-tool", "--from", "."]).exits(2).says("is a link");
    assert_eq!(scratch.run(&["plugin", "list", "--json"]).json().as_array().unwrap().len(), 1);
}

#[test]
fn the_example_runs_and_its_consent_of_format_1_is_read() {
    let scratch = Scratch::new();
    scratch.write("a", "1\n").commit().sh("git checkout -qb more").exits(0);
    scratch.write("a", "1\n2\n").commit().sh("git checkout -q main").exits(0);
    scratch.run(&["plugin", "add", EXAMPLE]).exits(0);
    scratch.run(&["plugin", "trust", "line-count", "--scope", "filesystem:read"]).exits(0);
    scratch.run(&["line-count", "branch", "more"]).exits(0).says("1 insertion");

    let (file, fixture) =
        (scratch.state("plugin-shelf/trust.json"), include_str!("../../testdata/trust-1.json"));
    scratch.write(&file, fixture).run(&["plugin", "list"]).exits(0).says("disabled");
    let newer = fixture.replace("\"format\": 1", "\"format\": 2");
    scratch
        .write(&file, &newer)
        .run(&["plugin", "disable", "line-count"])
        .exits(2)
        .says("newer Ouroboros");
    assert_eq!(scratch.read(&file), newer);
}

#[test]
fn a_plugin_that_relies_on_a_tool_call_hook_is_refused() {
    let scratch = Scratch::new();
    write_plugin(&scratch, "guard", "guard");
    let manifest = "guard/ouroboros.plugin.json";
    scratch
        .write(manifest, scratch.read(manifest).replace("before_invocation", "before_tool_call"));
    scratch.run(&["plugin", "add", "guard"]).exits(2).says("never runs here");

    scratch.write(manifest, scratch.read(manifest).replace("fail_closed", "fail_open"));
    scratch.run(&["plugin", "add", "guard"]).exits(0);
}
