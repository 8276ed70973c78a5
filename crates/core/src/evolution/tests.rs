use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::contract::Contract;
use crate::evidence::Evidence;
use crate::id::{CheckId, CommitId, TreeId};
use crate::seed::Seed;
use crate::verdict::Verdict;

#[test]
fn similarity_matches_python_ouroboros() {
    for (input, output) in crate::vectors("ontology_similarity") {
        let fields = |side: &str| -> Vec<Field> {
            let field = |f: &Value| json!({"name": f[0], "type": f[1], "description": f[2], "required": f[3] != false});
            serde_json::from_value(input[side].as_array().unwrap().iter().map(field).collect())
                .unwrap()
        };
        let found = similarity(&fields("old"), &fields("new"));
        assert!((found - output["similarity"].as_f64().unwrap()).abs() < 1e-9, "{input}");
        assert_eq!(found >= CONVERGED, output["at_least_0_95"], "{input}");
    }
}

#[test]
fn attempts_show_their_pattern() {
    for (sketch, expected) in [
        ("x:ab", None),
        ("x:ab x:ab", Some(Pattern::Spinning)),
        ("x:ab y:ab", Some(Pattern::NoDrift)),
        ("x:a y:b z:a", Some(Pattern::Oscillation)),
        ("x:abcd y:abc", Some(Pattern::DiminishingReturns)),
        ("x:abcdefg y:abcd", None),
    ] {
        let one = |(tree, failing): (&str, &str)| AttemptTrace {
            tree: TreeId::new(tree),
            failing: failing.chars().map(CheckId::new).collect(),
        };
        let tries: Vec<_> =
            sketch.split(' ').filter_map(|part| part.split_once(':')).map(one).collect();
        assert_eq!(Pattern::within(&tries, 8), expected, "{sketch}");
    }
}

#[test]
fn no_persona_comes_twice() {
    let mut used = Vec::new();
    while let Some(nudge) = Pattern::Oscillation.nudge(&used) {
        used.push(nudge.persona);
    }
    assert_eq!(
        json!(used),
        json!(["simplifier", "architect", "contrarian", "hacker", "researcher"])
    );
}

#[test]
fn a_replaced_test_command_is_inherited_unless_a_criterion_is_dropped() {
    let seed = |criteria: &str| {
        Seed::parse(format!("goal: g\nacceptance_criteria: [{criteria}]").as_bytes()).unwrap()
    };
    let old = seed("one, two");
    let contract =
        Contract { test_command: Some("sh suite/all".into()), ..Contract::of_seed(&old) };
    for (criteria, expected) in [
        ("one, two", Some("sh suite/all")),
        ("one, two in other words", Some("sh suite/all")),
        ("one, two, three", Some("sh suite/all")),
        ("two", None),
    ] {
        let amended = seed(criteria);
        let mut inherited = InheritedWork::new(&amended, &CommitId::default());
        inherited.keep_checks(&amended, &old, &contract, false);
        assert_eq!(inherited.contract.test_command.as_deref(), expected, "{criteria}");
    }
}

fn endless() -> Lineage {
    let mut lineage = Lineage::new(1);
    lineage.set_target(EvolutionTarget { until: usize::MAX, execute: true, is_repair: false });
    lineage
}

/// Adds a generation whose results are like `101`: criteria 1 and 3 are met.
fn grow(lineage: &mut Lineage, results: &str, generation: Generation) {
    let met = results.matches('1').count();
    let approved = met == results.len();
    let generation = Generation {
        number: lineage.next_number(),
        parent: lineage.head,
        verdict: Some(if approved { Verdict::Approved } else { Verdict::Rejected }),
        evidence: results
            .chars()
            .map(|c| if c == '1' { Evidence::Proved } else { Evidence::Failed })
            .collect(),
        score: Score { approved, met, ..Score::default() },
        ..generation
    };
    lineage.end_generation(generation);
}

#[test]
fn results_decide_when_to_stop_and_what_to_keep() {
    for (sketch, stop, best) in [
        ("000 000 000", None, 3),
        ("000 000 000 000", Some(StopReason::Stagnated), 4),
        ("000 000 000 100 100 100", None, 6),
        ("100 010 100 010", Some(StopReason::Oscillation), 4),
        ("110 100 000 000", Some(StopReason::Stagnated), 1),
        ("000 000 000 111", Some(StopReason::Approved), 4),
    ] {
        let mut lineage = endless();
        for results in sketch.split(' ') {
            grow(
                &mut lineage,
                results,
                Generation { similarity: Some(1.0), ..Generation::default() },
            );
        }
        assert_eq!((lineage.stop(), lineage.best().unwrap().number), (stop, best), "{sketch}");
    }
}

fn first() -> Seed {
    let seed = "goal: g\nconstraints: [c]\nontology_schema: {fields: [{name: a}]}\n\
        acceptance_criteria: [one, {description: two, verify_command: ./hidden, depends_on: [1]}]";
    Seed::parse(seed.as_bytes()).unwrap()
}

#[test]
fn a_reply_that_would_lower_the_bar_is_refused() {
    for reply in [
        json!({"goal": "less"}),
        json!({"remove": [2]}),
        json!({"sharpen": [{"criterion": 2, "sentence": "s", "verify_command": "true"}]}),
        json!({"sharpen": [{"criterion": 0, "sentence": "s"}]}),
        json!({"ontology": [{"action": "remove", "name": "b"}]}),
        json!({"add": [" "]}),
    ] {
        let applied = serde_json::from_value::<Reflection>(reply.clone())
            .ok()
            .map(|r| r.apply(&first(), &first(), false));
        assert!(!matches!(applied, Some(Ok(_))), "{reply}");
    }
}

fn reply() -> impl Strategy<Value = Value> {
    let mutation = ("add|modify|remove", "[a-l]", "[a-z]{0,9}").prop_map(
        |(action, name, text)| json!({"action": action, "name": name, "description": text}),
    );
    let sharpening = (0..5_usize, "[ -~]{0,300}")
        .prop_map(|(n, text)| json!({"criterion": n, "sentence": text}));
    let lists = (
        prop::collection::vec(mutation, 0..2),
        prop::collection::vec(sharpening, 0..2),
        prop::collection::vec("[a-z]{1,9}", 0..2),
    );
    lists.prop_map(
        |(ontology, sharpen, add)| json!({"ontology": ontology, "sharpen": sharpen, "add": add}),
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

    #[test]
    fn every_lineage_ends_by_generation_30_with_the_first_seed_whole(
        turns in prop::collection::vec((reply(), "[01]{3}", any::<bool>()), 40),
        always_gains in any::<bool>(),
    ) {
        let (first, mut seed, mut lineage) = (first(), first(), endless());
        for (n, (reply, results, goes_on)) in turns.into_iter().enumerate() {
            if goes_on {
                lineage.set_target(lineage.target);
            }
            if lineage.stop().is_some() {
                break;
            }
            let reflection: Reflection = serde_json::from_value(reply).unwrap();
            seed = reflection.apply(&first, &seed, false).unwrap_or(seed);
            let results = if always_gains { "1".repeat(n) } else { results };
            grow(&mut lineage, &format!("{results}0"), Generation::default());

            prop_assert_eq!((&seed.goal, &seed.constraints), (&first.goal, &first.constraints));
            for (number, own) in first.criteria() {
                let now = seed.criterion(number).clone();
                prop_assert!(now.description.starts_with(&own.description));
                let (description, semantic_ac_key) = (own.description.clone(), own.semantic_ac_key.clone());
                prop_assert_eq!(&crate::seed::Criterion { description, semantic_ac_key, ..now }, own);
            }
        }
        prop_assert!(lineage.generations.len() <= MOST_GENERATIONS);
        prop_assert!(lineage.stop().is_some_and(|reason| reason != StopReason::Approved));
    }
}
