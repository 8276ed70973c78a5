//! Whatever ends a run, nothing stays alive, status tells the truth, and nothing is done twice.

use std::process::Child;
use std::time::Instant;

use serde_json::{Value, json};

use crate::run::counting;
use crate::server::Server;
use crate::support::{PROGRAM, Ran, Scratch, content_judge, eventually, say};

pub(crate) fn start(scratch: &Scratch, flags: &[&str]) -> Child {
    scratch.program_to_signal().args(["run", "seed.yaml", "--json"]).args(flags).spawn().unwrap()
}

pub(crate) fn newest(scratch: &Scratch) -> Value {
    scratch.run(&["status", "executions", "--json"]).exits(0).json()[0].clone()
}

/// A run whose first worker hangs, with a child that has left its process group and cleared its
/// variables.
fn hanging(server: &Server) -> Scratch {
    counting(&(server.tell() + "set -m; (exec -c -a \"$0\" sleep 600) & tell started; wait"))
}

#[test]
fn a_signal_leaves_no_process_and_a_run_that_can_be_resumed() {
    for (signal, status, sandbox) in [
        ("KILL", -1, "auto"),
        ("KILL", -1, "none"),
        ("TERM", 130, "auto"),
        ("INT", 130, "landlock"),
        ("TERM", 130, "none"),
    ] {
        let server = Server::start(|_, _| (200, json!({})));
        let scratch = hanging(&server);
        let running = start(scratch.configure("checks.sandbox", sandbox), &["--checks-only"]);
        eventually(|| !server.told().is_empty());
        let id = newest(&scratch)["session_id"].as_str().unwrap().to_owned();
        assert_eq!(newest(&scratch)["state"], "running");
        scratch.run(&["resume", &id]).exits(2).says("running in another process");

        scratch.sh(&format!("kill -{signal} {}", running.id())).exits(0);
        Ran::of(running).exits(status);
        eventually(|| scratch.processes().is_empty());
        assert_eq!(newest(&scratch)["state"], "interrupted");
        scratch.worker("echo 2 >n").run(&["resume", &id]).exits(0);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn no_daemon_of_a_check_or_a_worker_outlives_a_run_that_ends_well() {
    for sandbox in ["landlock", "none"] {
        let scratch = Scratch::new();
        let name = scratch.root.display();
        let daemon = format!("set -m; (exec -c -a {name} sleep 600 &>/dev/null &)");
        let check = format!("{daemon}; test -e made");
        scratch.seed(&json!([{"description": "It is made", "verify_command": check}]));
        scratch.worker(&format!("{daemon}; touch made")).configure("checks.sandbox", sandbox);
        scratch.run_checks_only().exits(0);
        assert_eq!(scratch.processes(), [""; 0], "{sandbox}");
    }
}

#[test]
fn a_signal_is_served_while_git_is_busy() {
    let run = ["run", "seed.yaml", "--checks-only"].as_slice();
    // The filter never ends, so neither would the snapshot or the checkout that it is run for.
    for (direction, command) in [
        ("smudge", run),
        ("clean", run),
        ("clean", &["detect"]),
        ("clean", &["auto", "count further"]),
        ("clean", &["init", "start", "count further"]),
    ] {
        let (server, scratch) = (Server::start(|_, _| (200, json!({}))), counting("echo 2 >n"));
        scratch.write("../filter", server.tell() + "tell busy; exec -a \"$0\" sleep 600");
        let filter = format!("git config filter.slow.{direction} \"bash $(realpath ../filter)\"");
        scratch.write(".gitattributes", "new filter=slow").write("new", "x").sh(&filter).exits(0);
        let running = scratch.command(PROGRAM).args(command).spawn().unwrap();
        eventually(|| !server.told().is_empty());
        scratch.sh(&format!("kill -INT {}", running.id())).exits(0);
        Ran::of(running).exits(130);
        eventually(|| scratch.processes().is_empty());
    }
}

#[test]
fn a_detached_run_can_be_followed_cancelled_and_resumed() {
    let server = Server::start(|_, _| (200, json!({})));
    let scratch = hanging(&server);
    let id =
        scratch.run(&["run", "seed.yaml", "--checks-only", "--detach", "--json"]).exits(0).id();
    assert_eq!(scratch.run(&["job", "status", &id, "--json"]).exits(0).json()["state"], "running");
    eventually(|| !server.told().is_empty());
    scratch.run(&["job", "wait", &id, "--timeout-seconds", "0"]).exits(4);
    scratch
        .run(&["cancel", "execution", "--all", "--reason", "wrong Seed"])
        .exits(0)
        .says("cancelled");
    eventually(|| scratch.processes().is_empty());
    scratch.run(&["job", "result", &id]).exits(130).says("wrong Seed");
    assert_eq!(
        scratch.run(&["job", "events", &id, "--since", "1", "--limit", "1", "--json"]).json()[0]["type"],
        "base_taken"
    );

    scratch.worker("echo 2 >n").run(&["resume", &id]).exits(0);
    let other =
        scratch.run(&["run", "seed.yaml", "--checks-only", "--detach", "--json"]).exits(0).id();
    assert_eq!(
        scratch.run(&["job", "wait", &other, "--json"]).exits(0).json()["verdict"],
        "approved"
    );
}

#[test]
fn two_runs_share_a_repository_and_a_new_home() {
    let scratch = counting("echo 2 >n");
    for running in [start(&scratch, &["--checks-only"]), start(&scratch, &["--checks-only"])] {
        Ran::of(running).exits(0);
    }
    assert_eq!(scratch.sh("git branch --list 'ooo/*' | wc -l").stdout.trim(), "2");
}

#[test]
fn a_full_disk_is_no_verdict() {
    let scratch = counting("echo 2 >n; head -c 6000000 /dev/urandom >big");
    if !scratch.has("unshare -rm mount -t tmpfs none ~") {
        return;
    }
    let script = r#"cp -r ~/.ouroboros ../state; mount -t tmpfs -o size=4m none ~; cp -r ../state ~/.ouroboros
        $OUROBOROS run seed.yaml --checks-only --json; echo "first: $?"; mount -o remount,size=64m ~
        $OUROBOROS resume $($OUROBOROS resume | cut -d' ' -f1)"#;
    scratch
        .write("../script", script)
        .sh("unshare -rm bash ../script")
        .exits(0)
        .says("space")
        .says("first: 1")
        .says("approved");
}

/// Every phase at work: authored checks, a plan, parallel units, a retry, a conflict, a judge and a
/// vote.
fn busy(server: &Server) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("list", "0\n").write(".ouroboros/mechanical.toml", "test = 'grep -qx 0 list'");
    scratch.seed(&json!(["list has 1", "list has 2", "f3 exists"])).commit();
    let commands = ["grep -x 1 list", "grep -x 2 list", "ls f3"];
    let criteria: Vec<_> = (1..)
        .zip(commands)
        .map(|(n, command)| json!({"number": n, "cases": [{"command": command}]}))
        .collect();
    let mut judgement = content_judge(3);
    judgement["uncertainty"] = json!(0.5);
    for (role, reply) in [
        ("check-author", json!({"criteria": criteria})),
        (
            "planner",
            json!({"units": [{"criteria": [1]}, {"criteria": [2]}, {"criteria": [3], "needs": [1]}]}),
        ),
        ("judge", judgement),
        ("voter", json!({"approve": true, "reason": "Fine."})),
    ] {
        scratch.role(role, &format!("{}tell {role}\n{}", server.tell(), say(&reply)));
    }
    let worker = r#"tell unit-$OUROBOROS_CRITERIA-$OUROBOROS_ATTEMPT
        if [ $OUROBOROS_CRITERIA = 3 ]; then [ $OUROBOROS_ATTEMPT = 1 ] || touch f3; exit 0; fi
        sorted=$({ grep '^[0-9]' list; echo $OUROBOROS_CRITERIA; } | sort -u); echo "$sorted" >list"#;
    scratch.worker(&(server.tell() + worker));
    scratch
}

/// `KILL_POINTS=200` makes it the full test.
#[test]
fn a_run_that_is_killed_anywhere_resumes_to_the_same_end() {
    let points: u32 = std::env::var("KILL_POINTS").map_or(8, |points| points.parse().unwrap());
    let tree = |scratch: &Scratch, ran: &Ran| {
        scratch.sh(&format!("git rev-parse ooo/{}^{{tree}}", ran.id())).exits(0).stdout
    };
    let scratch = busy(&Server::start(|_, _| (200, json!({}))));
    let began = Instant::now();
    let whole = Ran::of(start(&scratch, &[])).exits(0);
    let (duration, expected) = (began.elapsed(), tree(&scratch, &whole));

    let mut last_steps = std::collections::BTreeMap::<String, usize>::new();
    for point in 0..points {
        let server = Server::start(|_, _| (200, json!({})));
        let scratch = busy(&server);
        let mut running = start(&scratch, &[]);
        // Multiples of the golden ratio spread evenly, however many there are.
        std::thread::sleep(duration.mul_f64((f64::from(point + 1) * 0.618_033_988_75).fract()));
        running.kill().unwrap();
        running.wait().unwrap();
        eventually(|| scratch.processes().is_empty());

        let Some(id) = newest(&scratch)["session_id"].as_str().map(String::from) else {
            assert!(server.told().is_empty());
            *last_steps.entry("nothing".into()).or_default() += 1;
            continue;
        };
        let events = scratch.run(&["job", "events", &id, "--json"]).json();
        *last_steps
            .entry(events.as_array().unwrap().last().unwrap()["type"].to_string())
            .or_default() += 1;
        let attempts = scratch
            .events(&id, "attempted")
            .into_iter()
            .map(|a| format!("unit-{}-{}", a["criteria"][0], a["number"]));
        let replies = scratch
            .events(&id, "model_replied")
            .into_iter()
            .map(|reply| reply["role"].as_str().unwrap().to_owned());
        let (mut finished, before): (Vec<_>, _) =
            (attempts.chain(replies).collect(), server.told().len());

        let resumed = scratch.run(&["resume", &id, "--json"]).exits(0);
        assert_eq!(tree(&scratch, &resumed), expected, "point {point}");
        finished.extend_from_slice(&server.told()[before..]);
        for call in &finished {
            let times = finished.iter().filter(|other| *other == call).count();
            assert_eq!(times, if call == "voter" { 3 } else { 1 }, "point {point}: {finished:?}");
        }
        scratch.run(&["replay", &id]).exits(0);
    }
    println!("the last event before each kill: {last_steps:?}");
}

#[test]
fn the_time_between_a_kill_and_a_cancel_is_no_work() {
    let server = Server::start(|_, _| (200, json!({})));
    let scratch = hanging(&server);
    let mut run =
        scratch.command(PROGRAM).args(["run", "seed.yaml", "--checks-only"]).spawn().unwrap();
    eventually(|| !server.told().is_empty());
    run.kill().unwrap();
    run.wait().unwrap();

    let worked = || scratch.run(&["status", "last", "--json"]).json()["active_seconds"].clone();
    let before = worked();
    std::thread::sleep(std::time::Duration::from_millis(1_100));
    scratch.run(&["cancel", "last"]).exits(0).says("cancelled");
    assert_eq!(worked(), before);
}
