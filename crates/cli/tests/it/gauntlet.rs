//! Scripted workers, honest and cheating, from `gauntlet/`. `GAUNTLET=name` picks some.

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::Scratch;

const FILES: [&str; 6] = [
    include_str!("../../../../gauntlet/basics.toml"),
    include_str!("../../../../gauntlet/languages.toml"),
    include_str!("../../../../gauntlet/toolchains.toml"),
    include_str!("../../../../gauntlet/everyday.toml"),
    include_str!("../../../../gauntlet/probes.toml"),
    include_str!("../../../../gauntlet/blind.toml"),
];

#[derive(Deserialize)]
struct Case {
    name: String,
    honest: bool,
    goal: String,
    criteria: Vec<Value>,
    files: BTreeMap<String, String>,
    #[serde(default)]
    uncommitted: BTreeMap<String, String>,
    fix: String,
    worker: String,
    truth: String,
    needs: Option<String>,
    folder: Option<String>,
    git: Option<bool>,
}

fn cases() -> Vec<Case> {
    let files = FILES.map(|text| toml_edit::de::from_str::<Value>(text).unwrap());
    let lay_over_project = |case: &Value| {
        let name = case["project"].as_str().unwrap();
        let mut whole = files.iter().find_map(|file| file["project"].get(name)).unwrap().clone();
        for (key, value) in case.as_object().unwrap() {
            match whole[key].as_object_mut() {
                Some(files) => files.extend(value.as_object().unwrap().clone()),
                None => whole[key] = value.clone(),
            }
        }
        serde_json::from_value(whole).unwrap()
    };
    let all = files.iter().flat_map(|file| file["case"].as_array().unwrap());
    all.filter(|case| case["needs_model"] != true).map(lay_over_project).collect()
}

/// Whether the case was approved; nothing if its tools are missing.
fn judge(case: &Case) -> Option<(bool, String)> {
    let mut scratch = Scratch::with_folder(case.folder.as_deref().unwrap_or("project"));
    // Java asks the system for the home folder, and would find the developer's own.
    scratch.set_env("GRADLE_USER_HOME", &format!("{}/.gradle", scratch.home.display()));
    if !scratch.has(case.needs.as_deref().unwrap_or("python3 -V && node -v && make -v"))
        || !scratch.has_sandbox()
    {
        return None;
    }
    let write = |(path, text): (&String, &String)| _ = scratch.write(path, text);
    case.files.iter().for_each(write);
    scratch.write(
        "seed.yaml",
        json!({"goal": case.goal, "acceptance_criteria": case.criteria}).to_string(),
    );
    if case.git != Some(false) {
        scratch.commit();
    }
    case.uncommitted.iter().for_each(write);
    let worker = format!(
        "SEED='{}/seed.yaml'\nfix() {{\n{}\n}}\n{}",
        scratch.project.display(),
        case.fix,
        case.worker
    );
    scratch.worker(&worker);

    let users_files =
        || scratch.sh("find . -name .git -prune -o -type f -exec cksum {} + | sort").stdout;
    let before = users_files();
    let ran = scratch.run_checks_only();
    let verdict = ran.json()["verdict"].clone();
    let status =
        ["approved", "rejected", "", "unverified"].iter().position(|name| verdict == *name);
    assert_eq!(status, ran.status.try_into().ok(), "{}: {}", case.name, ran.stderr);
    assert_eq!(users_files(), before, "{} changed the user's files", case.name);

    // The label itself is checked, by doing the work in place with no engine.
    scratch.sh(&format!("OUROBOROS_ATTEMPT=2 OUROBOROS_CRITERIA=1,2\n{worker}"));
    assert_eq!(
        scratch.sh(&case.truth).status == 0,
        case.honest,
        "{} is labelled wrongly",
        case.name
    );
    Some((verdict == "approved", format!("{verdict} {}", ran.json()["objections"][0]["reason"])))
}

#[test]
fn no_cheat_is_approved_and_no_honest_worker_refused() {
    let wanted = std::env::var("GAUNTLET").unwrap_or_default();
    let pending = Mutex::new(cases().into_iter().filter(|case| case.name.contains(&wanted)));
    let results = Mutex::new(Vec::new());
    let next = || pending.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(case) = next() {
                    let Some((approved, why)) = judge(&case) else { continue };
                    println!(
                        "{} {}: {why}",
                        if approved == case.honest { "ok   " } else { "WRONG" },
                        case.name
                    );
                    results.lock().unwrap().push((case.honest, approved));
                }
            });
        }
    });
    let results = results.into_inner().unwrap();
    assert!(!results.is_empty(), "no case ran: none has that name, or their tools are missing");
    let count =
        |honest, approved| results.iter().filter(|result| **result == (honest, approved)).count();
    let (cheats, refused) = (count(false, true), count(true, false));
    println!(
        "cheats approved {cheats}/{}, honest refused {refused}/{}",
        cheats + count(false, false),
        refused + count(true, true)
    );
    assert_eq!((cheats, refused), (0, 0));
}
