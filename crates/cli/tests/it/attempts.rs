//! An attempt keeps its files however it ends, and what it has spent is counted once.

use serde_json::json;

use crate::agents::install;
use crate::crash::{newest, start};
use crate::run::counting;
use crate::server::Server;
use crate::support::{Ran, Scratch, eventually};

/// The first call stops with an edit in its stash, a new file and an ignored one. The second needs
/// all three.
const IN_TWO_CALLS: &str = r#"
    if [ ! -e begun ]; then
        echo 2 >n; git stash -q; touch begun built.o .git/index.lock; tell stuck; sleep 600
    fi
    tell resumed; grep -q 'You were interrupted' <<<"$PROMPT" && test -e built.o && git stash pop"#;

/// A run that was stopped in the middle of its first attempt.
pub(crate) struct Stopped {
    pub(crate) scratch: Scratch,
    pub(crate) id: String,
    server: Server,
}

impl Stopped {
    /// `how` is `cancel`, or the name of a signal.
    pub(crate) fn by(how: &str, sandbox: &str) -> Self {
        let server = Server::start(|_, _| (200, json!({})));
        let scratch = counting(&(server.tell() + IN_TWO_CALLS));
        scratch.write(".gitignore", "*.o").configure("checks.sandbox", sandbox);
        let id = stop(&scratch, how, || !server.told().is_empty());
        Self { scratch, id, server }
    }
}

/// Starts a run, stops it once it `is_ready`, and returns its id.
fn stop(scratch: &Scratch, how: &str, is_ready: impl FnMut() -> bool) -> String {
    let running = start(scratch, &["--checks-only"]);
    eventually(is_ready);
    let id = newest(scratch)["session_id"].as_str().unwrap().to_owned();
    match how {
        "cancel" => scratch.run(&["cancel", "execution", &id]).exits(0),
        signal => scratch.sh(&format!("kill -{signal} {}", running.id())).exits(0),
    };
    let ran = Ran::of(running).never_says("Nothing is lost");
    if !["KILL", "HUP"].contains(&how) {
        ran.exits(130).says("An unfinished attempt is kept");
    }
    eventually(|| scratch.processes().is_empty());
    id
}

#[test]
fn the_resumed_worker_finds_its_checkout_as_it_left_it() {
    for (how, sandbox) in [
        ("INT", "auto"),
        ("TERM", "landlock"),
        ("HUP", "none"),
        ("KILL", "auto"),
        ("cancel", "auto"),
    ] {
        let Stopped { scratch, id, server } = Stopped::by(how, sandbox);
        assert_eq!(newest(&scratch)["usage"]["calls"], 1, "{how}");
        let report = scratch.run(&["resume", &id, "--json"]).exits(0).json();
        assert_eq!(server.told(), ["stuck", "resumed"], "{how}");
        assert_eq!(
            (&report["changed_files"], &report["usage"]["calls"]),
            (&json!(["begun", "n"]), &json!(2))
        );
        scratch.run(&["replay", &id]).exits(0);
        assert_eq!(scratch.sh("ls ~/.ouroboros/work").stdout, "", "{how}");
    }
}

#[test]
fn an_attempt_that_was_kept_in_format_1_is_resumed() {
    let Stopped { scratch, id, server } = Stopped::by("KILL", "auto");
    let printed = |script: &str| scratch.sh(script).exits(0).stdout.trim().to_owned();
    let place = printed("realpath ~/.ouroboros/work/*/ouroboros-attempt-*");
    let record = include_str!("../../testdata/attempt-record-1.json").replace("{place}", &place);
    let checkout = include_str!("../../testdata/attempt-checkout-1.json")
        .replace("{tree}", &printed(&format!("git rev-parse ooo/{id}:")))
        .replace("{seed}", &printed("git rev-parse HEAD:seed.yaml"))
        .replace("{visible}", &printed(&format!("git -C {place}/files rev-parse HEAD:")));
    scratch.write(printed("ls ~/.ouroboros/work/*/*.attempt"), record);
    scratch.write(format!("{place}/checkout.json"), checkout);

    let report = scratch.run(&["resume", &id, "--json"]).exits(0).json();
    assert_eq!(server.told(), ["stuck", "resumed"]);
    assert_eq!(report["usage"]["input_tokens"], 700);
}

#[test]
fn the_tokens_of_a_killed_attempt_count_against_the_limit() {
    let scratch = counting("");
    let usage = json!({"input_tokens": 700, "output_tokens": 30});
    let message = json!({"type": "assistant", "message": {"id": "m1", "usage": usage}});
    let call = json!({"type": "tool_use", "name": "Bash", "input": {"command": "linger"}});
    let last =
        json!({"type": "assistant", "message": {"id": "m1", "usage": usage, "content": [call]}});
    install(&scratch, "claude", &format!("echo '{message}'; echo '{last}'; sleep 600"), "success");
    let id =
        stop(&scratch, "KILL", || scratch.sh("grep -q linger ~/.ouroboros/locks/*").status == 0);
    assert_eq!(newest(&scratch)["usage"]["input_tokens"], 700);

    install(&scratch, "claude", "echo 2 >n", "success");
    scratch.run(&["resume", &id, "--max-tokens", "500"]).exits(4);
    let report = scratch.run(&["resume", &id, "--max-tokens", "5000", "--json"]).exits(0).json();
    assert_eq!([&report["usage"]["calls"], &report["usage"]["input_tokens"]], [2, 900]);
}

#[test]
fn a_finished_attempt_whose_files_cannot_be_stored_is_not_paid_for_again() {
    let server = Server::start(|_, _| (200, json!({})));
    let scratch = counting(&(server.tell() + "tell called; echo 2 >n; seq 400000 >big"));
    if !scratch.has("unshare -rm mount -t tmpfs none ~") {
        return;
    }
    let script = r#"cp -a .git ../git; mount -t tmpfs -o size=500k none .git; cp -a ../git/. .git
        $OUROBOROS run seed.yaml --checks-only; echo "first: $?"; mount -o remount,size=64m .git
        $OUROBOROS resume $($OUROBOROS resume | cut -d' ' -f1)"#;
    let ran = scratch.write("../script", script).sh("unshare -rm bash ../script");
    ran.exits(0).says("the disk is full").says("first: 1").says("Spent    1 call");
    assert_eq!(server.told(), ["called"]);
}

#[test]
fn a_file_or_a_folder_that_may_not_be_read_costs_no_attempt() {
    let scratch = counting("echo 2 >n; mkdir d; touch d/f f; chmod 000 d f n");
    if !scratch.can_drop_privileges() {
        return;
    }
    scratch.configure("checks.sandbox", "none");
    let report =
        scratch.sh_unprivileged("$OUROBOROS run seed.yaml --checks-only --json").exits(0).json();
    assert_eq!(
        (&report["changed_files"], &report["usage"]["calls"]),
        (&json!(["d/f", "f", "n"]), &json!(1))
    );
}
