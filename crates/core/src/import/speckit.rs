//! Spec Kit: user stories with scenarios, and requirements that carry ids.

use serde_json::json;

use super::outline::{Block, BlockShape, Outline, OutlineSection};
use super::{ParsedFile, SeedDraft};
use crate::regex;

pub(super) fn read(files: &[ParsedFile<'_>], draft: &mut SeedDraft) {
    for outline in files.iter().filter(|file| file.is_spec()).map(|file| &file.outline) {
        draft.goal.push(outline.title().into());
        let opening = outline
            .sections
            .iter()
            .take_while(|section| section.level < 2)
            .flat_map(OutlineSection::untaken);
        let is_input = |block: &&Block| {
            block
                .definition()
                .is_some_and(|(term, text)| term == "Input" || text.contains(['"', '“', '「']))
        };
        draft.goal.extend(opening.filter(is_input).map(|block| block.take().into()));
        let stories = stories(outline, draft);
        let requirements = requirements(outline, draft);
        for (at, section) in
            outline.sections.iter().enumerate().filter(|(_, section)| section.level > 1)
        {
            let is_beside = |others: &[usize]| {
                section.level == 3
                    && !others.contains(&at)
                    && others.iter().any(|other| outline.parent(*other) == outline.parent(at))
            };
            let items = || outline.branch(at).iter().flat_map(OutlineSection::items);
            if regex!(r"(?i)edge cases").is_match(&section.title) || is_beside(&stories) {
                items().for_each(|item| edge_case(item, draft));
            } else if regex!(r"(?i)key entities").is_match(&section.title)
                || (is_beside(&requirements) && items().all(|item| item.definition().is_some()))
            {
                items().for_each(|item| draft.add_field(item));
            }
        }
        for block in outline.blocks() {
            if let Some(found) =
                regex!(r"(?s)^\**Q\**[:：]\**\s*(.+?)\s*(?:→|->)\s*\**A\**[:：]\**\s*(.+)")
                    .captures(&block.text)
            {
                draft.answers.push(json!({"question": &found[1], "answer": &found[2]}));
                block.take();
            }
        }
    }
    for file in files.iter().filter(|file| file.is_named("constitution.md")) {
        // A title in brackets is the template's, never filled in.
        for section in file
            .outline
            .sections
            .iter()
            .filter(|section| section.level == 3 && !section.title.starts_with('['))
        {
            draft.principles.push(json!({"name": section.title, "description": section.take()}));
        }
    }
}

/// Takes the scenarios, and returns the places of the stories.
fn stories(outline: &Outline, draft: &mut SeedDraft) -> Vec<usize> {
    let heading = regex!(r"(?i)^\W*User Story\s*(\d+\w?)|^\D*(\d+\w?)\b.*[(（][^)）]*\bP\d");
    let is_scenario = |block: &Block| {
        regex!(r"(?is)\bgiven\b.*\bthen\b|\*\*when\*\*.*\*\*then\*\*").is_match(&block.text)
    };
    let mut places = Vec::new();
    for (at, section) in outline.sections.iter().enumerate() {
        let Some(found) = heading.captures(&section.title) else { continue };
        let story = found.get(1).or(found.get(2)).map_or("", |number| number.as_str());
        let is_told =
            |block: &&Block| block.shape == BlockShape::Paragraph && block.definition().is_none();
        let told = section.untaken().take_while(is_told).map(Block::take);
        let context =
            std::iter::once(section.title.as_str()).chain(told).collect::<Vec<_>>().join("\n");
        let blocks = outline.branch(at).iter().flat_map(OutlineSection::untaken);
        let scenarios = blocks
            .filter(|block| matches!(block.shape, BlockShape::Numbered(_)) || is_scenario(block));
        for (n, scenario) in (1..).zip(scenarios) {
            draft.add_criterion(&format!("US{story}.{n}"), scenario.take(), &context);
        }
        places.push(at);
    }
    // Early versions have one story, and list its scenarios under a heading of their own.
    let loose = outline
        .blocks()
        .filter(|block| block.text.to_lowercase().starts_with("**given**") && is_scenario(block));
    for (n, scenario) in (1..).zip(loose) {
        draft.add_criterion(&format!("AS{n}"), scenario.take(), "");
    }
    places
}

/// Takes whatever begins with an id, and returns the places that had some.
fn requirements(outline: &Outline, draft: &mut SeedDraft) -> Vec<usize> {
    let labelled = regex!(concat!(
        // A check box or the edge of a table, and emphasis.
        r"(?s)^(?:\[[ xX]\] |\|)?\s*[*`]*",
        // An id such as `FR-001`, `FR-AUTH-2.1a` or `SC-3-1`, and the rest.
        r"([A-Z]{1,5}(?:-[A-Z0-9]{1,8})?-\d+(?:\.\d+)*[a-zA-Z]?(?:-\d+)?)\b(.*)",
    ));
    let mut places = Vec::new();
    let is_spec_kits = |id: &str| regex!("^(?:N?FR|SC)-").is_match(id);
    let ids = outline
        .blocks()
        .map(|block| &block.text)
        .chain(outline.sections.iter().map(|section| &section.title));
    if !ids.filter_map(|text| labelled.captures(text)).any(|found| is_spec_kits(&found[1])) {
        return places;
    }
    for (at, section) in outline.sections.iter().enumerate() {
        let before = section.untaken().count();
        for block in section.untaken() {
            if let Some(found) = labelled.captures(&block.text) {
                add_labelled(draft, &found[1], &found[2]);
                block.take();
            }
        }
        if section.untaken().count() < before {
            places.push(if section.level > 3 { outline.parent(at) } else { at });
        } else if let Some(found) = labelled.captures(&section.title) {
            add_labelled(draft, &found[1], &format!("{}\n{}", &found[2], section.take()));
        }
    }
    places
}

/// Puts a passage into the part of the Seed that its id's prefix stands for.
fn add_labelled(draft: &mut SeedDraft, id: &str, rest: &str) {
    let rest = rest.trim_start_matches(['*', '`']);
    let rest = rest.trim_start_matches([':', '：', '—', '–', '|', ' ']);
    let text = rest.strip_prefix("** ").unwrap_or(rest).trim_end_matches(['|', ' ']);
    // The bold may run on past the id, and close within the text.
    let has_stray_bold = text.matches("**").count() % 2 == 1;
    let text = if has_stray_bold { text.replacen("**", "", 1) } else { text.into() };
    match id.split('-').next() {
        _ if text.trim().is_empty() => {}
        // A success criterion is often a business figure, which no check of the work could decide.
        Some("SC") => draft.outcomes.push(json!({"name": id, "description": text})),
        Some("C") => draft.constraints.push(format!("{id}: {text}")),
        Some("A" | "ASM") => draft.assumptions.push(format!("{id}: {text}")),
        _ => {
            draft.add_criterion(id, &text, "");
        }
    }
}

/// An edge case that is put as a question has no answer to check.
fn edge_case(item: &Block, draft: &mut SeedDraft) {
    if item.text.ends_with(['?', '？']) {
        draft.questions.push(item.take().into());
    } else {
        draft.edge_cases += 1;
        draft.add_criterion(&format!("EC{}", draft.edge_cases), item.take(), "");
    }
}
