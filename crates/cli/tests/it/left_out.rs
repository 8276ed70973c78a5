//! Work that cannot be carried is named to the worker and in the verdict.

use serde_json::{Value, json};

use crate::run::counting;
use crate::support::Ran;

/// Each file that was left out, after its cause.
fn left_out(ran: &Ran) -> Vec<String> {
    let line = |file: &Value| format!("{} {}", file["cause"], file["path"]).replace('"', "");
    ran.json()["left_out"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn new_source_in_an_ignored_path_is_named_until_the_worker_mends_it() {
    let build = "mkdir -p web/lib .cache node_modules; touch .cache/a node_modules/a.js out.log
        echo 2 >web/lib/n; ln -sf web/lib/n n";
    let scratch = counting(build);
    scratch.write(".gitignore", "lib/\n.cache\n*.log\n");
    let ran = scratch.run_checks_only().exits(1);
    assert_eq!(left_out(&ran), ["ignored web/lib/n"]);
    let copies = ran.json()["left_out_folder"].as_str().unwrap().to_owned();
    assert_eq!(scratch.read(copies + "/web/lib/n"), "2\n");
    let id = ran.id();
    for view in [&["status", "execution", &id][..], &["report", &id]] {
        scratch.run(view).says("Left out of the work").says("git ignores: web/lib/n");
    }

    let mend =
        "grep -q 'git ignores: web/lib/n' <<<\"$PROMPT\" && sed -i 's,^lib,/lib,' .gitignore";
    let ran = scratch.worker(&format!("{build}; {mend}")).run_checks_only().exits(0);
    assert_eq!((left_out(&ran), &ran.json()["usage"]["calls"]), (vec![], &json!(2)));
}

#[test]
fn edits_in_a_submodule_or_a_nested_repository_are_named_and_never_applied() {
    let worker = "grep -q 'cannot be kept: shelf inner' <<<\"$PROMPT\" && echo 2 >n
        echo full | tee shelf/stock shelf/.ci/job; echo x >shelf/new; rm shelf/old; mkdir inner; echo x >inner/f";
    let scratch = counting(worker);
    let setup =
        "git init -q ../shelf; git init -q inner; cd ../shelf; mkdir .ci; touch stock old same .ci/job; git add .
        git -c user.name=t -c user.email=t@t commit -qm m; cd -
        git -c protocol.file.allow=always submodule add -q ../shelf";
    scratch.sh(setup).exits(0);
    let ran = scratch.run(&["run", "seed.yaml", "--checks-only", "--apply", "--json"]).exits(0);
    let paths = ["inner/f", "shelf/.ci/job", "shelf/new", "shelf/old", "shelf/stock"];
    assert_eq!(left_out(&ran), paths.map(|path| format!("submodule {path}")));
    assert_eq!(scratch.sh("ls inner; git -C shelf status -s").stdout, "");
}

#[test]
fn changes_outside_the_projects_folder_are_named_but_for_a_workspaces_lockfile() {
    let scratch = counting("");
    scratch.sh("mkdir app; git mv n seed.yaml app; touch shared gone uv.lock").exits(0);
    scratch.commit().worker("echo 2 | tee n ../shared ../uv.lock; rm ../gone");
    let ran = scratch.run(&["run", "app/seed.yaml", "--checks-only", "--apply", "--json"]).exits(0);
    assert_eq!(left_out(&ran), ["outside_project gone", "outside_project shared"]);
    assert_eq!(scratch.sh("git status -s").stdout, " M app/n\n M uv.lock\n");
}

#[test]
fn a_file_that_git_refuses_is_named_and_costs_no_other() {
    let scratch = counting("echo 2 >n; echo plain >new.ps1; rm old; mkfifo old; touch z");
    scratch.write("old", "").write(".gitattributes", "*.ps1 working-tree-encoding=UTF-16");
    let ran = scratch.run_checks_only().exits(0);
    assert_eq!(left_out(&ran), ["unreadable new.ps1", "unreadable old"]);
    assert_eq!(ran.json()["changed_files"], json!(["n", "z"]));
}

#[test]
fn line_ends_that_git_would_not_give_back_are_named() {
    let worker = r#"printf "$OUROBOROS_ATTEMPT\r\n" | tee fixture kept.bat >n
        grep -q 'does not store of: fixture, n' <<<"$PROMPT" && echo 'n -text' >>.gitattributes"#;
    let scratch = counting(worker);
    let check =
        json!({"description": "n has three bytes", "verify_command": "test $(wc -c <n) = 3"});
    scratch.write("n", "0\n");
    scratch.seed(&json!([check])).write(".gitattributes", "* text=auto\n*.bat eol=crlf\n");
    let ran = scratch.run_checks_only().exits(0);
    assert_eq!(ran.json()["usage"]["calls"], 2);
    assert_eq!(left_out(&ran), ["converted fixture"]);
}
