//! Importing, grading and amending.

use serde_json::{Value, json};

use crate::support::{Scratch, file_criterion};

#[test]
fn a_spec_is_found_and_read_however_it_was_saved() {
    let spec = "# Requirements\n## Introduction\nSlugs.\n## Requirements\n### Requirement 1\n#### Acceptance Criteria\n\
        1. WHEN it is empty, THE Tool\n   SHALL exit with 2\n## Notes\nLater.\n";
    let scratch = Scratch::new();
    scratch
        .write(".kiro/specs/slug/requirements.md", spec)
        .write(".kiro/specs/slug/tasks.md", "- [x] 1. Do it");
    let clean = scratch.run(&["seed", "import", ".", "--json"]).exits(0).json();
    assert_eq!(
        clean["seed"]["acceptance_criteria"][0]["description"],
        "WHEN it is empty, THE Tool SHALL exit with 2"
    );
    scratch
        .run(&["seed", "import", ".kiro"])
        .says("requirements.md:10  Later.")
        .says("slug/tasks.md");
    assert_eq!(
        scratch.run(&["seed", "show", clean["seed_id"].as_str().unwrap(), "--json"]).json(),
        clean["seed"]
    );

    scratch.write(
        ".kiro/specs/copy/requirements.md",
        format!("\u{feff}{}", spec.replace('\n', "\r\n")),
    );
    assert_eq!(
        scratch.run(&["seed", "import", ".kiro/specs/copy", "--json"]).json()["seed"],
        clean["seed"]
    );
    scratch
        .run(&["seed", "import", "."])
        .exits(2)
        .says("Name one: .kiro/specs/copy, .kiro/specs/slug");
    scratch.run(&["seed", "import", ".kiro/specs/slug/tasks.md"]).exits(2).says("were looked for");
}

#[test]
fn what_run_would_refuse_is_graded_c() {
    let scratch = Scratch::new();
    scratch
        .worker("")
        .write("seed.yaml", "goal: g\nacceptance_criteria: [a]\nmetadata:\n  project_dir: gone\n");
    scratch
        .run(&["seed", "check", "seed.yaml"])
        .exits(0)
        .says("Grade C")
        .says("line 3: the Seed is for gone");
    scratch.run(&["run", "seed.yaml"]).exits(2).says("the Seed is for gone");
}

fn amend(scratch: &Scratch, changes: &[&str]) -> crate::support::Ran {
    scratch.run(
        &[&["seed", "amend", "seed.yaml", "--reason", "we learned", "--json"], changes].concat(),
    )
}

#[test]
fn an_amendment_is_a_child_that_leaves_its_parent_alone() {
    let scratch = Scratch::new();
    scratch.seed(&json!([
        file_criterion("a", &[]),
        file_criterion("b", &[]),
        file_criterion("c", &[1, 2])
    ]));
    let before = scratch.read("seed.yaml");
    amend(&scratch, &[]).exits(2).says("nothing would change");
    amend(&scratch, &["--remove-criterion", "4"]).exits(2).says("no criterion 4");

    let child = amend(&scratch, &["--remove-criterion", "1", "--add-constraint", "No: network"])
        .exits(0)
        .json();
    assert_eq!(child["seed"]["acceptance_criteria"][1]["depends_on"], json!([1]));
    assert_eq!(child["seed"]["metadata"]["amendment_reason"], "we learned");
    let id = child["seed_id"].as_str().unwrap();
    scratch.run(&["seed", "diff", id]).exits(0).says("- a exists").says("+ No: network");
    let listed = scratch.run(&["seed", "list", "--json"]).json();
    let ids: Vec<&Value> = listed.as_array().unwrap().iter().map(|seed| &seed["seed_id"]).collect();
    assert!(ids.len() == 2 && ids.contains(&&child["parent_seed_id"]), "{listed}");
    assert_eq!(scratch.read("seed.yaml"), before);
}
