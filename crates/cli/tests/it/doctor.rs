//! `doctor --try`, and what an agent finds in its sandbox.

use serde_json::json;

use crate::agents::install;
use crate::providers::MockModel;
use crate::run::counting;
use crate::support::{Scratch, say};

#[test]
fn a_trial_says_its_cost_and_passes_with_an_agent_that_works() {
    let scratch = Scratch::new();
    let script = json!({
        "# Worker": [
            {"tool": "edit", "args": {"path": "hello.txt", "new": "hello"}},
            {"tool": "run", "args": {"command": "sh try.sh"}},
            {"text": "Done."},
        ],
        "# Reviewer": [{"tool": "read", "args": {"path": "word.txt"}}, {"text": "<word[0-9a-f]{6}>"}],
    });
    let _mock = MockModel::start(&scratch, "anthropic/claude-x", &script);
    let trial = scratch.run(&["doctor", "--try", "--json"]).exits(0).says("a few cents").json();
    assert_eq!(
        (trial["steps"].as_array().unwrap().len(), &trial["usage"]["calls"]),
        (7, &json!(5))
    );
    assert_eq!(scratch.run(&["status", "executions", "--json"]).json(), json!([]));
}

#[test]
fn a_trial_gives_a_command_the_variables_of_any_attempt() {
    let scratch = Scratch::new();
    let work =
        "[ \"$OUROBOROS_CRITERIA $OUROBOROS_ATTEMPT $OUROBOROS_GENERATION\" = '1 1 1' ] || exit 9
                echo hello > hello.txt; sh try.sh";
    scratch.worker(work).role("reviewer", r#"echo "{\"word\": \"$(cat word.txt)\"}""#);
    scratch.run(&["doctor", "--try"]).exits(0);
}

#[test]
fn a_trial_names_what_was_denied() {
    let denial = json!({"tool_name": "Bash", "tool_input": {"command": "sh try.sh"}});
    let refused =
        json!({"type": "result", "result": "Bash is off.", "permission_denials": [denial]});
    for (work, transcript, words) in [
        (
            format!("touch hello.txt; {}exit", say(&refused)),
            "success",
            "permission for: Bash sh try.sh",
        ),
        ("touch hello.txt; TMPDIR=/nowhere sh try.sh".into(), "success", "temporary file mktemp"),
        ("sh try.sh".into(), "success", "it wrote no file"),
        (String::new(), "error-401", "Run `claude` and log in"),
    ] {
        let scratch = Scratch::new();
        install(&scratch, "claude", &work, transcript);
        scratch.run(&["doctor", "--try"]).exits(1).says(words);
    }
}

#[test]
fn a_host_has_temporary_folders_and_no_server_under_it_offers_tools() {
    let scratch = counting("");
    let work = r#"touch "$CLAUDE_CODE_TMPDIR/a" "${TMPPREFIX:-/tmp/zsh}1" &&
        test -e "$TMPDIR/.ouroboros-no-nesting" && echo 2 >n"#;
    install(&scratch, "claude", work, "success");
    for sandbox in ["auto", "none"] {
        scratch.configure("checks.sandbox", sandbox).run_checks_only().exits(0);
    }
    scratch.sh("touch $TMPDIR/.ouroboros-no-nesting; $OUROBOROS mcp info").says("0 are listed");
}

#[test]
fn gemini_takes_a_seat_unasked_only_with_a_key_and_gets_its_prompt_unexpanded() {
    let mut scratch = counting("");
    install(&scratch, "claude", "", "success");
    install(&scratch, "gemini", r"grep -qF 'ann\@n' && echo 2 >n", "success");
    scratch.run(&["status", "health"]).never_says("Gemini");
    scratch.set_env("GEMINI_API_KEY", "dummy-key-1234");
    scratch.run(&["status", "health"]).says("Gemini");

    scratch.seed(&json!([{"description": "Tell ann@n", "verify_command": "grep 2 n"}]));
    scratch.run(&["run", "seed.yaml", "--checks-only", "--runtime", "gemini"]).exits(0);
}
