//! The interview in depth: several questions a round, the code, the Ledger, a terminal.

use std::io::{Read, Write};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::{PROGRAM, Scratch, say};

pub(crate) fn round(clarity: f64, questions: &Value) -> Value {
    json!({
        "goal": clarity, "constraints": clarity, "success": clarity, "context": clarity, "questions": questions,
        "restated_goal": "할 일을 저장한다", "criteria": ["초안 하나"],
    })
}

pub(crate) fn draft(criteria: &[(&str, &str)]) -> Value {
    let criterion = |(text, from)| json!({"text": text, "from": [from], "example": {"when": "실행", "then": "출력"}});
    json!({
        "goal": "할 일 목록", "acceptance_criteria": criteria.iter().copied().map(criterion).collect::<Value>(),
        "ontology": {"name": "항목", "description": "할 일", "fields": []},
    })
}

/// Clear once the third question has any answer.
fn korean() -> Scratch {
    let questions = json!([
        {"text": "어디에 저장합니까?", "options": ["파일", "SQLite"], "section": "outputs", "topic": "저장"},
        {"text": "어떤 언어를 지원합니까?", "options": ["한국어"], "section": "constraints", "topic": "언어"},
        {"text": "제목이 비면?", "options": ["거부한다", "허용한다"], "section": "failure_modes", "topic": "빈 제목"},
    ]);
    let (vague, clear) = (say(&round(0.4, &questions)), say(&round(0.9, &json!([]))));
    let scratch = Scratch::new();
    scratch.worker("").role(
        "interviewer",
        &format!("if grep -q ^A3: <<<\"$PROMPT\"; then {clear} else {vague} fi"),
    );
    scratch.reply(
        "seed-writer",
        &draft(&[("`ko|en`: \"둘 다\"\n된다", "A2"), ("빈 제목은 거부한다", "A3")]),
    );
    scratch
}

#[test]
fn one_command_a_round_gives_a_grade_a_seed_in_which_no_guess_binds() {
    let scratch = korean();
    let first = scratch.run(&["interview", "할 일 앱", "--round", "--json"]).exits(0).json();
    assert_eq!((first["questions"].as_array().unwrap().len(), &first["ready"]), (3, &json!(false)));
    let id = first["interview_id"].as_str().unwrap();
    let step = |more: &[&str]| scratch.run(&[&["interview", "-r", id, "--json"], more].concat());
    let awkward = "- ko|en: \"둘 다\" 'a' # b\n  done";

    step(&["--answer", "/7"]).exits(2).says("no option 7");
    assert_eq!(step(&["--answer", "/1"]).exits(0).json()["round"], 1);
    assert_eq!(
        step(&["--answer", awkward, "--answer", "/decide"]).exits(0).json()["complete"],
        true
    );
    step(&["--revise", "9=x"]).exits(2).says("no answer 9");
    assert_eq!(step(&["--revise", "1=/2"]).exits(0).json()["answers"][0]["answer"], "SQLite");

    let written = scratch.run(&["seed", id, "--goal", "내 목표: 저장", "--json"]).exits(0).json();
    let checked =
        scratch.run(&["seed", "check", written["seed_id"].as_str().unwrap(), "--json"]).json();
    let seed = &checked["seed"];
    assert_eq!((&checked["grade"], &seed["goal"]), (&json!("A"), &json!("내 목표: 저장")));
    assert_eq!(
        seed["requester_answers"]
            .as_array()
            .unwrap()
            .iter()
            .map(|a| &a["answer"])
            .collect::<Vec<_>>(),
        ["SQLite", awkward]
    );
    assert_eq!(seed["acceptance_criteria"].as_array().unwrap().len(), 1);
    assert_eq!(seed["acceptance_criteria"][0]["description"], "`ko|en`: \"둘 다\"\n된다");
    assert_eq!(seed["assumptions"], json!(["빈 제목은 거부한다", "제목이 비면? → 거부한다"]));

    let ledger = scratch.run(&["ledger", id, "--json"]).exits(0).json();
    let statuses: Vec<_> = ledger["sections"]
        .as_array()
        .unwrap()
        .iter()
        .map(|s| s["status"].as_str().unwrap())
        .collect();
    assert_eq!(
        statuses.join(" "),
        "confirmed missing missing confirmed confirmed missing missing missing defaulted missing"
    );
    assert_eq!(ledger["criteria"][0]["from"][0]["value"], awkward);
}

#[test]
fn a_file_of_answers_may_put_a_question_off() {
    let scratch = korean();
    scratch.write("ANSWERS.YAML", "\u{feff}- /later\r\n- done\r\n- |\r\n  거부\r\n  한다\r\n");
    let written =
        scratch.run(&["interview", "앱", "--answers", "ANSWERS.YAML", "--json"]).exits(0).json();
    assert_eq!(written["seed"]["open_questions"], json!(["어디에 저장합니까?"]));
    assert_eq!(written["seed"]["requester_answers"][1]["answer"], "거부\n한다");
    assert_eq!(written["findings"][0]["code"], "open_question");
}

#[test]
fn a_fact_is_kept_only_with_its_quotation_and_never_binds() {
    let scratch = korean();
    scratch.write("store.py", "import os\n\nPATH = 'todo.txt'\n");
    let fact = |finding, quote| json!({"topic": "store", "finding": finding, "path": "store.py", "line": 1, "quote": quote});
    let mut reply = round(0.9, &json!([]));
    reply["facts"] =
        json!([fact("Invented", "PATH = 'todo.db'"), fact("A text file", "PATH = 'todo.txt'")]);
    scratch
        .role("interviewer", &format!("grep -qF \"3| PATH =\" <<<\"$PROMPT\" && {}", say(&reply)));

    scratch.reply("seed-writer", &draft(&[("Stays a text file", "F1")]));
    scratch
        .run(&["interview", "add tags"])
        .exits(4)
        .says("store.py:3")
        .never_says("Invented")
        .says("rest on a guess");
    scratch.reply("seed-writer", &draft(&[("Has tags", "A9")]));
    scratch.run(&["interview", "add tags"]).exits(1).says("`from` names `A9`");
    scratch.reply("seed-writer", &draft(&[("Has tags", "R")]));
    let seed = scratch.run(&["interview", "add tags", "--json"]).exits(0).json()["seed"].take();
    assert_eq!(
        seed["repo_facts"],
        json!([{"question": "store", "answer": "A text file", "evidence": ["store.py:3"]}])
    );
}

#[test]
fn the_prompt_of_a_round_stops_growing() {
    let scratch = Scratch::new();
    let reply = round(0.5, &json!([{"text": "SIZE?"}])).to_string().replace("SIZE", "'${#PROMPT}'");
    scratch.worker("").role("interviewer", &format!("echo '{reply}'"));
    scratch.write("answers.txt", format!("{}\n", "x".repeat(2_000)).repeat(30));
    let round = scratch
        .run(&["interview", "app", "--answers", "answers.txt", "--json"])
        .exits(4)
        .json()["round"]
        .take();
    let size = |n: usize| {
        round["answers"][n]["question"]
            .as_str()
            .unwrap()
            .trim_end_matches('?')
            .parse::<usize>()
            .unwrap()
    };
    assert!(size(12) > size(2) + 5_000 && size(29) < size(12) + 100, "{} {}", size(12), size(29));
}

#[test]
fn a_product_interview_hands_over_to_engineering_with_the_registered_code() {
    let scratch = korean();
    scratch
        .write("../repos/billing/main.go", "package invoices\n")
        .sh("git init -q ../repos/billing")
        .exits(0);
    scratch.run(&["brownfield", "scan", "../repos"]).exits(0).says("billing");
    scratch.run(&["brownfield", "default", "nope"]).exits(2);
    scratch.run(&["brownfield", "default", "billing"]).exits(0).says("(default)");

    let story = json!({"persona": "Clerk", "action": "files a bill", "benefit": "no paper"});
    scratch.reply("product-writer", &json!({"product_name": "Bills", "goal": "File bills", "user_stories": [story], "success_criteria": []}));
    let product = scratch
        .sh("printf '/1\\n/later\\n/1\\n' | $OUROBOROS pm bills -o . --json")
        .exits(0)
        .json();
    assert_eq!(product["pm_seed"]["decide_later_items"], json!(["어떤 언어를 지원합니까?"]));
    assert!(scratch.read("pm.md").contains("Clerk: files a bill"));

    let knows_both = "grep -q 'files a bill' <<<\"$PROMPT\" && grep -q main.go <<<\"$PROMPT\" &&";
    scratch.role("interviewer", &format!("{knows_both} {}", say(&round(0.9, &json!([])))));
    let id = product["pm_seed"]["pm_id"].as_str().unwrap();
    scratch.run(&["interview", "--file", id, "--round"]).exits(0);
    scratch.run(&["publish", id, "--dry-run"]).exits(0).says("[Task] Clerk: files a bill");
}

/// The program on a pseudo-terminal.
pub(crate) struct Terminal(Child);

impl Terminal {
    pub(crate) fn open(scratch: &Scratch, arguments: &str) -> Self {
        let line = format!("stty cols 100 rows 40; exec '{PROGRAM}' {arguments}");
        let mut script = scratch.command("timeout");
        script
            .args(["60", "script", "-qec", &line, "/dev/null"])
            .env("TERM", "xterm")
            .stdin(Stdio::piped());
        Self(script.spawn().unwrap())
    }

    /// Reads up to and including `words`.
    #[track_caller]
    pub(crate) fn shows(&mut self, words: &str) -> &mut Self {
        let (mut seen, mut byte) = (Vec::new(), [0]);
        while !seen.ends_with(words.as_bytes()) {
            let read = self.0.stdout.as_mut().unwrap().read(&mut byte).unwrap();
            assert_eq!(read, 1, "no `{words}` in:\n{}", String::from_utf8_lossy(&seen));
            seen.push(byte[0]);
        }
        self
    }

    pub(crate) fn press(&mut self, keys: &str) -> &mut Self {
        self.0.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    fn answers(&mut self, question: &str, keys: &str) -> &mut Self {
        self.shows(question).shows("Type an answer").press(keys)
    }

    pub(crate) fn status(&mut self) -> Option<i32> {
        std::io::copy(self.0.stdout.as_mut().unwrap(), &mut std::io::sink()).unwrap();
        self.0.wait().unwrap().code()
    }
}

#[test]
fn at_a_terminal_one_can_choose_stop_go_back_and_edit_the_goal() {
    let scratch = korean();
    if !scratch.has("script -qec true /dev/null") {
        return;
    }
    let mut first = Terminal::open(&scratch, "interview 앱");
    first.shows("초안 하나").answers("어디에 저장합니까?", "\x1b[B\r").answers("어떤 언어", "\x03");
    assert_eq!(first.shows("interview --resume").status(), Some(130));

    let id = scratch.run(&["init", "list", "--json"]).json()[0]["interview_id"]
        .as_str()
        .unwrap()
        .to_owned();
    let mut second = Terminal::open(&scratch, &format!("interview --resume {id}"));
    second
        .answers("어떤 언어", "done\r")
        .answers("제목이 비면?", "/2\r")
        .answers("anything to add", "/back\r");
    second
        .answers("Which answer?", "1\r")
        .answers("어디에 저장합니까?", "메모리\r")
        .answers("anything to add", "\r");
    second.answers("Is this the goal?", ", 빠르게\r");
    assert_eq!(second.shows("Grade A").status(), Some(0));

    let seed = scratch.run(&["seed", &id, "--json"]).exits(0).json()["seed"].take();
    assert_eq!(seed["goal"], "할 일을 저장한다, 빠르게");
    assert_eq!(
        [0, 1, 2].map(|n| seed["requester_answers"][n]["answer"].clone()),
        ["메모리", "done", "허용한다"]
    );
}
