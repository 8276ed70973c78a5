//! `auto`, from one sentence to a verdict.

use serde_json::{Value, json};

use crate::briefs::Prompts;
use crate::rounds::{draft, round};
use crate::server::Server;
use crate::support::{PROGRAM, Scratch, content_judge, eventually, say};

const GOAL: &str = "a script that greets";
/// Its own words make `auto` pause for a person, before any model is called.
pub(crate) const RISKY_GOAL: &str = "Greet from the production database, with our credentials";

/// Scripts every role of an `auto` that asks `question` once. The first draft of its Seed has no
/// example, and so needs a repair. Each role first runs the bash in `before_each`.
pub(crate) fn scripted(question: &Value, before_each: &str) -> Scratch {
    let scratch = Scratch::new();
    let either = |word: &str, yes: &Value, no: &Value| {
        format!(
            "{before_each}\nif grep -q '{word}' <<<\"$PROMPT\"; then {} else {} fi",
            say(yes),
            say(no)
        )
    };
    let sound = draft(&[("greet.sh prints hello", "R")]);
    let mut bare = sound.clone();
    bare["acceptance_criteria"][0]["example"].take();
    let case = json!({"command": "sh greet.sh", "stdout": "hello"});
    let checks = json!({"criteria": [{"number": 1, "cases": [case]}]});
    scratch
        .worker(&format!("{before_each}\necho 'echo hello' > greet.sh"))
        .role(
            "interviewer",
            &either("^A1:", &round(0.9, &json!([])), &round(0.5, &json!([question]))),
        )
        .role("seed-writer", &either("no check of its own", &sound, &bare))
        .role("check-author", &format!("{before_each}\n{}", say(&checks)))
        .role("judge", &format!("{before_each}\n{}", say(&content_judge(1))));
    scratch
}

pub(crate) fn language() -> Value {
    json!({"text": "Which language?", "options": ["POSIX sh", "Python"], "section": "constraints"})
}

#[test]
fn one_sentence_becomes_an_approved_branch_with_every_guess_listed() {
    let scratch = scripted(&language(), "");
    let prompts = Prompts::of(&scratch);
    let planned = scratch
        .run(&["auto", GOAL, "--skip-run", "--show-ledger", "--json"])
        .exits(0)
        .says("Repair 1")
        .json();
    assert_eq!([&planned["grade"], &planned["guesses"][0]["value"]], ["A", "POSIX sh"]);
    assert_eq!(
        (planned["ledger"]["sections"].as_array().unwrap().len(), &planned["session_id"]),
        (10, &Value::Null)
    );

    let assumed = "Do not repeat them there:\n- Which language? → POSIX sh";
    assert!(prompts.to("seed-writer")[0].contains(assumed));

    let id = planned["auto_session_id"].as_str().unwrap();
    scratch.run(&["auto", "--resume", id, "--no-wait"]).exits(0);
    let done = scratch.run(&["job", "wait", id, "--json"]).exits(0).json();
    assert_eq!([&done["verdict"], &done["seed_id"]], [&json!("approved"), &planned["seed_id"]]);
    scratch.run(&["status", "auto", id]).exits(0).says("Which language?");
    // To cancel an `auto` that has ended is no error, and changes nothing.
    let after = scratch.run(&["cancel", "execution", id, "--json"]).exits(0).json();
    assert_eq!(after["state"], "completed");
    scratch.run(&["apply", done["session_id"].as_str().unwrap()]).exits(0);
    assert_eq!(scratch.read("greet.sh"), "echo hello\n");
}

#[test]
fn a_criterion_that_rests_on_a_guess_is_built_checked_and_marked() {
    let scratch = scripted(&language(), "");
    let claims = draft(&[("greet.sh prints hello", "R"), ("leave.sh prints bye", "A1")]);
    let checks = [(1, "greet.sh"), (2, "leave.sh")].map(|(number, script)| {
        json!({"number": number, "cases": [{"command": format!("sh {script}")}], "difficulty": "routine"})
    });
    scratch.reply("seed-writer", &claims).reply("check-author", &json!({"criteria": checks}));
    scratch.reply("arbiter", &json!({"ruling": "uphold", "reason": "Right."}));
    let ran = scratch.run(&["auto", GOAL, "--json"]).exits(1);
    let id = ran.id();

    let criteria = &scratch.run(&["status", "execution", &id, "--json"]).json()["criteria"];
    assert_eq!([&criteria[0]["guessed"], &criteria[1]["guessed"]], [false, true]);
    assert_eq!(criteria[1]["evidence"], "failed");
    scratch.run(&["status", "execution", &id]).says("(guessed) leave.sh");
    let auto = ran.json()["auto_session_id"].as_str().unwrap().to_owned();
    scratch.run(&["status", "auto", &auto]).says("Guessed for you");
}

#[test]
fn a_kill_in_any_phase_repeats_only_the_call_that_it_cut_off() {
    let calls = [
        "interviewer",
        "interviewer",
        "seed-writer",
        "seed-writer",
        "check-author",
        "worker",
        "judge",
    ];
    for fatal in 0..calls.len() {
        let server = Server::start(move |_, earlier| {
            if earlier == fatal {
                std::thread::sleep(std::time::Duration::from_mins(1));
            }
            (200, Value::Null)
        });
        let scratch = scripted(&language(), &format!("{}tell $OUROBOROS_ROLE", server.tell()));
        let mut auto = scratch.command(PROGRAM).args(["auto", GOAL]).spawn().unwrap();
        eventually(|| server.told().len() > fatal);
        auto.kill().unwrap();
        auto.wait().unwrap();

        let listed = scratch.run(&["auto", "--status", "--json"]).json();
        assert_eq!(listed[0]["state"], "interrupted");
        scratch
            .run(&["resume", listed[0]["auto_session_id"].as_str().unwrap()])
            .exits(0)
            .says("approved");
        assert_eq!(server.told(), [&calls[..=fatal], &calls[fatal..]].concat());
    }
}

#[test]
fn real_stakes_wait_for_a_person() {
    let flagged =
        json!({"text": "어느 계정을 씁니까?", "options": ["운영 계정"], "stakes": "credentials"});
    for (goal, question, asked) in
        [(GOAL, flagged, "어느 계정"), (RISKY_GOAL, language(), "real stakes")]
    {
        let scratch = scripted(&question, "");
        let paused = scratch.run(&["auto", goal, "--json"]).exits(4).says("will not guess").json();
        assert!(paused["questions"][0]["text"].as_str().unwrap().contains(asked), "{paused}");
        let id = paused["auto_session_id"].as_str().unwrap();
        scratch.run(&["auto", "--resume", id]).exits(4);
        assert!(!scratch.state("seeds").exists());
        scratch
            .run(&["auto", "--resume", id, "--answer", "A fake one"])
            .exits(0)
            .says("Nothing was guessed");
    }
}

#[test]
fn skipping_the_run_outlasts_a_pause_and_one_more_resume_runs_it() {
    let scratch = scripted(&language(), "");
    let paused = scratch.run(&["auto", RISKY_GOAL, "--skip-run", "--json"]).exits(4).json();
    let id = paused["auto_session_id"].as_str().unwrap();
    let runs = || scratch.run(&["status", "executions", "--json"]).json();

    scratch.run(&["auto", "--resume", id]).exits(4);
    let answered = scratch.run(&["auto", "--resume", id, "--answer", "A fake one"]).exits(0);
    answered.says(&format!("`ouroboros auto --resume {id}` runs it"));
    scratch.run(&["resume", id]).exits(0);
    scratch.run(&["auto", "--resume", id, "--skip-run"]).exits(0);
    assert_eq!(runs(), json!([]));

    scratch.run(&["auto", "--resume", id]).exits(0);
    assert_eq!(runs()[0]["verdict"], "approved");
}

#[test]
fn guessing_cannot_make_up_for_a_goal() {
    let scratch = scripted(&language(), "");
    scratch.reply("interviewer", &round(0.1, &json!([language()])));
    scratch.run(&["auto", "something"]).exits(4).says("too little").says("Which language?");
    scratch.reply("interviewer", &round(0.5, &json!([language()])));
    scratch
        .run(&["auto", GOAL])
        .exits(4)
        .says("has not made the request clear")
        .says("Round 3")
        .never_says("Round 4");
    scratch.run(&["auto", GOAL, "--attach-job", "job_1"]).exits(2).says("--resume");
}

#[test]
fn a_requester_command_answers_and_its_failure_keeps_the_guess() {
    let scratch = scripted(&language(), "");
    let answering = r#"sh -c 'grep -q "draft_answer.:.POSIX sh" && echo "{\"answer\": \"Dash\"}"'"#;
    for (command, source) in [
        (answering, "user_preference"),
        ("false", "conservative_default"),
        ("no-such-program", "conservative_default"),
    ] {
        let done = scratch.run(&[
            "auto",
            GOAL,
            "--skip-run",
            "--show-ledger",
            "--requester-command",
            command,
            "--json",
        ]);
        assert_eq!(
            done.exits(0).json()["ledger"]["sections"][4]["entries"][0]["source"],
            source,
            "{command}"
        );
    }
}
