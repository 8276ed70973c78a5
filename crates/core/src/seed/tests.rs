use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn seed(source: &str) -> Seed {
    Seed::parse(source.as_bytes()).unwrap()
}

fn with_criterion(lines: &str) -> String {
    format!("goal: g\nacceptance_criteria:\n  - {}", lines.replace('\n', "\n    "))
}

#[test]
fn a_goal_and_criteria_are_enough() {
    let seed = seed(&with_criterion("hello"));
    assert!(seed.is_code());
    assert_eq!(seed.acceptance_criteria[0].semantic_ac_key, "ac_2e86d3f966728dfb");
}

#[test]
fn a_seed_written_by_python_ouroboros_loads_whole() {
    let seed = seed(include_str!("../../testdata/seed-0.59.9.yaml"));
    for criterion in &seed.acceptance_criteria {
        assert_eq!(criterion.semantic_key(), criterion.semantic_ac_key);
    }
    assert_eq!(seed.acceptance_criteria[1].output_assertion.as_deref(), Some("OK"));
    assert_eq!(seed.ontology_schema.fields.len(), 2);
    assert_eq!(seed.metadata.kept["version"], "1.0.0");
    assert_eq!(Seed::parse(seed.to_yaml().as_bytes()).unwrap(), seed);
}

#[test]
fn other_spellings_mean_the_same() {
    let plain = "description: d\nverify_command: c\nexpected_artifacts: [a, b]";
    for other in [
        "criterion: d\nverify_command: c\nexpected_artifacts: a, b",
        "content: ' d '\nverify_command: |\n  c\nexpected_artifacts: [a, b, NONE]",
        "description: d\nverify_command: c\nexpected_artifacts: [a, b]\noutput_assertion: Exit code 0",
    ] {
        assert_eq!(seed(&with_criterion(other)).hash(), seed(&with_criterion(plain)).hash());
    }
    assert_ne!(seed(&with_criterion("d")).hash(), seed(&with_criterion(plain)).hash());
}

/// If these change, a run that was stored takes its own Seed for another.
#[test]
fn a_seed_has_the_hash_that_was_released() {
    let plain = with_criterion("description: d");
    let with_defaults =
        with_criterion("description: d\npreserves: false\nmay_change: []\nexpected_artifacts: []")
            + "\nassumptions: []\nconstraints: []\ntask_type: code";
    let from_python = include_str!("../../testdata/seed-0.59.9.yaml");
    let plain_hash = "da6952bbc3c505b0cb18f0c4d3a93d4ad043ed99d18e3c0e8f1d638d9567ce60";
    let python_hash = "2992258ec0195c3492147ac8479aeb4de4cb483aed8959cd5b903cffa5f81acc";
    assert_eq!(seed(&plain).hash(), plain_hash);
    assert_eq!(seed(&with_defaults).hash(), plain_hash);
    assert_eq!(seed(from_python).hash(), python_hash);
}

#[test]
fn faults_name_their_line_and_cause() {
    for (source, line, words) in [
        (String::new(), 1, "holds no Seed"),
        ("goal: g".into(), 1, "no acceptance criteria"),
        ("goal: g\nacceptance_critera: [a]".into(), 2, "Did you mean `acceptance_criteria`"),
        (with_criterion("description: d\nverifyCommand: c"), 4, "Did you mean `verify_command`"),
        (with_criterion("a") + "\nverify_command: c", 4, "belongs to a criterion"),
        (with_criterion("a") + "\nrequester_answer: []", 4, "Did you mean `requester_answers`"),
        (
            with_criterion("a") + "\nontology_schema: {fields: [{name: a, requierd: no}]}",
            4,
            "Did you mean `required`",
        ),
        (
            with_criterion("a") + "\nbrownfield_context: {target-dir: x}",
            4,
            "Did you mean `target_dir`",
        ),
        (
            format!("goal: g\nacceptance_criteria: [{}]", "a,".repeat(10_001)),
            2,
            "at most 10000 criteria",
        ),
        (with_criterion("It prints: hello"), 3, "put in quotes"),
        (with_criterion("description: d\noutput_assertion: x"), 3, "no `verify_command`"),
        (with_criterion("description: d\nexpected_artifacts: [../x]"), 4, "outside the project"),
        (with_criterion("description: d\npreserves: maybe"), 4, "true or false"),
        (with_criterion("description: d\ndepends_on: [2]"), 4, "does not exist"),
        (with_criterion("description: d\ndepends_on: [1]"), 4, "cycle"),
        (with_criterion("a") + "\nmetadata: {ambiguity_score: .nan}", 4, "from 0 to 1"),
    ] {
        let problem = Seed::parse(source.as_bytes()).unwrap_err();
        assert!(problem.to_string().contains(words), "{source}: {problem}");
        assert_eq!(problem.line, Some(line), "{source}");
    }
}

#[test]
fn commands_that_cannot_fail_are_told_from_those_that_can() {
    for command in ["true", "pytest || true", "make test; exit 0", "echo ok", "t || echo 'a; b'"] {
        assert!(cannot_fail(command), "{command}");
    }
    for command in [
        "pytest && echo ok",
        "echo 1 | ./prog",
        "rm x || true; pytest",
        "set -e; pytest; echo done",
        "t || exit 1; echo ok",
        "sh -c 'a; true'x",
    ] {
        assert!(!cannot_fail(command), "{command}");
    }
}

#[test]
fn grades_follow_the_findings() {
    for (criterion, rest, grade, codes) in [
        ("verify_command: make test", "", Grade::A, ""),
        ("example: {when: 빈 제목, then: 거부한다}", "", Grade::A, ""),
        ("verify_command: python3 here.py", "", Grade::A, ""),
        ("verify_command: sh ./new.sh\nexpected_artifacts: [new.sh]", "", Grade::A, ""),
        ("verify_command: cd app && sh run.sh", "", Grade::A, ""),
        ("example: {when: x, then: ' '}", "", Grade::B, "no_own_check:3"),
        ("verify_command: pytest gone.py::a || true", "", Grade::B, "cannot_fail:3 missing_path:3"),
        ("verify_command: make\nmay_change: [gone.py, 't/*']", "", Grade::B, "missing_path:3"),
        ("verify_command: make", "open_questions: [어디?]", Grade::B, "open_question:5"),
        ("verify_command: make", "metadata: {ambiguity_score: 0.21}", Grade::C, "high_ambiguity:5"),
    ] {
        let criterion = criterion.replace('\n', "\n    ");
        let file =
            format!("goal: g\nacceptance_criteria:\n  - description: d\n    {criterion}\n{rest}");
        let mut findings = review(&seed(&file), &|path| path == "here.py");
        let root = crate::document::Node::parse(&file).unwrap();
        let located = findings.iter_mut().map(|finding| {
            finding.locate(&root);
            format!("{}:{}", finding.code, finding.line.unwrap())
        });
        assert_eq!(located.collect::<Vec<_>>().join(" "), codes, "{file}");
        assert_eq!(Grade::of(&findings), grade, "{file}");
    }
}

#[test]
fn a_diff_follows_criteria_that_move() {
    let parent = seed("goal: g\nconstraints: [x]\nacceptance_criteria: [a, b, c]");
    let child = seed(
        "goal: g\nconstraints: [x, y]\nacceptance_criteria: [c, B, {description: a, preserves: true}, d]",
    );
    let line = |d: Difference| format!("{}: {:?} {:?}", d.part, d.before, d.after);
    assert_eq!(
        parent.diff(&child).into_iter().map(line).collect::<Vec<_>>(),
        [
            r#"criterion 2, description: Some("b") Some("B")"#,
            r#"criterion 3, preserves: None Some("true")"#,
            r#"criterion 4: None Some("d")"#,
            r#"constraints: None Some("y")"#,
        ]
    );
    assert_eq!(parent.diff(&parent.clone().child_of(&parent, "none")), []);
}

#[test]
fn secrets_are_hidden_as_whole_words() {
    let seed =
        seed(&with_criterion("description: d\nverify_command: ./sum 9\noutput_assertion: 4"));
    assert_eq!(seed.without_secrets("./sum 9 gave 4, line 14"), "[hidden] gave [hidden], line 14");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_text_survives_being_written(text in "[!-~é😀][ -~\n\té😀]{0,120}[!-~]|null|007|no|1e3") {
        let mut written = seed(&with_criterion("d"));
        written.goal.clone_from(&text);
        written.acceptance_criteria[0].description = text;
        prop_assert_eq!(Seed::parse(written.to_yaml().as_bytes()).unwrap(), written);
    }
}
