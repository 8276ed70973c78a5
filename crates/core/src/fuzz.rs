//! Sample files, damaged at random, through every reader that we wrote. `FUZZ_CASES` sets how many.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::import::{SpecFile, import};
use crate::product::Product;
use crate::seed::Seed;
use crate::text;

const SEED: &str = "goal: &g Make it\nconstraints: [a, *g]\nacceptance_criteria:\n- one\n- description: |\n    two\n  \
    verify_command: sh t.sh || true\n  output_assertion: 007\n  depends_on: [1]\n  may_change: ['t/*']\n  \
    expected_artifacts: a, b\nontology_schema: {name: n, fields: [{name: f, required: no}]}\n\
    exit_conditions: [x]\nrepo_facts: [{question: q, answer: a}]\nmetadata: {<<: {ambiguity_score: 0.1}}\n";
const SPECS: [(&str, &str); 3] = [
    (
        "spec.md",
        "# Feature: é\n\n## Stories\n\n### User Story 1 - a (Priority: P1)\n\n**Why**: b\n\n1. **Given** c, **When** d,\n   **Then** e\n\n## Requirements\n\n- **FR-001**: f\n  - g\n- **SC-001**: h\n\n| a | b |\n",
    ),
    (
        "specs/a/spec.md",
        "# A\n\n## Purpose\nb\n\n## ADDED Requirements\n\n### Requirement: c\nIt SHALL d\n\n#### Scenario: e\n- **WHEN** f\n- **THEN** 한\n\n```\n# g\n```\n",
    ),
    (
        "requirements.md",
        "# R\n\n## Glossary\n- **T**: u\n\n### Requirement 1: a\n\n**User Story:** b\n\n#### Acceptance Criteria\n\n1. WHEN c THEN d\n1.2. e\n",
    ),
];
const PIECES: [&str; 30] = [
    "",
    "\n",
    "\n\n",
    " ",
    "  ",
    "\t",
    "#",
    "####### ",
    "- ",
    "1. ",
    "99999999999999999999",
    "0",
    ":",
    ": ",
    "**",
    "```",
    "`",
    "|",
    "[",
    "]",
    "{",
    "}",
    "&a ",
    "*a",
    "---\n",
    "'",
    "<!--",
    "é",
    "한",
    "\u{a0}",
];

/// Each change puts a piece, or a stretch of the text itself, in the place of a few characters.
fn damaged(sample: &'static str) -> impl Strategy<Value = String> {
    let change = (
        any::<Index>(),
        0..12_usize,
        select(&PIECES[..]),
        proptest::option::weighted(0.2, any::<Index>()),
    );
    proptest::collection::vec(change, 1..6).prop_map(move |changes| {
        let mut text = sample.to_owned();
        for (at, cut, piece, from) in changes {
            let stretch = |at: Index, length| {
                let start = text.floor_char_boundary(at.index(text.len() + 1));
                start..text.floor_char_boundary(start + length)
            };
            let piece = from.map_or(piece, |from| &text[stretch(from, 40)]).to_owned();
            text.replace_range(stretch(at, cut), &piece);
        }
        text
    })
}

fn config() -> ProptestConfig {
    let cases = std::env::var("FUZZ_CASES").map_or(1_000, |cases| cases.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_seed_that_loads_is_the_same_when_it_is_saved_and_loaded_again(source in damaged(SEED)) {
        if let Ok(seed) = Seed::parse(source.as_bytes()) {
            crate::seed::review(&seed, &|_| false);
            let saved = serde_saphyr::to_string(&seed).unwrap();
            prop_assert_eq!(Seed::parse(saved.as_bytes()), Ok(seed), "{}", saved);
        }
        prop_assert!(Product::parse(&source).is_none());
    }

    #[test]
    fn a_spec_is_refused_or_has_criteria((path, text) in select(&SPECS[..]).prop_flat_map(|(path, sample)| (Just(path), damaged(sample)))) {
        if let Ok(imported) = import(&[SpecFile { path: path.into(), text }]) {
            prop_assert!(imported.seed.criteria().all(|(_, criterion)| !criterion.description.is_empty()));
            prop_assert!(imported.seed.criteria().next().is_some());
        }
    }

    #[test]
    fn no_text_ends_a_markdown_cell(source in damaged(SPECS[0].1)) {
        let cell = text::markdown_cell(&source);
        prop_assert!(!cell.contains('\n') && cell.matches('|').count() == cell.matches("\\|").count(), "{}", cell);
    }
}
