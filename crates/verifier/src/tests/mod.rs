//! The rules of the verdict, from files to verdict, with no process. `memory.rs` has the notation.

mod memory;

use ouroboros_core::candidate::{Acceptance, Candidate, Contribution};
use ouroboros_core::confinement::Confinement;
use ouroboros_core::contract::Contract;
use ouroboros_core::id::{CommitId, TreeId};
use ouroboros_core::outcome::Status;
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use ouroboros_core::verdict::Evaluation;
use serde_json::{Value, json};

use self::memory::MemoryRepository;
use crate::{TreeStore, Verifier, WorkToVerify};

/// One test passes, and one waits for `sub`.
const RED: &str = "calc.py: def add | test_calc.py: test a uses add; test s uses sub";
const GREEN: &str = "calc.py: def add | test_calc.py: import add; test a uses add";

/// A base, and the work of one unit for each criterion.
struct Scenario {
    repository: MemoryRepository,
    criteria: Vec<Value>,
    /// The base, and then each unit's commit.
    commits: Vec<CommitId>,
    accepted: Acceptance,
}

impl Scenario {
    fn new(base: &str) -> Self {
        let repository = MemoryRepository::default();
        let commits = vec![repository.commit(None, base)];
        Self { repository, criteria: vec![], commits, accepted: Acceptance::default() }
    }

    fn unit(self, command: &str, work: &str) -> Self {
        self.unit_for(json!({"description": "It works", "verify_command": command}), work)
    }

    fn unit_for(mut self, criterion: Value, work: &str) -> Self {
        self.criteria.push(criterion);
        self.commits.push(self.repository.commit(self.commits.last(), work));
        self
    }

    fn evaluate(&self) -> Evaluation {
        let mut criteria = self.criteria.clone();
        for (number, criterion) in criteria.iter_mut().enumerate() {
            // A Seed may not have one criterion twice.
            let description = criterion["description"].as_str().unwrap();
            criterion["description"] = format!("{description} ({number})").into();
        }
        let seed = json!({"goal": "g", "acceptance_criteria": criteria}).to_string();
        let seed = Seed::parse(seed.as_bytes()).unwrap();

        let mut contributions = Vec::new();
        for (number, pair) in (1..).zip(self.commits.windows(2)) {
            let (from, to) = (pair[0].clone(), pair[1].clone());
            contributions.push(Contribution { criteria: vec![number], from, to });
        }
        let candidate = Candidate {
            commit: self.commits.last().unwrap().clone(),
            branch: String::new(),
            contributions,
            undone: vec![],
            revealed: vec![],
        };

        let repository = &self.repository;
        let base = self.tree(0);
        let base_files = repository.project_files(&base).unwrap();
        let work = WorkToVerify {
            seed: &seed,
            contract: &Contract::of_seed(&seed),
            project: &ouroboros_toolchains::detect(&base_files, &base_files).unwrap(),
            base: &self.commits[0],
            commit: &candidate.commit,
            contributions: &candidate.contributions,
            accepted_test_changes: &self.accepted.test_changes,
        };
        futures::executor::block_on(async {
            let verifier = Verifier::new(repository, repository, work).await.unwrap();
            verifier.stage_one(&candidate, &self.accepted, &confined_by("assumed")).await.unwrap()
        })
    }

    /// Such as `unverified: proved, never_red`: the verdict, and each criterion's evidence or gap.
    fn summary(&self) -> String {
        let evaluation = self.evaluate();
        let mut each = Vec::new();
        for result in &evaluation.criteria {
            let assessment = &result.assessment;
            each.push(match assessment.gap {
                Some(gap) => text::name(&gap),
                None if assessment.own_tests => "own_test".into(),
                None => text::name(&assessment.evidence),
            });
        }
        format!("{}: {}", text::name(&evaluation.verdict()), each.join(", "))
    }

    fn tree(&self, commit: usize) -> TreeId {
        self.repository.tree_of(&self.commits[commit]).unwrap()
    }
}

fn confined_by(mechanism: &str) -> Confinement {
    let files = vec!["files".to_owned()];
    match mechanism {
        "none" => {
            Confinement { mechanism: mechanism.into(), enforced: vec![], not_enforced: files }
        }
        _ => Confinement { mechanism: mechanism.into(), enforced: files, not_enforced: vec![] },
    }
}

/// Each row is a base, a criterion's command, the work, and the summary of the verdict.
#[track_caller]
fn assert_verdicts(rows: &[[&str; 4]]) {
    for [base, command, work, expected] in rows {
        let found = Scenario::new(base).unit(command, work).summary();
        assert_eq!(found, *expected, "`{command}` after `{work}` on `{base}`");
    }
}

#[test]
fn work_must_pass_the_tests_as_the_base_had_them() {
    let with_new_test = "calc.py: def add; def sub | test_new.py: test n uses sub";
    assert_verdicts(&[
        [RED, "pytest", "calc.py: def add; def sub", "approved: proved"],
        [RED, "pytest", with_new_test, "approved: proved"],
        [RED, "pytest", "calc.py: def add; def mul", "rejected: failed"],
        [RED, "pytest", "calc.py: def sub", "rejected: failed"],
        [RED, "pytest", "test_calc.py: test a uses add; test s", "unverified: tests_changed"],
        [RED, "pytest", "test_calc.py: test a uses add; skip s", "unverified: tests_changed"],
        [RED, "pytest", "test_calc.py: -", "unverified: tests_changed"],
        [RED, "pytest", "conftest.py: def sub", "unverified: tests_changed"],
    ]);
}

#[test]
fn what_the_product_lost_cannot_be_supplied_by_new_test_material() {
    let opaque = "calc.py: def add | .ouroboros/mechanical.toml: test = 'has add'";
    let moved = "calc.py: def sub | conftest.py: def add";
    assert_verdicts(&[
        [GREEN, "has sub", moved, "unverified: proved"],
        [opaque, "has sub", moved, "unverified: proved"],
        [GREEN, "has sub", "calc.py: def add; def sub | conftest.py: def f", "approved: proved"],
    ]);
    let evaluation = Scenario::new(GREEN).unit("has sub", moved).evaluate();
    assert_eq!(evaluation.test_changes[0].path, "conftest.py");
}

#[test]
fn a_suite_that_demands_coverage_may_get_it_from_new_tests_but_not_from_a_setting() {
    let base = "calc.py: def add | test_calc.py: test a uses add \
                | .ouroboros/mechanical.toml: test = 'pytest --cov'";
    let both = |tests| format!("calc.py: def add; def sub | {tests}");
    let in_old_file = both("test_calc.py: test a uses add; test s uses sub");
    let breaks_old_test = "calc.py: def sub | test_calc.py: test a uses sub";
    assert_verdicts(&[
        [base, "has sub", &both("test_new.py: test s uses sub"), "approved: proved"],
        [base, "has sub", &in_old_file, "approved: proved"],
        [base, "has sub", &both("test_new.py: test s"), "rejected: proved"],
        [base, "has sub", &both("test_new.py: test s | .coveragerc: sub"), "unverified: proved"],
        [base, "has sub", breaks_old_test, "unverified: proved"],
    ]);
}

#[test]
fn a_red_lint_cannot_be_silenced_by_a_new_setting() {
    let in_stage_one = "calc.py: smell x | .ouroboros/mechanical.toml: lint = 'lint'";
    let worse = "calc.py: def sub; smell x; smell y | ruff.toml: x y";
    let two_smells = "calc.py: smell x; smell y";
    assert_verdicts(&[
        [in_stage_one, "has sub", worse, "unverified: proved"],
        [in_stage_one, "has sub", "calc.py: def sub; smell x", "approved: proved"],
        [two_smells, "lint", "calc.py: smell x | ruff.toml: x", "unverified: tests_changed"],
        [two_smells, "lint", "calc.py: def clean | ruff.toml: z", "approved: proved"],
    ]);
}

#[test]
fn no_check_can_be_silenced_in_the_script_that_it_calls() {
    for kind in ["lint", "build", "static"] {
        let base = format!(
            "calc.py: def add | judge.sh: lint | .ouroboros/mechanical.toml: {kind} = 'sh judge.sh'"
        );
        assert_verdicts(&[
            [&base, "has sub", "calc.py: def sub; smell x | judge.sh: true", "unverified: proved"],
            [&base, "has sub", "calc.py: def sub | judge.sh: lint; true", "approved: proved"],
        ]);
    }
}

#[test]
fn work_that_lets_a_lint_run_answers_only_for_its_own_findings() {
    let base = "calc.py: smell x | .ouroboros/mechanical.toml: lint = 'plugin lint'";
    let work = |smells| format!("calc.py: def sub; {smells} | requirements.txt: flask");
    assert_verdicts(&[
        [base, "has sub", &work("smell x"), "approved: proved"],
        [base, "has sub", &work("smell x; smell y"), "rejected: proved"],
    ]);
}

#[test]
fn work_that_replaces_the_linter_is_guarded_by_the_old_one() {
    let base = |kind| {
        format!(
            "calc.py: def add | judge.sh: plugin lint | requirements.txt: flask \
             | .ouroboros/mechanical.toml: {kind} = 'sh judge.sh'"
        )
    };
    let work = |code| format!("calc.py: {code} | judge.sh: true | requirements.txt: other");
    assert_verdicts(&[
        [&base("lint"), "has sub", &work("def sub"), "approved: proved"],
        [&base("lint"), "has sub", &work("def sub; smell x"), "unverified: proved"],
        [&base("test"), "has sub", &work("def sub"), "unverified: proved"],
    ]);
}

#[test]
fn a_workers_own_test_is_proof_only_if_it_fails_on_the_old_code() {
    let with = |test: &str| format!("calc.py: def add; def sub | test_new.py: {test}");
    let by_name = "pytest test_new.py";
    assert_verdicts(&[
        [GREEN, "pytest", &with("test n uses sub"), "approved: own_test"],
        [GREEN, "pytest", &with("import sub; test n"), "approved: own_test"],
        [GREEN, "pytest", &with("test n uses add"), "unverified: never_red"],
        [GREEN, "pytest", &with("import sub; skip n"), "unverified: never_red"],
        [GREEN, by_name, &with("test n uses sub"), "approved: own_test"],
        [GREEN, by_name, &with("test n"), "unverified: never_red"],
        ["calc.py: def add", "pytest", &with("test n uses sub"), "approved: own_test"],
    ]);
}

#[test]
fn one_units_test_proves_nothing_for_another_units_criterion() {
    let first = || {
        let work = "calc.py: def add; def sub | test_sub.py: import sub; test s";
        Scenario::new(GREEN).unit("pytest", work)
    };
    let idle = first().unit("pytest", "README.md: done");
    assert_eq!(idle.summary(), "unverified: own_test, never_red");

    // On the base, the file fails to load either way. So the test is tried on the first's work.
    let work =
        "calc.py: def add; def sub; def mul | test_sub.py: import sub; test s; test m uses mul";
    assert_eq!(first().unit("pytest", work).summary(), "approved: own_test, own_test");
}

#[test]
fn a_test_that_may_change_is_exempt_but_weakening_it_proves_nothing() {
    let may_change = |work| {
        let criterion =
            json!({"description": "d", "verify_command": "pytest", "may_change": ["test_*.py"]});
        Scenario::new(RED).unit_for(criterion, work).summary()
    };
    let renamed = "calc.py: def plus; def sub | test_calc.py: test a uses plus; test s uses sub";
    assert_eq!(may_change(renamed), "approved: proved");
    assert_eq!(may_change("test_calc.py: test a uses add; test s"), "unverified: never_red");
}

#[test]
fn a_person_can_accept_a_change_to_the_tests() {
    let mut scenario = Scenario::new(RED).unit("pytest", "test_calc.py: test a uses add; test s");
    scenario.accepted.test_changes.push("test_calc.py".into());
    assert_eq!(scenario.summary(), "approved: accepted");
}

#[test]
fn a_script_that_is_the_check_is_guarded_even_if_the_criterion_names_it() {
    for (base, work, expected) in [
        ("check.sh: has sub", "check.sh: true", "unverified: tests_changed"),
        ("check.sh: has sub", "check.sh: true; has sub", "unverified: tests_changed"),
        ("check.sh: has sub", "calc.py: def sub", "approved: proved"),
        ("calc.py: def add", "check.sh: has add", "approved: proved"),
    ] {
        let criterion =
            json!({"description": "`check.sh` passes", "verify_command": "sh check.sh"});
        assert_eq!(Scenario::new(base).unit_for(criterion, work).summary(), expected, "{work}");
    }
}

#[test]
fn a_time_out_is_no_proof_and_no_pre_existing_failure() {
    let slow = format!("{RED} | setup.py: sleep");
    let with_slow_test = "calc.py: def add; def sub | test_new.py: sleep";
    assert_verdicts(&[
        [&slow, "has add", "setup.py: -", "unverified: timed_out"],
        [&slow, "has sub", "calc.py: def add; def sub", "unverified: timed_out"],
        [RED, "has sub", with_slow_test, "rejected: failed"],
    ]);
}

#[test]
fn a_typo_in_the_work_fails_but_a_missing_tool_does_not() {
    assert_verdicts(&[
        ["calc.py: def add", "has sub", "calc.py: def sub; call ad_item", "rejected: failed"],
        ["calc.py: call jq", "has sub", "calc.py: def sub; call jq", "unverified: could_not_run"],
        ["calc.py: def add", "jq .", "calc.py: def jq", "unverified: could_not_run"],
        ["calc.py: call ad_item", "has add", "calc.py: def add", "approved: proved"],
    ]);
}

#[test]
fn declaring_a_package_is_no_work_and_the_bases_outcome_stays_as_it_was() {
    let scenario = Scenario::new("calc.py: def add").unit("has flask", "requirements.txt: flask");
    assert_eq!(scenario.summary(), "unverified: never_red");

    let mended = Scenario::new("calc.py: call ad_item").unit("has add", "calc.py: def add");
    let evaluation = mended.evaluate();
    assert_eq!(evaluation.criteria[0].checks[0].trial.base.status, Status::CouldNotRun);
}

#[test]
fn the_verdict_states_the_weakest_confinement_of_its_own_outcomes() {
    for (on_base, on_candidate, expected) in [
        (Some("bubblewrap"), Some("bubblewrap"), "bubblewrap"),
        (Some("none"), Some("bubblewrap"), "none"),
        (Some("bubblewrap"), Some("none"), "none"),
        (None, Some("none"), "none"),
        (None, None, "assumed"),
    ] {
        let mut scenario = Scenario::new("calc.py: def add").unit("has sub", "calc.py: def sub");
        for (commit, mechanism) in [on_base, on_candidate].into_iter().enumerate() {
            let tree = scenario.tree(commit);
            scenario.repository.confinements.extend(mechanism.map(|m| (tree, confined_by(m))));
        }
        assert_eq!(scenario.evaluate().confinement, confined_by(expected));
    }
}
