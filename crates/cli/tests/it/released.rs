//! Whatever a release has stored goes on in this version, and no finished step is done again.
//!
//! `tools/record_release.py` records the fixtures and describes their files. They are never edited:
//! when one of these tests fails, users have the same state, and it is the product that must
//! change.

use std::collections::BTreeMap;
use std::path::Path;

use ouroboros_core::text;
use serde_json::{Value, json};

use crate::server::Server;
use crate::support::{Ran, Scratch};

const RELEASES: [&str; 1] = ["08969a0"];
const AGENT: &str = include_str!("../../testdata/released-agent.sh");

/// The files at the end of the story `list`, with the work that the user had not committed.
const FILLED_LIST: [(&str, &str); 5] = [
    ("list", "0\n1\n2\n"),
    ("copy", "0\n1\n2\n"),
    ("third", "a first try\n"),
    ("notes", "committed\nuncommitted\n"),
    ("ideas", "untracked\n"),
];

#[derive(Debug, PartialEq)]
struct Row {
    sequence: i64,
    session: String,
    step: Option<String>,
    times: [String; 2],
    event: Value,
}

/// A home and a project as a release left them.
struct Restored {
    scratch: Scratch,
    server: Server,
    recorded: Vec<Row>,
}

/// One fixture from every release, each with the agent set to the `story` that it was recorded
/// with.
fn restored(name: &str, story: &str) -> impl Iterator<Item = Restored> {
    RELEASES.into_iter().map(move |release| {
        println!("{name}, as {release} stored it");
        let testdata = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata");
        Restored::new(&testdata.join(release).join(name), story)
    })
}

fn rows(scratch: &Scratch) -> Vec<Row> {
    let journal = rusqlite::Connection::open(scratch.state("journal.db")).unwrap();
    let all = "SELECT sequence, session, step, began, at, event FROM events ORDER BY sequence";
    let mut statement = journal.prepare(all).unwrap();
    let rows = statement.query_map([], |row| {
        Ok(Row {
            sequence: row.get(0)?,
            session: row.get(1)?,
            step: row.get(2)?,
            times: [row.get(3)?, row.get(4)?],
            event: serde_json::from_str(&row.get::<_, String>(5)?).unwrap(),
        })
    });
    rows.unwrap().map(Result::unwrap).collect()
}

/// A fetch would bring only what the refs hold, and the release also relies on commits that none
/// does.
fn unbundle(scratch: &Scratch, bundle: &Path, git_folder: &Path) {
    let script = r#"git init -q --bare -b main
        git bundle unbundle "$0" | grep -v ' refs/dangling/' |
            while read -r commit name; do git update-ref "$name" "$commit"; done"#;
    fs_err::create_dir_all(git_folder).unwrap();
    let mut bash = scratch.command("bash");
    bash.args(["-eo", "pipefail", "-c", script]).arg(bundle).current_dir(git_folder);
    Ran::of(bash.spawn().unwrap()).exits(0);
}

impl Restored {
    fn new(fixture: &Path, story: &str) -> Self {
        let scratch = Scratch::new();
        let folder_key = &text::digest(scratch.project.to_str().unwrap())[..16];
        let filled_in = |name: &str| {
            scratch
                .read(fixture.join(name))
                .replace("@ROOT@", scratch.root.to_str().unwrap())
                .replace("@FOLDER_KEY@", folder_key)
        };
        let files: BTreeMap<String, String> =
            serde_json::from_str(&filled_in("files.json")).unwrap();
        for (path, content) in files {
            scratch.write(scratch.root.join(path), content);
        }
        let journal = rusqlite::Connection::open(scratch.state("journal.db")).unwrap();
        journal.execute_batch(&filled_in("journal.sql")).unwrap();

        if fixture.join("project.bundle").exists() {
            unbundle(&scratch, &fixture.join("project.bundle"), &scratch.project.join(".git"));
            scratch.sh("git config core.bare false && git reset -q").exits(0);
        } else {
            let history = scratch.state(&format!("history/{folder_key}.git"));
            unbundle(&scratch, &fixture.join("history.bundle"), &history);
        }

        let server = Server::start(|_, _| (200, json!({})));
        let restored = Self { recorded: rows(&scratch), scratch, server };
        restored.install_agent(story, "");
        restored
    }

    /// `before_each` is Bash that runs at the start of every call.
    fn install_agent(&self, story: &str, before_each: &str) {
        let tell = self.server.tell();
        // A host that has failed is asked for its version, which is no call.
        let start = "#!/usr/bin/env bash\n[ \"$1\" != --version ] || exit";
        let agent = format!("{start}\nstory={story}\n{tell}{before_each}\n{AGENT}");
        self.scratch.write("../agent.sh", &agent).write("../hosts/claude", &agent);
        self.scratch.sh("chmod +x ../hosts/claude").exits(0);
    }

    /// The id of the recorded session of this kind.
    fn id(&self, kind: &str) -> &str {
        &self.recorded.iter().find(|row| row.session.starts_with(kind)).unwrap().session
    }

    #[track_caller]
    fn json(&self, arguments: &[&str]) -> Value {
        self.scratch.run(&[arguments, &["--json"]].concat()).exits(0).json()
    }

    fn refs(&self) -> String {
        self.scratch.sh("git for-each-ref --format='%(refname)'").exits(0).stdout
    }

    /// The agent has had just these `calls`, the recorded events stand, and no check has run again.
    #[track_caller]
    fn assert_only_new_work(&self, calls: &[&str]) {
        assert_eq!(self.server.told(), calls);
        let mut kept = rows(&self.scratch);
        let added = kept.split_off(self.recorded.len().min(kept.len()));
        assert_eq!(kept, self.recorded);

        // A check that runs again has another key, so it is known by what it prints.
        let checks = |rows: &[Row]| -> Vec<(String, String)> {
            let ran = rows.iter().filter(|row| row.event["type"] == "check_ran");
            ran.map(|row| {
                let output = row.event["data"]["output"].as_str().unwrap();
                let signature = output.lines().find(|line| line.contains(" on ")).unwrap();
                (row.session.clone(), signature.into())
            })
            .collect()
        };
        let recorded = checks(&self.recorded);
        for check in checks(&added) {
            assert!(!recorded.contains(&check), "{check:?} has run again");
        }
    }

    #[track_caller]
    fn assert_replays(&self, id: &str) {
        let replay = self.json(&["replay", id]);
        assert_eq!([&replay["verdict"], &replay["divergence"]], [&json!("approved"), &Value::Null]);
    }

    #[track_caller]
    fn assert_files(&self, files: &[(&str, &str)]) {
        for (path, content) in files {
            assert_eq!(self.scratch.read(path), *content, "{path}");
        }
    }
}

/// One field of every object in a list.
fn column(objects: &Value, field: &str) -> Value {
    objects.as_array().unwrap().iter().map(|object| object[field].clone()).collect()
}

#[test]
fn a_run_killed_while_resolving_a_conflict_goes_on_from_that_attempt() {
    for stored in restored("killed-in-a-conflict", "list") {
        let id = stored.id("orch_");
        assert_eq!(stored.json(&["status", "executions"])[0]["state"], "interrupted");

        let report = stored.json(&["resume", id]);
        assert_eq!([&report["verdict"], &report["generations"]], [&json!("approved"), &json!(1)]);
        assert_eq!(report["changed_files"], json!(["copy", "list", "third"]));
        stored.assert_replays(id);
        stored.assert_only_new_work(&[
            "generation-1-criterion-2-attempt-2",
            "generation-1-criterion-4-attempt-1",
            "judge",
            "voter",
            "voter",
            "voter",
        ]);
        stored.scratch.run(&["apply", id]).exits(0);
        stored.assert_files(&FILLED_LIST);
    }
}

#[test]
fn a_conflict_that_git_has_pruned_for_want_of_a_ref_is_merged_again() {
    for stored in restored("killed-in-a-conflict", "list") {
        stored.scratch.sh("git repack -qad && git prune").exits(0);
        let id = stored.id("orch_");
        assert_eq!(stored.json(&["resume", id])["verdict"], "approved");
        assert_eq!(stored.server.told()[0], "generation-1-criterion-2-attempt-2");
        stored.scratch.run(&["apply", id]).exits(0);
        stored.assert_files(&FILLED_LIST);
    }
}

#[test]
fn conflict_markers_that_a_release_wrote_never_reach_the_branch() {
    for stored in restored("killed-in-a-conflict", "list") {
        let id = stored.id("orch_");
        let idle = r#"[ "$OUROBOROS_ATTEMPT" = 2 ] && { tell idle; exit 0; }"#;
        stored.install_agent("list", idle);
        assert_eq!(stored.json(&["resume", id])["verdict"], "approved");
        assert_eq!(stored.server.told()[..2], ["idle", "generation-1-criterion-2-attempt-3"]);
        stored.scratch.sh(&format!("git log -p ooo/{id}")).exits(0).never_says("<<<<<<<");
    }
}

#[test]
fn a_run_killed_in_its_vote_asks_only_the_seat_that_had_not_voted() {
    for stored in restored("killed-in-a-vote", "list") {
        let id = stored.id("orch_");
        assert_eq!(stored.json(&["resume", id])["verdict"], "approved");
        stored.assert_replays(id);
        stored.assert_only_new_work(&["voter"]);
        stored.scratch.run(&["apply", id]).exits(0);
        stored.assert_files(&FILLED_LIST);
    }
}

#[test]
fn a_run_paused_in_generation_2_goes_on_from_its_salvaged_files() {
    for stored in restored("paused-in-generation-2", "files") {
        let id = stored.id("orch_");
        assert_eq!(stored.json(&["status", "executions"])[0]["state"], "paused");

        let report = stored.json(&["resume", id]);
        assert_eq!([&report["verdict"], &report["generations"]], [&json!("approved"), &json!(2)]);
        let generations = &stored.json(&["lineage", "show", id])["generations"];
        assert_eq!(column(generations, "verdict"), json!(["rejected", "approved"]));
        stored.assert_replays(id);
        stored.assert_only_new_work(&[
            "generation-2-criterion-2-attempt-1",
            "judge",
            "voter",
            "voter",
            "voter",
        ]);

        // The router knows the project by its path, and adds one lesson to the two that it has.
        let lessons = rows(&stored.scratch).into_iter().filter(|r| r.event["type"] == "learned");
        assert_eq!(lessons.map(|row| row.session).collect::<Vec<_>>(), [stored.id("project_"); 3]);
        stored.scratch.run(&["apply", id]).exits(0);
        stored.assert_files(&[("first", "one\n"), ("second", "two\n")]);
    }
}

#[test]
fn an_auto_that_awaits_an_answer_takes_it_and_keeps_its_guesses() {
    for stored in restored("auto-awaiting-an-answer", "greeting") {
        let id = stored.id("auto_");
        let waiting = stored.scratch.run(&["auto", "--resume", id, "--json"]).exits(4).json();
        assert_eq!(column(&waiting["questions"], "text"), json!(["Which account does it use?"]));
        stored.assert_only_new_work(&[]);

        let done = stored.json(&["auto", "--resume", id, "--answer", "A guest account"]);
        assert_eq!([&done["verdict"], &done["grade"]], ["approved", "A"]);
        assert_eq!(column(&done["guesses"], "value"), json!(["POSIX sh", "To standard output"]));
        stored.assert_only_new_work(&[
            "interviewer",
            "seed-writer",
            "check-author",
            "generation-1-criterion-1-attempt-1",
            "judge",
        ]);
        stored.scratch.run(&["apply", done["session_id"].as_str().unwrap()]).exits(0);
        stored.assert_files(&[("greet.sh", "echo hello\n")]);
    }
}

#[test]
fn a_half_answered_interview_asks_the_rest_and_ends_in_a_seed_with_every_answer() {
    for stored in restored("half-answered-interview", "greeting") {
        let id = stored.id("interview_");
        assert_eq!(stored.json(&["init", "list"])[0]["answers"], 1);
        let standing = stored.json(&["interview", "--resume", id, "--round"]);
        assert_eq!(
            column(&standing["questions"], "text"),
            json!(["Where does it print?", "Which account does it use?"])
        );
        stored.assert_only_new_work(&[]);

        stored.json(&[
            "interview",
            "--resume",
            id,
            "--answer",
            "/1",
            "--answer",
            "A guest account",
        ]);
        let written = stored.json(&["seed", id]);
        let seed = &stored.json(&["seed", "check", written["seed_path"].as_str().unwrap()])["seed"];
        assert_eq!(
            column(&seed["requester_answers"], "answer"),
            json!(["Dash, please", "To standard output", "A guest account"])
        );
        assert_eq!(seed["acceptance_criteria"][0]["description"], "greet.sh prints hello");
        stored.assert_only_new_work(&["interviewer", "seed-writer"]);
    }
}

#[test]
fn an_approved_run_is_replayed_shown_applied_and_cleaned_up() {
    for stored in restored("approved", "list") {
        let (id, scratch) = (stored.id("orch_"), &stored.scratch);
        stored.assert_replays(id);
        let report = stored.json(&["status", "execution", id]);
        assert_eq!([&report["state"], &report["verdict"]], ["completed", "approved"]);
        assert_eq!(column(&report["criteria"], "evidence"), json!(vec!["proved"; 4]));
        assert_eq!(report["changed_files"], json!(["copy", "list", "third"]));
        assert_eq!(report["consensus"]["trigger"], "stage2_uncertainty");
        scratch.run(&["status", "execution", id]).exits(0).says("copy has 2");
        scratch.run(&["report", id, "--html", "../report.html"]).exits(0);
        assert!(scratch.read("../report.html").contains("copy has 2"));
        assert_eq!(stored.json(&["resume", id])["verdict"], "approved");
        assert_eq!(rows(scratch), stored.recorded);

        let refs = stored.refs();
        scratch.run(&["cleanup"]).exits(0);
        assert!(stored.refs() == refs && refs.contains(id), "unapplied work must stay: {refs}");
        scratch.run(&["apply", id]).exits(0);
        stored.assert_only_new_work(&[]);
        scratch.run(&["cleanup", "--older-than", "0"]).exits(0);
        assert_eq!(stored.refs(), "refs/heads/main\n");
        assert_eq!(stored.json(&["status", "executions"]), json!([]));
        stored.assert_files(&FILLED_LIST);
    }
}

#[test]
fn an_approved_run_in_a_folder_without_git_finds_its_history() {
    for stored in restored("approved-without-git", "greeting") {
        let (id, scratch) = (stored.id("orch_"), &stored.scratch);
        stored.assert_replays(id);
        assert_eq!(stored.json(&["status", "execution", id])["changed_files"], json!(["greet.sh"]));
        scratch.run(&["apply", id]).exits(0);
        stored.assert_only_new_work(&[]);
        scratch.run(&["cleanup", "--older-than", "0"]).exits(0);
        assert_eq!(stored.json(&["status", "executions"]), json!([]));
        stored.assert_files(&[("greet.sh", "echo hello\n")]);
        assert!(!scratch.project.join(".git").exists());
    }
}

#[test]
fn a_run_that_a_release_applied_is_cleaned_up_without_force() {
    for stored in restored("applied", "greeting") {
        let id = stored.id("orch_");
        stored.assert_replays(id);
        assert!(stored.refs().contains(id));
        stored.scratch.run(&["apply", id, "--undo"]).exits(2).says("nothing is kept");
        stored.scratch.run(&["cleanup"]).exits(0);
        assert_eq!(stored.refs(), "refs/heads/main\n");
        assert_eq!(stored.json(&["status", "execution", id])["verdict"], "approved");
        stored.assert_only_new_work(&[]);
        stored.assert_files(&[("greet.sh", "echo hello\n")]);
    }
}
