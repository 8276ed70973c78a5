//! A to-do web app, built in an empty folder and checked in a real Chromium.

use serde_json::{Value, json};

use crate::support::{Ran, Scratch, content_judge};

const APP: &str = r#"<!doctype html>
<form><input id="title"><button id="add">Add</button></form><ul></ul>
<script>
const items = JSON.parse(localStorage.items || "[]");
const save = () => { localStorage.items = JSON.stringify(items); };
function show() {
  document.querySelector("ul").replaceChildren(...items.map((item) => {
    const row = document.createElement("li"), toggle = document.createElement("button");
    row.className = item.done ? "done" : "open";
    toggle.textContent = "Toggle";
    toggle.onclick = () => { item.done = !item.done; save(); show(); };
    row.append(item.title, toggle);
    return row;
  }));
}
document.querySelector("form").onsubmit = (event) => {
  event.preventDefault();
  if (!title.value.trim()) return alert("A title is needed");
  items.push({ title: title.value }); save(); setTimeout(show, 100);
};
show();
</script>"#;

fn run(scratch: &Scratch, app: &str) -> Ran {
    let visit = |number: usize, steps: &[Value]| {
        let start = [
            json!({"do": "open", "path": "/"}),
            json!({"do": "type", "selector": "#title", "text": if number == 1 { " " } else { "Milk" }}),
        ];
        json!({"number": number, "browser": [{"start": "test -e index.html && python3 -m http.server $PORT", "steps": ([&start, steps].concat())}]})
    };
    let count =
        |selector, count| json!({"do": "expect_count", "selector": selector, "count": count});
    let click = |selector| json!({"do": "click", "selector": selector});
    let reload = || json!({"do": "reload"});
    let criteria = [
        visit(1, &[click("#add"), count("li", 0)]),
        visit(
            2,
            &[
                json!({"do": "press", "key": "Enter"}),
                reload(),
                json!({"do": "expect_text", "selector": "li", "text": "Milk"}),
            ],
        ),
        visit(
            3,
            &[
                click("#add"),
                click("li button"),
                count("li.done", 1),
                reload(),
                count("li.done", 1),
            ],
        ),
    ];
    scratch.seed(&json!([
        "An empty title is not added",
        "An item survives a refresh",
        "The done state shows at once and is stored"
    ]));
    scratch
        .worker(&format!("cat >index.html <<'END'\n{app}\nEND"))
        .configure("execution.ac_retry_attempts", "0");
    scratch
        .reply("check-author", &json!({"criteria": criteria}))
        .reply("planner", &json!({"units": [{"criteria": [1, 2, 3]}]}));
    scratch
        .reply("judge", &content_judge(3))
        .reply("arbiter", &json!({"ruling": "uphold", "reason": "Right."}));
    scratch.run(&["run", "seed.yaml", "--json"])
}

#[test]
fn a_working_app_is_approved_and_each_fault_fails_its_own_criterion() {
    for (sound, faulty, status, evidence) in [
        ("", "", 0, "proved proved proved"),
        ("!title.value.trim()", "false", 1, "failed proved proved"),
        ("}); save();", "});", 1, "proved failed proved"),
        ("!item.done; save();", "!item.done;", 1, "proved proved failed"),
    ] {
        let scratch = Scratch::new();
        if !scratch.has("command -v chromium && python3 -V") {
            return;
        }
        let ran = run(&scratch, &APP.replacen(sound, faulty, 1)).exits(status);
        assert_eq!(ran.evidence(), evidence, "{}", ran.stderr);
        let screenshot =
            fs_err::read(ran.json()["criteria"][2]["screenshots"][0].as_str().unwrap()).unwrap();
        assert!(screenshot.starts_with(b"\x89PNG"));
    }
}

#[test]
fn without_a_browser_the_criteria_are_unverified() {
    let scratch = Scratch::new();
    scratch.configure("checks.browser", "no-such-browser");
    assert_eq!(
        run(&scratch, APP).exits(3).says("install Chromium").evidence(),
        "unverified unverified unverified"
    );
}
