//! The terminal UI, through a pseudo-terminal.

use std::io::{Read, Write};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};

use ouroboros_core::regex;
use serde_json::json;

use crate::auto::{RISKY_GOAL, language, scripted};
use crate::rounds::{draft, round};
use crate::support::{PROGRAM, Scratch, eventually, file_criterion};

/// Everything that could be taken for more than text.
pub(crate) const HOSTILE: &str =
    "<script>alert(1)</script> \u{1b}[2J\u{1b}]0;title\u{7}| `a|b` @octocat 한국어 👩‍👩‍👧";

pub(crate) struct TestTerminal {
    child: Child,
    /// The last frame that was drawn whole, and every byte so far.
    seen: Arc<Mutex<(String, String)>>,
}

impl TestTerminal {
    pub(crate) fn open(scratch: &Scratch, arguments: &str, (columns, rows): (u16, u16)) -> Self {
        let line = format!(
            "stty cols {columns} rows {rows}; echo $$ >../pid; exec '{PROGRAM}' {arguments}"
        );
        let mut script = scratch.command("timeout");
        script.args(["120", "script", "-qec", &line, "/dev/null"]).env("TERM", "xterm");
        let mut child = script.stdin(Stdio::piped()).spawn().unwrap();
        let (mut output, seen) =
            (child.stdout.take().unwrap(), Arc::<Mutex<(String, String)>>::default());
        let shared = seen.clone();
        std::thread::spawn(move || {
            let (mut terminal, mut bytes) = (
                vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0),
                vec![0; 1 << 16],
            );
            while let Ok(read @ 1..) = output.read(&mut bytes) {
                terminal.process(&bytes[..read]);
                let (frame, all) = &mut *shared.lock().unwrap();
                *all += &String::from_utf8_lossy(&bytes[..read]);
                let end = &all[all.floor_char_boundary(all.len().saturating_sub(20))..];
                if regex!(r"\x1b\[\?25(?:l|h\x1b\[\d+;\d+H)$").is_match(end) {
                    let lines = terminal.screen().rows(0, columns);
                    *frame = lines.map(|line| line.trim_end().to_owned() + "\n").collect();
                }
            }
        });
        Self { child, seen }
    }

    fn frame(&self) -> String {
        self.seen.lock().unwrap().0.clone()
    }

    #[track_caller]
    pub(crate) fn shows(&mut self, words: &str) -> &mut Self {
        let waited =
            std::panic::catch_unwind(|| eventually(|| self.seen.lock().unwrap().0.contains(words)));
        assert!(waited.is_ok(), "no `{words}` in:\n{}", self.frame());
        self
    }

    pub(crate) fn press(&mut self, keys: &str) -> &mut Self {
        self.child.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Its exit status, and all that it wrote, once it has left the terminal as it found it.
    pub(crate) fn ends(&mut self) -> (Option<i32>, String) {
        let status = self.child.wait().unwrap().code();
        eventually(|| self.seen.lock().unwrap().1.contains("\x1b[?1049l"));
        (status, self.seen.lock().unwrap().1.clone())
    }
}

/// The demo's approved run, one that is rejected in its third generation, and an open interview.
fn history() -> Scratch {
    let mut scratch = Scratch::new();
    scratch.run(&["demo", "--keep", "../demo"]).exits(0);
    scratch.sh("ln -s $PWD/../demo/state ~/.ouroboros && rm ~/.ouroboros/settings.yaml").exits(0);
    let criteria = ["g1", "g2", "g3", "never"].map(|name| file_criterion(name, &[]));
    scratch.seed(&json!(criteria)).commit().worker("echo done > g$OUROBOROS_GENERATION");
    scratch.configure("execution.ac_retry_attempts", "0");
    scratch.run(&["run", "seed.yaml", "--checks-only", "--sequential"]).exits(1);
    let questions = json!([{"text": "Who reads the notes?", "options": ["Only me", "My team"]}]);
    scratch.reply("interviewer", &round(0.5, &questions));
    scratch.run(&["interview", "a notes app", "--round"]).exits(0);
    // The settings would show the scratch folder's name.
    scratch.configure("orchestrator.command", "[my-agent]");
    scratch.env.retain(|(name, _)| !name.ends_with("CLI_PATH"));
    scratch
}

#[test]
fn every_screen_in_a_narrow_and_a_wide_terminal() {
    if !Scratch::new().has("script --version") || !Scratch::new().has_sandbox() {
        return;
    }
    let scratch = history();
    let mut settings = insta::Settings::clone_current();
    for (changing, fixed) in [
        (r"[0-9a-f]{12}", "xxxxxxxxxxxx"),
        (r"\d{8}_\d{6}\w*[ ─]+", "YYYYMMDD_hhmmss "),
        (r"[A-Z][a-z]{2} \d\d \d\d:\d\d", "Mon DD hh:mm"),
        (r"\d\d:\d\d:\d\d", "hh:mm:ss"),
        (r"Time \d:\d\d", "Time m:ss"),
        // Checks run side by side, so their events come in any order.
        (r"check (?:failed|passed) +(?:criterion|project's)[^│]*", "a check's event "),
    ] {
        settings.add_filter(changing, fixed);
    }
    let _bound = settings.bind_to_scope();
    for size in [(80, 24), (140, 36)] {
        let mut screen = TestTerminal::open(&scratch, "tui monitor", size);
        for (name, keys, sign) in [
            ("sessions", "", "Enter open"),
            ("interview", "\r", "Who reads"),
            ("run-rejected", "sj\r", "Units and criteria"),
            ("lineage", "e", "Criteria by generation"),
            ("run-approved", "sj\r", "A apply"),
            ("criterion", "jjj\r", "Criterion 2 of 3"),
            ("whole-run", "[[", "Spend"),
            ("log", "l", "Events"),
            ("settings", "4", "Enter change"),
            ("help", "?", "Keys"),
        ] {
            let frame = screen.press(keys).shows(sign).frame();
            insta::assert_snapshot!(format!("{name}-{}", size.0), frame);
        }
        assert_eq!(screen.press("qq").ends().0, Some(0));
    }
}

#[test]
fn the_lineage_and_the_log_say_what_happened() {
    let scratch = Scratch::new();
    if !scratch.has("script --version") {
        return;
    }
    let never_met = json!([{"description": "It is never met", "verify_command": "test -e never"}]);
    scratch.seed(&never_met).commit().worker("touch draft-$OUROBOROS_GENERATION");
    let id = scratch.run(&["run", "seed.yaml", "--checks-only", "--json"]).exits(1).id();

    let mut screen = TestTerminal::open(&scratch, &format!("tui {id}"), (80, 24));
    screen.shows("Units and criteria").press("e").shows("draft-3 (new)");
    screen.shows("every generation allowed").shows("The verdict");
    screen.press("l/criterion 1\r").shows("criterion 1, check 1.1, on unit 1, attempt 1");
    screen.press("/ and nothing else\r").shows("No event has these words");
    assert_eq!(screen.press("q").ends().0, Some(0));
}

#[test]
fn a_live_run_is_cancelled_resumed_paused_and_applied() {
    let scratch = Scratch::new();
    if !scratch.has("script --version") {
        return;
    }
    scratch.seed(&json!([file_criterion("f1", &[]), file_criterion("f2", &[1])])).commit();
    let gate = scratch.root.join("go");
    let worker = format!("until [ -e {} ]; do sleep 0.05; done", gate.display());
    scratch.worker(&format!("{worker}; touch f$OUROBOROS_CRITERIA"));
    let id =
        scratch.run(&["run", "seed.yaml", "--checks-only", "--detach", "--json"]).exits(0).id();
    let state = || scratch.run(&["job", "status", &id, "--json"]).json()["state"].take();

    let mut screen = TestTerminal::open(&scratch, "monitor", (100, 30));
    screen.shows("● running").press("\r").shows("attempt 1 for").shows("frugal tier");
    screen.press("c").shows("Cancel this run?").press("n").shows("p pause");
    screen.press("cy").shows("! cancelled").shows(&format!("ouroboros resume {id}"));
    screen.press("r").shows("attempt 1 for").press("q").ends();
    assert_eq!(state(), "running", "leaving stops nothing");

    let mut screen = TestTerminal::open(&scratch, &format!("tui {id}"), (100, 30));
    screen.shows("attempt 1 for").press("p").shows("pausing");
    scratch.write(&gate, "");
    screen.shows("! paused").shows("you asked for a pause");
    assert_eq!(scratch.events(&id, "attempted").len(), 1, "the attempt in flight is kept");
    screen.press("r").shows("✓ approved").press("A").shows("Change 2 files");
    screen.press("y").shows("The work is in your files").press("q").ends();
    assert!(scratch.project.join("f2").exists());
}

#[test]
fn an_interview_is_answered_and_finished() {
    let scratch = Scratch::new();
    if !scratch.has("script --version") {
        return;
    }
    let questions =
        json!([{"text": "Who reads?", "options": ["Me", "My team"]}, {"text": "Where?"}]);
    scratch.worker("").reply("interviewer", &round(0.5, &questions));
    scratch.run(&["interview", "notes", "--round"]).exits(0);
    scratch
        .reply("interviewer", &round(0.95, &json!([])))
        .reply("seed-writer", &draft(&[("It lists", "A1")]));

    let mut screen = TestTerminal::open(&scratch, "tui", (80, 24));
    screen.shows("! open").press("\r").shows("Who reads?").press("j\r").shows("Where?");
    screen
        .press("\r")
        .shows("Enter go ahead")
        .press("\x1b[200~in q\rfiles\x1b[201~\r")
        .shows("Finish");
    screen
        .press("jj\r")
        .shows("Is this the goal?")
        .press("\x15Keep notes\r")
        .shows("It is written");
    let id = regex!(r"seed_\w+").find(&screen.frame()).unwrap().as_str().to_owned();
    screen.press("q").ends();
    scratch.run(&["seed", "show", &id]).says("Keep notes").says("My team");
    scratch.run(&["ledger", &id, "--json"]).says(r"in q\nfiles");
}

#[test]
fn an_auto_that_skips_its_run_still_does_after_an_answer() {
    let scratch = scripted(&language(), "");
    if !scratch.has("script --version") {
        return;
    }
    let paused = scratch.run(&["auto", RISKY_GOAL, "--skip-run", "--json"]).exits(4).json();
    let id = paused["auto_session_id"].as_str().unwrap();

    let mut screen = TestTerminal::open(&scratch, &format!("tui {id}"), (80, 24));
    screen.shows("real stakes").press("\r").shows("Enter go ahead");
    screen.press("A fake one\r").shows("It is written").press("rq").ends();
    scratch.run(&["job", "wait", id]).exits(0);
    assert_eq!(scratch.run(&["status", "executions", "--json"]).json(), json!([]));
}

#[test]
fn a_criterion_is_accepted_a_lineage_rewound_and_a_setting_changed() {
    let scratch = Scratch::new();
    if !scratch.has("script --version") {
        return;
    }
    scratch.seed(&json!([file_criterion("f", &[]), "It looks good"])).commit().worker("touch f");
    let id = scratch.run_checks_only().exits(3).id();
    let mut screen = TestTerminal::open(&scratch, &format!("tui {id}"), (80, 24));
    screen.shows("! unverified").press("A").shows("it is not approved");
    screen.press("a").shows("Accept criterion 2").press("I looked\r").shows("✓ approved");
    screen.press("ew").shows("Go on from generation 1?").press("y").shows("will descend");
    screen.press("l/accepted\r").shows("1 of 1").press("\r").shows("I looked");
    screen
        .press("4\r")
        .shows("Enter go ahead")
        .press("\x15codex\r")
        .shows("Saved")
        .press("q")
        .ends();
    scratch.run(&["config", "show", "orchestrator.runtime_backend"]).says("codex");
}

#[test]
fn hostile_text_stays_text_and_a_signal_leaves_the_terminal_whole() {
    let mut scratch = Scratch::new();
    if !scratch.has("script --version") {
        return;
    }
    scratch.set_env("NO_COLOR", "1");
    TestTerminal::open(&scratch, "tui", (80, 24)).shows("ouroboros demo").press("q").ends();
    let criterion = json!({"description": HOSTILE, "verify_command": "cat long; test -e binary"});
    scratch.seed(&json!([criterion])).commit();
    scratch.worker(
        r"printf '\0\1' >binary; { printf '\e[2J'; head -c 1000000 /dev/zero | tr '\0' x; } >long",
    );
    scratch.run_checks_only().exits(0);

    let mut screen = TestTerminal::open(&scratch, "tui", (80, 24));
    screen.shows("approved").press("\rj\r").shows("<script>alert(1)</script> | `a|b`");
    let frame = screen.press("G").shows("↑ more").shows("bytes left out").frame();
    assert!(frame.lines().skip(2).take(20).all(|line| line.ends_with('│')), "{frame}");
    scratch.sh("kill $(cat ../pid)").exits(0);
    let (status, written) = screen.ends();
    assert_eq!(status, Some(130));
    assert!(!written.contains("]0;title") && !written.contains("38;5;"));

    TestTerminal::open(&scratch, "tui", (12, 4)).press("\r\re4?qq").ends();
    scratch.run(&["tui"]).exits(2).says("`ouroboros status`");
}

#[test]
fn a_run_that_crashed_is_shown_as_that() {
    let scratch = Scratch::new();
    if !scratch.has("script --version") {
        return;
    }
    scratch.seed(&json!([file_criterion("f", &[])])).commit().worker("sleep 100");
    let mut run =
        scratch.command(PROGRAM).args(["run", "seed.yaml", "--checks-only"]).spawn().unwrap();
    let mut screen = TestTerminal::open(&scratch, "tui", (80, 24));
    screen.shows("● running").press("\r").shows("attempt 1 for");
    run.kill().unwrap();
    run.wait().unwrap();
    screen.shows("! interrupted").shows("Go on with `ouroboros resume orch_").press("q").ends();
}
