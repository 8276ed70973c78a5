//! Kiro: numbered requirements, each with a story and a numbered list; or a bugfix's three lists.

use serde_json::json;

use super::outline::{Block, BlockShape, Outline, OutlineSection};
use super::{ParsedFile, SeedDraft};
use crate::regex;

pub(super) fn read(files: &[ParsedFile<'_>], draft: &mut SeedDraft) {
    for file in files.iter().filter(|file| file.is_spec()) {
        let outline = &file.outline;
        let is_bugfix =
            file.is_named("bugfix.md") || outline.title().to_lowercase().starts_with("bugfix");
        // Any manual has numbered steps under numbered headings, so some further sign is needed.
        if !(is_bugfix
            || file.is_named("requirements.md")
            || outline.blocks().any(Block::is_normative)
            || has_stories(outline))
        {
            continue;
        }
        if is_bugfix {
            bugfix(outline, draft);
        }
        let numbered: Vec<_> =
            (0..outline.sections.len()).filter_map(|at| Some((at, number(outline, at)?))).collect();
        for (at, number) in &numbered {
            requirement(outline.branch(*at), number, draft);
        }
        let opening =
            &outline.sections[..numbered.first().map_or(outline.sections.len(), |(at, _)| *at)];
        let is_prose = |section: &&OutlineSection| {
            section.blocks.first().is_some_and(|b| b.shape == BlockShape::Paragraph)
        };
        let introduction = opening.iter().filter(is_prose).min_by_key(|section| section.level != 2);
        draft.goal.extend(introduction.map(OutlineSection::take));
        opening.iter().flat_map(OutlineSection::items).for_each(|item| draft.add_field(item));
    }
}

fn has_stories(outline: &Outline) -> bool {
    (0..outline.sections.len()).any(|at| {
        number(outline, at).is_some()
            && outline.branch(at).len() > 1
            && outline.sections[at].blocks.first().is_some_and(|block| block.definition().is_some())
    })
}

/// The requirement's number, if the heading at `at` is one, and not merely a group of them.
fn number(outline: &Outline, at: usize) -> Option<&str> {
    fn of(section: &OutlineSection) -> Option<&str> {
        let found = regex!(r"^[^\d:：]{0,32}?(\d+(?:\.\d+)*[a-zA-Z]?)\s*(?:$|[:：.\s(（—–-])")
            .captures(&section.title)?;
        found.get(1).map(|number| number.as_str()).filter(|_| section.level > 1)
    }
    let branch = outline.branch(at);
    let is_innermost = branch[1..].iter().all(|section| of(section).is_none());
    of(&branch[0]).filter(|_| {
        is_innermost && branch.iter().any(|section| section.blocks.iter().any(is_criterion))
    })
}

fn requirement(branch: &[OutlineSection], number: &str, draft: &mut SeedDraft) {
    let story = branch[0].untaken().filter(|block| !is_criterion(block)).map(Block::take);
    let context =
        std::iter::once(branch[0].title.as_str()).chain(story).collect::<Vec<_>>().join("\n");
    for (n, item) in (1..)
        .zip(branch.iter().flat_map(OutlineSection::untaken).filter(|block| is_criterion(block)))
    {
        // Kiro cites by place, which is also what a list numbered 1, 1, 1 means.
        let (id, text) = cited(item)
            .map_or((format!("{number}.{n}"), &*item.text), |(id, text)| (id.into(), text));
        draft.add_criterion(&id, text, &context);
        item.take();
    }
}

/// Items `1.x` describe the defect, `2.x` the fix, and `3.x` what must stay as it is.
fn bugfix(outline: &Outline, draft: &mut SeedDraft) {
    for block in outline.blocks() {
        let Some((id, text)) = cited(block) else { continue };
        if id.starts_with("1.") {
            draft.facts.push(json!({"question": format!("Defect {id}"), "answer": text}));
        } else {
            draft.add_criterion(id, text, "")["preserves"] = id.starts_with("3.").into();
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
