//! Shares out the budget among code, tests and the rest.

use ouroboros_toolchains::{DefinitionKind, is_entry_point, is_main_manifest};

use crate::index::Role;
use crate::layout::Layout;
use crate::passage::SourceFile;
use crate::ranking::{self, RankedPassage};
use crate::shortlist::is_readme;
use crate::topic::Topic;

// These are percentages of the budget.
const PERCENT_FOR_THE_BEST_CODE: usize = 35;
const PERCENT_FOR_THE_EXAMPLE_TEST: usize = 25;
const PERCENT_FOR_IMPORTS: usize = 8;
const PERCENT_FOR_FURTHER_TESTS: usize = 5;
const PERCENT_FOR_THE_MANIFEST: usize = 2;
const PERCENT_FOR_AN_INTRODUCTION: usize = 20;
const PERCENT_LEFT_BY_LITTLE_CODE: usize = 50;

/// Less of a manifest would not even name the project.
const FEWEST_BYTES_OF_A_BEGINNING: usize = 160;
/// After so many passages that do not fit, only scraps would.
const MOST_MISFITS: usize = 3;
const MOST_TRIED_EXAMPLES: usize = 50;

/// Shows what matters most first, so that a small budget loses only what matters least.
pub(crate) fn fill<'a>(
    mut layout: Layout<'a>,
    files: &'a [SourceFile<'a>],
    topic: &Topic,
) -> Layout<'a> {
    let mut whole = layout.clone();
    if files
        .iter()
        .enumerate()
        .all(|(position, file)| whole.show_leaving(position, 0..file.lines.len(), 0))
    {
        return whole;
    }

    let passages = ranking::rank(files, topic);
    // A file that the topic names is wanted whatever its role.
    let is_subject =
        |ranked: &&RankedPassage<'_>| ranked.role == Role::Product || ranked.file.ranked.is_named;
    let with_role = |role| passages.iter().filter(move |ranked| ranked.role == role);

    show_passages(&mut layout, passages.iter().filter(is_subject), PERCENT_FOR_THE_BEST_CODE);
    show_example_test(&mut layout, files, with_role(Role::Test));
    show_beginnings(&mut layout, files, is_main_manifest, PERCENT_FOR_THE_MANIFEST);
    show_passages(&mut layout, with_role(Role::Test), PERCENT_FOR_FURTHER_TESTS);
    show_passages(&mut layout, passages.iter().filter(is_subject), 100);

    let code_gives_little = layout.room() > layout.percent_of_budget(PERCENT_LEFT_BY_LITTLE_CODE);
    if code_gives_little {
        show_passages(&mut layout, with_role(Role::Other), PERCENT_FOR_AN_INTRODUCTION);
        for is_wanted in [is_readme, is_main_manifest, is_entry_point] {
            show_beginnings(&mut layout, files, is_wanted, PERCENT_FOR_AN_INTRODUCTION);
        }
    }
    layout
}

fn show_passages<'a>(
    layout: &mut Layout<'_>,
    passages: impl Iterator<Item = &'a RankedPassage<'a>>,
    percent: usize,
) {
    let room_to_leave = layout.room().saturating_sub(layout.percent_of_budget(percent));
    let misfits = passages.filter(|ranked| {
        let lines = ranked.file.lines_with_headers(ranked.passage);
        !layout.show_leaving(ranked.position, lines, room_to_leave)
    });
    misfits.take(MOST_MISFITS).for_each(drop);
}

/// One test with its file's imports shows how the project writes them, even if none matches.
fn show_example_test<'a>(
    layout: &mut Layout<'_>,
    files: &'a [SourceFile<'a>],
    matching: impl Iterator<Item = &'a RankedPassage<'a>>,
) {
    let all = files.iter().enumerate().flat_map(|(position, file)| {
        let tests = file.passages.iter().filter(|passage| file.role_of(passage) == Role::Test);
        tests.map(move |passage| (position, passage))
    });
    let mut tests: Vec<_> =
        matching.map(|ranked| (ranked.position, ranked.passage)).chain(all).collect();
    // A part of a test, or a helper, serves where no whole test does.
    tests.sort_by_key(|(position, passage)| {
        let definition = files[*position].definitions_around(passage).next();
        let test = definition.filter(|definition| definition.kind == DefinitionKind::Test);
        (test.is_none(), test.is_some_and(|test| test.lines != passage.lines))
    });

    let room_to_leave =
        layout.room().saturating_sub(layout.percent_of_budget(PERCENT_FOR_THE_EXAMPLE_TEST));
    for (position, passage) in tests.into_iter().take(MOST_TRIED_EXAMPLES) {
        let file = &files[position];
        if layout.show_leaving(position, file.lines_with_headers(passage), room_to_leave) {
            let lines = file.imports_for(passage);
            show_as_many_as_fit(
                layout,
                position,
                lines,
                layout.percent_of_budget(PERCENT_FOR_IMPORTS),
            );
            return;
        }
    }
}

/// The files whose paths are wanted share `percent` equally.
fn show_beginnings(
    layout: &mut Layout<'_>,
    files: &[SourceFile<'_>],
    is_wanted: fn(&str) -> bool,
    percent: usize,
) {
    let wanted: Vec<_> =
        files.iter().enumerate().filter(|(_, file)| is_wanted(file.path())).collect();
    for (position, file) in &wanted {
        let bytes =
            (layout.percent_of_budget(percent) / wanted.len()).max(FEWEST_BYTES_OF_A_BEGINNING);
        show_as_many_as_fit(layout, *position, 0..file.lines.len(), bytes);
    }
}

fn show_as_many_as_fit(
    layout: &mut Layout<'_>,
    position: usize,
    lines: impl Iterator<Item = usize>,
    bytes: usize,
) {
    let room_to_leave = layout.room().saturating_sub(bytes);
    for line in lines {
        if !layout.show_leaving(position, [line], room_to_leave) {
            break;
        }
    }
}
