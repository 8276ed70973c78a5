//! Kiro: numbered requirements, each with a story and a numbered list; or a bugfix's three lists.

use serde_json::json;

use super::outline::{Block, Outline, Part, Shape};
use super::{Harvest, Sheet};
use crate::regex;

pub(super) fn read(sheets: &[Sheet<'_>], harvest: &mut Harvest) {
    for sheet in sheets.iter().filter(|sheet| sheet.is_spec()) {
        let outline = &sheet.outline;
        let is_bugfix =
            sheet.is("bugfix.md") || outline.title().to_lowercase().starts_with("bugfix");
        // Any manual has numbered steps under numbered headings.
        if !(is_bugfix
            || sheet.is("requirements.md")
            || outline.blocks().any(Block::is_normative)
            || has_stories(outline))
        {
            continue;
        }
        if is_bugfix {
            bugfix(outline, harvest);
        }
        let numbered: Vec<_> =
            (0..outline.0.len()).filter_map(|at| Some((at, number(outline, at)?))).collect();
        for (at, number) in &numbered {
            requirement(outline.branch(*at), number, harvest);
        }
        let opening = &outline.0[..numbered.first().map_or(outline.0.len(), |(at, _)| *at)];
        let is_prose =
            |part: &&Part| part.blocks.first().is_some_and(|b| b.shape == Shape::Paragraph);
        let introduction = opening.iter().filter(is_prose).min_by_key(|part| part.level != 2);
        harvest.goal.extend(introduction.map(Part::take));
        opening.iter().flat_map(Part::items).for_each(|item| harvest.field(item));
    }
}

fn has_stories(outline: &Outline) -> bool {
    (0..outline.0.len()).any(|at| {
        number(outline, at).is_some()
            && outline.branch(at).len() > 1
            && outline.0[at].blocks.first().is_some_and(|block| block.definition().is_some())
    })
}

/// The requirement's number, if the heading at `at` is one, and not merely a group of them.
fn number(outline: &Outline, at: usize) -> Option<&str> {
    fn of(part: &Part) -> Option<&str> {
        let found = regex!(r"^[^\d:：]{0,32}?(\d+(?:\.\d+)*[a-zA-Z]?)\s*(?:$|[:：.\s(（—–-])")
            .captures(&part.title)?;
        found.get(1).map(|number| number.as_str()).filter(|_| part.level > 1)
    }
    let branch = outline.branch(at);
    let is_innermost = branch[1..].iter().all(|part| of(part).is_none());
    of(&branch[0])
        .filter(|_| is_innermost && branch.iter().any(|part| part.blocks.iter().any(is_criterion)))
}

fn requirement(branch: &[Part], number: &str, harvest: &mut Harvest) {
    let story = branch[0].untaken().filter(|block| !is_criterion(block)).map(Block::take);
    let context =
        std::iter::once(branch[0].title.as_str()).chain(story).collect::<Vec<_>>().join("\n");
    for (n, item) in
        (1..).zip(branch.iter().flat_map(Part::untaken).filter(|block| is_criterion(block)))
    {
        // Kiro cites by place, which is also what a list numbered 1, 1, 1 means.
        let (id, text) = cited(item)
            .map_or((format!("{number}.{n}"), &*item.text), |(id, text)| (id.into(), text));
        harvest.criterion(&id, text, &context);
        item.take();
    }
}

fn bugfix(outline: &Outline, harvest: &mut Harvest) {
    for block in outline.blocks() {
        let Some((id, text)) = cited(block) else { continue };
        if id.starts_with("1.") {
            harvest.facts.push(json!({"question": format!("Defect {id}"), "answer": text}));
        } else {
            harvest.criterion(id, text, "")["preserves"] = id.starts_with("3.").into();
        }
        block.take();
    }
}

fn is_criterion(block: &Block) -> bool {
    block.is_item() || cited(block).is_some()
}

/// The id and the text of a line such as `2.1 WHEN …`.
fn cited(block: &Block) -> Option<(&str, &str)> {
    let found = regex!(r"(?s)^\**(\d+\.\d+)\.?\**\s+(.+)").captures(&block.text)?;
    Some((found.get(1)?.as_str(), found.get(2)?.as_str()))
}
