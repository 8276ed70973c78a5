//! The report and the dashboard, as text. `tools/pages.py` looks at them in a browser.

use std::io::{BufRead, BufReader, Read, Write};

use serde_json::json;

use crate::contract::{RIGHT, case, doubling};
use crate::support::{PROGRAM, Scratch};
use crate::tui::HOSTILE;

fn rejected() -> (Scratch, String) {
    let scratch = Scratch::new();
    let criteria = json!([
        {"description": HOSTILE, "verify_command": "echo plugh-$((6 * 7)); test -e made", "output_assertion": "plugh-42"},
        {"description": "It is never met", "verify_command": "test -e xyzzy", "depends_on": []},
    ]);
    scratch.seed(&criteria).commit().worker("echo '</pre><img src=x>' > made");
    let id = scratch.run_checks_only().exits(1).id();
    (scratch, id)
}

#[test]
fn a_report_keeps_text_as_text_and_checks_hidden_unless_asked() {
    let (scratch, id) = rejected();
    scratch.run(&["report", &id, "--html", "r.html", "--markdown", "r.md"]).exits(0);
    let (page, description) = (scratch.read("r.html"), scratch.read("r.md"));
    for absent in
        ["plugh", "xyzzy", "\u{1b}", "<script>", "<img src=x", scratch.root.to_str().unwrap()]
    {
        assert!(!page.contains(absent) && !description.contains(absent), "{absent}");
    }
    assert!(page.contains("&lt;img src=x&gt;") && page.find("rejected") < page.find("Criteria"));
    let row = r"| 1 | \<script\>alert(1)\</script\> \| `a\|b` `@octocat` 한국어 👩‍👩‍👧 | ✓ proved |";
    assert!(description.contains(row), "{description}");

    scratch.run(&["report", &id, "--show-checks"]).exits(0).says("    $ test -e xyzzy");
    scratch.sh("rm -rf .git").exits(0);
    scratch.run(&["report", &id, "--html", "r.html", "--show-checks"]).exits(0);
    assert!(scratch.read("r.html").contains("plugh-42"), "a lost repository costs only the diff");
    scratch.run(&["report", "orch_none"]).exits(2).says("status executions");
}

#[test]
fn the_markdown_sums_up_the_change_with_its_constraints_and_guesses() {
    let scratch = Scratch::new();
    let folder = scratch.sh("pwd -P").exits(0).stdout.trim().to_owned();
    let seed = json!({
        "goal": "Tidy up",
        "constraints": [format!("Keep {folder}/kept.txt short"), "Pass `test -e plugh.txt`"],
        "assumptions": ["Nobody reads old.txt"],
        "acceptance_criteria": [
            {"description": "It is tidy", "verify_command": "test -e plugh.txt", "guessed": true},
        ],
    });
    scratch.write("kept.txt", "a\nb\n").write("old.txt", "c\n").commit();
    scratch.worker(
        "rm old.txt; printf 'a\\nd\\ne\\n' >kept.txt; echo f >plugh.txt; chmod +x plugh.txt",
    );
    let id = scratch.write("seed.yaml", seed.to_string()).run_checks_only().exits(0).id();

    let report = scratch.run(&["report", &id, "--markdown"]).exits(0);
    report
        .says("3 files, with 3 lines added and 2 removed.")
        .says("| kept.txt | changed | +2 −1 | criterion 1 |")
        .says("| old.txt | deleted | +0 −1 | criterion 1 |")
        .says("| plugh.txt | new, executable | +1 −0 | criterion 1 |")
        .says("### Constraints\n\n- Keep \\[project\\]/kept.txt short")
        .says("### Guesses\n\n- Nobody reads old.txt\n- Criterion 1 rests on an answer")
        .never_says("test -e")
        .never_says(&folder);
}

#[test]
fn the_markdown_names_a_repaired_check_and_gives_the_reason_only_if_asked() {
    let scratch = doubling(&[case(21, 41)], RIGHT);
    let repaired = json!({"cases": [case(21, 42)]});
    scratch.reply(
        "arbiter",
        &json!({"ruling": "repair", "reason": "Twice 21 is 42", "repaired": repaired}),
    );
    let id = scratch.run(&["run", "seed.yaml", "--json"]).exits(0).id();

    let line = "### Repaired checks\n\n- Check 1.1, of criterion 1, was found wrong and repaired.";
    scratch.run(&["report", &id, "--markdown"]).exits(0).says(line).never_says("Twice");
    scratch.run(&["report", &id, "--show-checks"]).exits(0).says(&format!("{line} Twice 21"));
}

#[test]
fn the_dashboard_needs_its_token_and_its_host_and_only_reads() {
    let (scratch, id) = rejected();
    let mut server = scratch.command(PROGRAM).arg("dashboard").spawn().unwrap();
    let url = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (address, token) = url.trim_start_matches("http://").split_once('/').unwrap();
    let ask = |request: &str, host: &str| {
        let (mut stream, mut reply) =
            (std::net::TcpStream::connect(address).unwrap(), String::new());
        write!(stream, "{request} HTTP/1.0\r\nHost: {host}\r\n\r\n").unwrap();
        stream.read_to_string(&mut reply).unwrap();
        reply
    };
    for (request, host, status) in [
        (format!("GET /{token}"), address, "200"),
        (format!("GET /{token}run/{id}"), address, "200"),
        (format!("GET /{token}log/{id}?q=merged"), address, "200"),
        (format!("GET /{token}settings"), address, "200"),
        (format!("GET /{token}run/orch_none"), address, "404"),
        (format!("GET /{}", token.trim_end_matches('/')), address, "307"),
        ("GET /guess".into(), address, "403"),
        (format!("POST /{token}run/{id}"), address, "405"),
        (format!("GET /{token}"), "rebound.example", "403"),
        (format!("GET /guess/run/{id}"), address, "403"),
        ("GET /".into(), address, "403"),
    ] {
        let reply = ask(&request, host);
        assert!(reply[9..].starts_with(status) && !reply.contains("xyzzy"), "{request}: {reply}");
    }
    assert!(address.starts_with("127.0.0.1:"));
    server.kill().unwrap();
    server.wait().unwrap();
}
