//! Spec Kit: user stories with scenarios, and requirements that carry ids.

use serde_json::json;

use super::outline::{Block, Outline, Part, Shape};
use super::{Harvest, Sheet};
use crate::regex;

pub(super) fn read(sheets: &[Sheet<'_>], harvest: &mut Harvest) {
    for outline in sheets.iter().filter(|sheet| sheet.is_spec()).map(|sheet| &sheet.outline) {
        harvest.goal.push(outline.title().into());
        let opening = outline.0.iter().take_while(|part| part.level < 2).flat_map(Part::untaken);
        let is_input = |block: &&Block| {
            block
                .definition()
                .is_some_and(|(term, text)| term == "Input" || text.contains(['"', '“', '「']))
        };
        harvest.goal.extend(opening.filter(is_input).map(|block| block.take().into()));
        let stories = stories(outline, harvest);
        let requirements = requirements(outline, harvest);
        for (at, part) in outline.0.iter().enumerate().filter(|(_, part)| part.level > 1) {
            let is_beside = |others: &[usize]| {
                part.level == 3
                    && !others.contains(&at)
                    && others.iter().any(|other| outline.parent(*other) == outline.parent(at))
            };
            let items = || outline.branch(at).iter().flat_map(Part::items);
            if regex!(r"(?i)edge cases").is_match(&part.title) || is_beside(&stories) {
                items().for_each(|item| edge_case(item, harvest));
            } else if regex!(r"(?i)key entities").is_match(&part.title)
                || (is_beside(&requirements) && items().all(|item| item.definition().is_some()))
            {
                items().for_each(|item| harvest.field(item));
            }
        }
        for block in outline.blocks() {
            if let Some(found) =
                regex!(r"(?s)^\**Q\**[:：]\**\s*(.+?)\s*(?:→|->)\s*\**A\**[:：]\**\s*(.+)")
                    .captures(&block.text)
            {
                harvest.answers.push(json!({"question": &found[1], "answer": &found[2]}));
                block.take();
            }
        }
    }
    for sheet in sheets.iter().filter(|sheet| sheet.is("constitution.md")) {
        // A title in brackets is the template's, never filled in.
        for part in
            sheet.outline.0.iter().filter(|part| part.level == 3 && !part.title.starts_with('['))
        {
            harvest.principles.push(json!({"name": part.title, "description": part.take()}));
        }
    }
}

/// Takes the scenarios, and returns the places of the stories.
fn stories(outline: &Outline, harvest: &mut Harvest) -> Vec<usize> {
    let heading = regex!(r"(?i)^\W*User Story\s*(\d+\w?)|^\D*(\d+\w?)\b.*[(（][^)）]*\bP\d");
    let is_scenario = |block: &Block| {
        regex!(r"(?is)\bgiven\b.*\bthen\b|\*\*when\*\*.*\*\*then\*\*").is_match(&block.text)
    };
    let mut places = Vec::new();
    for (at, part) in outline.0.iter().enumerate() {
        let Some(found) = heading.captures(&part.title) else { continue };
        let story = found.get(1).or(found.get(2)).map_or("", |number| number.as_str());
        let is_told =
            |block: &&Block| block.shape == Shape::Paragraph && block.definition().is_none();
        let told = part.untaken().take_while(is_told).map(Block::take);
        let context =
            std::iter::once(part.title.as_str()).chain(told).collect::<Vec<_>>().join("\n");
        let blocks = outline.branch(at).iter().flat_map(Part::untaken);
        let scenarios =
            blocks.filter(|block| matches!(block.shape, Shape::Numbered(_)) || is_scenario(block));
        for (n, scenario) in (1..).zip(scenarios) {
            harvest.criterion(&format!("US{story}.{n}"), scenario.take(), &context);
        }
        places.push(at);
    }
    // Early versions have one story, and list its scenarios under a heading of their own.
    let loose = outline
        .blocks()
        .filter(|block| block.text.to_lowercase().starts_with("**given**") && is_scenario(block));
    for (n, scenario) in (1..).zip(loose) {
        harvest.criterion(&format!("AS{n}"), scenario.take(), "");
    }
    places
}

/// Takes whatever begins with an id, and returns the places that had some.
fn requirements(outline: &Outline, harvest: &mut Harvest) -> Vec<usize> {
    let labelled = regex!(
        r"(?s)^(?:\[[ xX]\] |\|)?\s*[*`]*([A-Z]{1,5}(?:-[A-Z0-9]{1,8})?-\d+(?:\.\d+)*[a-zA-Z]?(?:-\d+)?)\b(.*)"
    );
    let mut places = Vec::new();
    let mut file = |id: &str, rest: &str| {
        let rest =
            rest.trim_start_matches(['*', '`']).trim_start_matches([':', '：', '—', '–', '|', ' ']);
        let text = rest.strip_prefix("** ").unwrap_or(rest).trim_end_matches(['|', ' ']);
        // The bold may run on past the id, and close within the text.
        let text = if text.matches("**").count() % 2 == 1 {
            text.replacen("**", "", 1)
        } else {
            text.into()
        };
        match id.split('-').next() {
            _ if text.trim().is_empty() => {}
            // Often a business figure, which no check of the work could decide.
            Some("SC") => harvest.outcomes.push(json!({"name": id, "description": text})),
            Some("C") => harvest.constraints.push(format!("{id}: {text}")),
            Some("A" | "ASM") => harvest.assumptions.push(format!("{id}: {text}")),
            _ => drop(harvest.criterion(id, &text, "")),
        }
    };
    let is_ours = |id: &str| regex!("^(?:N?FR|SC)-").is_match(id);
    let ids =
        outline.blocks().map(|block| &block.text).chain(outline.0.iter().map(|part| &part.title));
    if !ids.filter_map(|text| labelled.captures(text)).any(|found| is_ours(&found[1])) {
        return places;
    }
    for (at, part) in outline.0.iter().enumerate() {
        let before = part.untaken().count();
        for block in part.untaken() {
            if let Some(found) = labelled.captures(&block.text) {
                file(&found[1], &found[2]);
                block.take();
            }
        }
        if part.untaken().count() < before {
            places.push(if part.level > 3 { outline.parent(at) } else { at });
        } else if let Some(found) = labelled.captures(&part.title) {
            file(&found[1], &format!("{}\n{}", &found[2], part.take()));
        }
    }
    places
}

fn edge_case(item: &Block, harvest: &mut Harvest) {
    if item.text.ends_with(['?', '？']) {
        harvest.questions.push(item.take().into());
    } else {
        harvest.edge_cases += 1;
        harvest.criterion(&format!("EC{}", harvest.edge_cases), item.take(), "");
    }
}
