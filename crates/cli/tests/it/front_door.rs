//! What a newcomer meets first: the help, `last`, `status`, completions and a run's summary.

use serde_json::{Value, json};

use crate::rounds::{draft, round};
use crate::support::{Scratch, eventually, file_criterion};

/// A project whose worker makes the file `f`.
fn project(criteria: &Value) -> Scratch {
    let scratch = Scratch::new().with_program_on_path();
    scratch.seed(criteria).write("sub/file", "").commit().worker("touch f");
    scratch
}

/// The commands that a summary or a list gives as the next.
fn next_commands(printed: &str) -> Vec<&str> {
    let commands = printed.lines().filter_map(|line| Some(line.split_once("  # ")?.0));
    commands.map(|line| line.trim().trim_start_matches("Next").trim()).collect()
}

#[test]
fn the_help_begins_with_a_normal_day_and_keeps_the_pool_for_the_long_form() {
    let scratch = Scratch::new();
    for flag in ["-h", "--help"] {
        let help = scratch.run(&[flag]).exits(0).says("Judging").says("man-pages").stdout;
        let day = help.split("Every day:\n").nth(1).unwrap().split("\n\n").next().unwrap();
        let names: Vec<_> = day.lines().filter_map(|line| line.split_whitespace().next()).collect();
        assert_eq!(names, ["auto", "interview", "run", "status", "diff", "revise", "apply"]);
    }
    scratch.run(&["run", "-h"]).exits(0).says("ouroboros run last").never_says("--queue");
    scratch.run(&["run", "--help"]).exits(0).says("ouroboros run last").says("--queue");
}

#[test]
fn last_is_the_latest_run_of_the_project_that_the_user_stands_in() {
    let scratch = project(&json!([file_criterion("f", &[])]));
    scratch.run(&["status", "last"]).exits(2).says("has no run yet");
    let [_, latest] = [(); 2].map(|()| scratch.run_checks_only().exits(0).id());
    // A repository inside the project is another project, and its run is newer still.
    let inner = "mkdir inner; cd inner; git init -q; cp ../seed.yaml .
                 ouroboros diff last; ouroboros run seed.yaml --checks-only --json";
    let other = scratch.sh(inner).exits(0).says("inner has no run yet").id();

    for (line, id) in [
        ("ouroboros status last", &latest),
        ("ouroboros status --json execution last >/dev/null; ouroboros job result last", &latest),
        ("cd sub; ouroboros replay last", &latest),
        ("ouroboros lineage show last", &latest),
        ("ouroboros run --resume=last", &latest),
        ("ouroboros report last", &latest),
        ("cd inner; ouroboros resume last", &other),
        ("ouroboros run --resume last --project-dir inner", &other),
    ] {
        assert_eq!(&scratch.sh(&format!("{line} --json")).exits(0).id(), id, "{line}");
    }

    // The word stays text where no id goes, and keeps its meaning while the command begins a run.
    let revised = scratch.run(&["revise", "last", "last", "--dry-run", "--json"]).exits(0).json();
    assert_eq!(revised["revision"], "last");
    scratch.worker("touch g");
    let revised = scratch.run(&["revise", "last", "add g", "--json"]).exits(0).json();
    assert_eq!(revised["follows"]["session_id"], latest);
    scratch
        .run(&["status"])
        .says(&format!("goes on in {}", revised["session_id"].as_str().unwrap()));
}

#[test]
fn a_file_or_a_lineage_that_is_named_last_keeps_its_name() {
    let scratch = project(&json!([file_criterion("f", &[])]));
    let named = "mv seed.yaml last; ouroboros ralph last --lineage last --checks-only --json";
    let lineage = scratch.sh(named).exits(0).id();
    scratch.run(&["run", "last", "--checks-only"]).exits(0);
    assert_eq!(scratch.run(&["lineage", "show", "last", "--json"]).exits(0).id(), lineage);
}

#[test]
fn status_and_last_lead_from_an_interview_to_its_seed_but_not_to_a_strangers() {
    let scratch = project(&json!([]));
    scratch.run(&["status"]).exits(0).says("Nothing has been run here yet");
    scratch
        .reply("interviewer", &round(0.95, &json!([])))
        .reply("seed-writer", &draft(&[("It drops punctuation", "A1")]));
    scratch.run(&["interview", "a slug tool", "--round"]).exits(0);
    scratch.run(&["interview", "--resume", "last", "--answer", "ASCII only"]).says("clear enough");
    scratch.run(&["status"]).says("ouroboros seed interview_");
    let seed = scratch.run(&["seed", "last", "--json"]).exits(0).json()["seed_id"].clone();
    scratch.run(&["status"]).says(&format!("ouroboros run {}", seed.as_str().unwrap()));
    scratch.run(&["run", "last", "--dry-run"]).exits(0).says("It drops punctuation");

    scratch.sh("mkdir ../other; cd ../other; ouroboros run last").exits(2).says("no stored Seed");
    let amend = "echo '{goal: Other, acceptance_criteria: [It works]}' > ../other/seed.yaml
                 ouroboros seed amend ../other/seed.yaml --goal Another --reason why";
    scratch.sh(amend).exits(0);
    scratch.run(&["run", "last"]).exits(2).says("may not be meant for");
    scratch.run(&["seed", "show", "last"]).exits(0).says("goal: Another");
}

#[test]
fn each_next_step_that_status_gives_can_be_typed_as_it_is() {
    let unchecked = json!({"description": "It is pretty", "depends_on": []});
    let scratch = project(&json!([file_criterion("f", &[]), unchecked]));
    scratch.sh("git config user.name t; git config user.email t@example.invalid").exits(0);
    let id = scratch.run_checks_only().exits(3).id();

    for expected in [format!("accept {id} 2"), format!("apply {id} --commit")] {
        let listed = scratch.run(&["status"]).exits(0).stdout;
        let commands = [format!("ouroboros diff {id}"), format!("ouroboros {expected}")];
        assert_eq!(next_commands(&listed), commands);
        scratch.sh(&commands.join(" && ")).exits(0);
    }
    let status = scratch.run(&["status", "--json"]).exits(0).json();
    assert_eq!(status["runs"][0]["next"][0]["command"], format!("ouroboros pr {id}"));
}

#[test]
fn a_run_that_is_paused_at_a_limit_is_given_a_higher_one() {
    let scratch = project(&json!([file_criterion("f", &[])]));
    scratch.worker("sleep 60");
    scratch.run(&["run", "seed.yaml", "--checks-only", "--max-time", "1"]).exits(4);
    let listed = scratch.run(&["status"]).says("the time limit of 1s").stdout;
    assert!(next_commands(&listed)[0].contains(" --max-time "), "{listed}");
}

#[test]
fn a_summary_starts_with_the_verdict_and_leads_to_what_was_expected() {
    let greets = json!({
        "description": "It greets",
        "verify_command": "cat f; echo hello moon",
        "output_assertion": "hello world",
    });
    let scratch = project(&json!([greets]));
    let line = ["run", "seed.yaml", "--checks-only", "--no-auto-evolve"];
    let ran = scratch.run(&line).exits(1).never_says("hello");
    let labels = ran.stdout.lines().filter_map(|line| line.split(' ').next());
    let labels: Vec<_> = labels.filter(|label| !label.is_empty()).take(4).collect();
    assert_eq!(labels, ["rejected", "Why", "Changed", "Next"], "{}", ran.stdout);

    scratch
        .sh(next_commands(&ran.stdout)[0])
        .exits(0)
        .says("1 of 1 check did not pass")
        .says("Command    cat f; echo hello moon")
        .says("its output contains\n               hello world")
        .says("it printed\n               hello moon");
}

#[test]
fn the_workings_are_shown_only_when_asked_for() {
    let scratch = Scratch::new();
    let (mut plain, mut verbose) = (scratch.run(&["demo"]), scratch.run(&["-v", "demo"]));
    for words in ["frugal", "complexity", "frozen as", "Clarity", "drift"] {
        (plain, verbose) = (plain.never_says(words), verbose.says(words));
    }
}

#[test]
fn bash_completes_commands_flags_ids_and_files() {
    let scratch = project(&json!([file_criterion("f", &[])]));
    let id = scratch.run_checks_only().exits(0).id();
    for (typed, expected) in [
        ("appl", "apply".to_owned()),
        ("run --checks", "--checks-only".into()),
        ("diff or", id.clone()),
        ("status la", "last".into()),
        ("lineage show orch", id),
        ("run see", "seed.yaml".into()),
    ] {
        let script = format!(
            r#". <(ouroboros completions bash)
               COMP_WORDS=(ouroboros {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); COMP_TYPE=9
               function=$(complete -p ouroboros | sed 's/.*-F \([^ ]*\).*/\1/')
               $function ouroboros "${{COMP_WORDS[COMP_CWORD]}}"; echo "${{COMPREPLY[*]}}""#
        );
        assert_eq!(scratch.sh(&script).exits(0).stdout.trim(), expected, "{typed}");
    }
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        scratch.run(&["completions", shell]).exits(0).says("OUROBOROS_COMPLETE");
    }
}

#[test]
fn the_checks_that_are_in_the_way_are_told_from_an_old_failure() {
    let scratch = Scratch::new();
    let unchecked = json!({"description": "It is pretty", "depends_on": []});
    scratch.seed(&json!([file_criterion("f", &[]), unchecked])).worker("touch f");
    scratch.write(".ouroboros/mechanical.toml", "lint = 'echo untidy; false'").commit();
    scratch.run_checks_only().exits(3);

    let shown = scratch.run(&["status", "last", "--checks"]).says("No check speaks against").stdout;
    let (in_the_way, others) = shown.split_once("The other checks").unwrap();
    assert!(in_the_way.contains("It is pretty\n  Unverified it has no check"), "{shown}");
    assert!(others.contains("echo untidy; false  (pre-existing: "), "{shown}");
}

#[test]
fn newer_commits_lead_to_a_rebase_that_works_after_the_commit_too() {
    let scratch = project(&json!([file_criterion("f", &[])]));
    scratch.sh("git config user.name t; git config user.email t@example.invalid").exits(0);
    let id = scratch.run_checks_only().exits(0).id();
    scratch.run(&["status"]).never_says("rebase");
    scratch.write("other", "").commit();
    let listed = scratch.run(&["status"]).stdout;
    assert_eq!(next_commands(&listed)[1], format!("ouroboros rebase {id}"));

    let note = scratch.run(&["apply", "last", "--commit"]).exits(0).says("not the tree").stdout;
    scratch.sh(note.split('`').nth(1).unwrap()).exits(0).says("A rebase of").never_says("Deliver");
    scratch.run(&["status"]).says("It was committed as").never_says("--commit");
}

#[test]
fn a_revision_shows_what_is_new_and_waiting_for_it_shows_progress() {
    let scratch = project(&json!([file_criterion("f", &[])]));
    scratch.run_checks_only().exits(0);
    scratch.run(&["diff", "last", "--new"]).exits(2).says("no earlier run");

    let gate = scratch.root.join("go");
    scratch.worker(&format!("until [ -e {} ]; do sleep 0.1; done; touch g", gate.display()));
    scratch.run(&["revise", "last", "--g is missing", "--detach"]).exits(0).says("`--checks-only`");
    let waiting = ["job", "wait", "last", "--timeout-seconds", "1"];
    eventually(|| scratch.run(&waiting).stderr.contains("attempt 1"));
    scratch.write(gate, "").run(&["job", "wait", "last"]).exits(0).says(" --new ");

    let files = |flags: &str| {
        let listed = scratch.sh(&format!("ouroboros diff last --json {flags}")).exits(0).json();
        listed["files"]
            .as_array()
            .unwrap()
            .iter()
            .map(|file| file["path"].clone())
            .collect::<Value>()
    };
    assert_eq!([files(""), files("--new")], [json!(["f", "g"]), json!(["g"])]);
}

#[test]
fn an_answer_is_confirmed_without_its_round_being_shown_again() {
    let scratch = project(&json!([]));
    let question = |text| json!({"text": text, "section": "outputs", "topic": text});
    scratch.reply("interviewer", &round(0.3, &json!([question("Where?"), question("When?")])));
    scratch.run(&["interview", "a slug tool", "--round"]).exits(0).says("Ambiguity");
    scratch.run(&["status"]).says("ouroboros interview --resume interview_");
    let answered = scratch.run(&["interview", "--resume", "last", "--answer", "Here"]).exits(0);
    answered.says("is saved").says("When?").never_says("Ambiguity");
}
