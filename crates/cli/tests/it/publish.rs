//! The real `gh`, against a stand-in for GitHub.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::server::{Request, Server};
use crate::support::Scratch;

#[derive(Default)]
struct GitHub {
    issues: Vec<Value>,
    comments: Vec<Value>,
    was_limited: bool,
}

impl GitHub {
    /// Lists come two to a page. The first issue meets a rate limit, and the third is made but not
    /// confirmed.
    fn answer(&mut self, request: &Request) -> (u16, String, Value) {
        let words: Vec<_> = request.head.split(' ').collect();
        let url = words[1].split_once('?').map_or(words[1], |(url, _)| url);
        let all = match url.rsplit('/').next().unwrap() {
            "birds" => return (200, String::new(), json!({"full_name": "acme/birds"})),
            "7" => {
                return (200, String::new(), json!({"title": "Count birds", "body": "By species"}));
            }
            "labels" => &mut ["ouroboros", "epic", "task"].map(|name| json!({"name": name})).into(),
            "issues" => &mut self.issues,
            _ => &mut self.comments,
        };
        if words[0] == "GET" {
            let page: usize =
                words[1].rsplit_once("&page=").map_or(0, |(_, page)| page.parse().unwrap());
            let next = format!("Link: <{url}?state=all&page={}>; rel=\"next\"\r\n", page + 1);
            let link = if all.len() > page * 2 + 2 { next } else { String::new() };
            return (200, link, all.iter().skip(page * 2).take(2).cloned().collect());
        } else if !std::mem::replace(&mut self.was_limited, true) {
            return (
                403,
                "Retry-After: 1\r\n".into(),
                json!({"message": "You have exceeded a secondary rate limit"}),
            );
        }
        let mut made: Value = serde_json::from_str(&request.body).unwrap();
        if made["body"].as_str().unwrap().chars().count() > 65_536 {
            return (422, String::new(), json!({"message": "body is too long"}));
        }
        made["number"] = json!(all.len() + 1);
        all.push(made.clone());
        (if url.ends_with("issues") && all.len() == 3 { 502 } else { 201 }, String::new(), made)
    }
}

fn connected() -> Option<(Scratch, Arc<Mutex<GitHub>>)> {
    let (mut scratch, github) = (Scratch::new(), Arc::new(Mutex::new(GitHub::default())));
    let served = github.clone();
    let answer = move |request: &Request| served.lock().unwrap().answer(request);
    connect(&mut scratch, answer).then_some((scratch, github))
}

/// Has `answer` stand in for GitHub. Returns whether there is a `gh` to talk to it.
pub(crate) fn connect(
    scratch: &mut Scratch,
    answer: impl Fn(&Request) -> (u16, String, Value) + Send + Sync + 'static,
) -> bool {
    let server = Server::with_headers(move |request, _| answer(request));
    for (name, value) in [
        ("GH_HOST", "github.localhost"),
        ("GH_TOKEN", "dummy"),
        ("HTTP_PROXY", &server.url),
        ("HTTPS_PROXY", &server.url),
        ("GH_TELEMETRY", "0"),
        ("GH_NO_UPDATE_NOTIFIER", "1"),
    ] {
        scratch.set_env(name, value);
    }
    scratch.has("gh --version")
}

#[test]
fn cut_off_halfway_and_run_twice_more_it_leaves_one_epic_and_one_set_of_tasks() {
    let Some((scratch, github)) = connected() else { return };
    let checked = json!({"description": "Tell @ann", "verify_command": "./probe --deep", "output_assertion": "xyzzy"});
    let seed = json!({"goal": "Birds", "constraints": ["long ".repeat(15_000)], "acceptance_criteria": [checked, "b", "c"]});
    scratch.write("seed.yaml", seed.to_string());
    let publish = |more: &[&str]| {
        scratch.run(&[&["publish", "seed.yaml", "--repo", "acme/birds"], more].concat())
    };

    publish(&["--dry-run"]).exits(0).says("Tell `@ann`");
    publish(&[]).exits(4).says("[Task] b").says("--yes");
    assert!(github.lock().unwrap().issues.is_empty());
    publish(&["--yes"]).exits(1).says("Waiting 1 s").says("502").says("same command again");
    publish(&["--yes"]).exits(0);
    publish(&["--yes"]).exits(0).never_says("created");

    let GitHub { issues, comments, .. } = &*github.lock().unwrap();
    assert_eq!(
        issues.iter().map(|issue| &issue["labels"][1]).collect::<Vec<_>>(),
        ["epic", "task", "task", "task"]
    );
    assert_eq!(comments.len(), 2);
    assert!(comments[1]["body"].as_str().unwrap().ends_with("- [ ] #2\n- [ ] #3\n- [ ] #4\n"));
    let everything = json!([issues, comments]).to_string();
    assert!(
        !everything.contains("probe")
            && !everything.contains("xyzzy")
            && !everything.contains(" @ann")
    );
    assert_eq!(everything.matches("long").count(), 15_000);
}

#[test]
fn an_issue_starts_an_interview() {
    let Some((scratch, _)) = connected() else { return };
    scratch.worker("").reply("interviewer", &crate::rounds::round(0.9, &json!([])));
    scratch.run(&["interview", "--issue", "acme/birds#7", "--round"]).exits(0);
    assert_eq!(
        scratch.run(&["init", "list", "--json"]).json()[0]["request"],
        "Count birds\n\nBy species"
    );
}
