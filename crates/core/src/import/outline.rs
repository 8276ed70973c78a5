//! Markdown as headings and blocks.
//!
//! A format's reader *takes* each block that it puts into the Seed. Whatever is left untaken is
//! reported to the user as left out.

use std::cell::Cell;

use crate::regex;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum BlockShape {
    Paragraph,
    Bullet,
    Numbered(usize),
    Row,
}

/// A paragraph, an item of a list, or a row of a table.
pub(super) struct Block {
    pub(super) line: usize,
    pub(super) shape: BlockShape,
    /// It has no list marker. Wrapped lines are joined; nested items and code keep their own.
    pub(super) text: String,
    pub(super) taken: Cell<bool>,
}

/// A heading, with the blocks up to the next heading of any level.
#[derive(Default)]
pub(super) struct OutlineSection {
    pub(super) level: usize,
    pub(super) title: String,
    pub(super) blocks: Vec<Block>,
}

pub(super) struct Outline {
    /// The first holds what comes before any heading.
    pub(super) sections: Vec<OutlineSection>,
}

impl Block {
    pub(super) fn take(&self) -> &str {
        self.taken.set(true);
        &self.text
    }

    pub(super) fn is_item(&self) -> bool {
        matches!(self.shape, BlockShape::Bullet | BlockShape::Numbered(_))
    }

    pub(super) fn is_normative(&self) -> bool {
        regex!(r"\b(?:SHALL|MUST)\b").is_match(&self.text)
    }

    /// The two halves of `**Term**: meaning`.
    pub(super) fn definition(&self) -> Option<(&str, &str)> {
        let found = regex!(r"(?s)^\*\*(.+?)[:：]?\*\*\s*[:：—–-]?\s*(.*)$").captures(&self.text)?;
        Some((found.get(1)?.as_str(), found.get(2)?.as_str()))
    }
}

impl OutlineSection {
    pub(super) fn untaken(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(|block| !block.taken.get())
    }

    pub(super) fn items(&self) -> impl Iterator<Item = &Block> {
        self.untaken().filter(|block| block.is_item())
    }

    /// All that is left under the heading, as one text.
    pub(super) fn take(&self) -> String {
        let written = |block: &Block| match block.shape {
            BlockShape::Bullet => format!("- {}", block.take()),
            BlockShape::Numbered(number) => format!("{number}. {}", block.take()),
            BlockShape::Paragraph | BlockShape::Row => block.take().into(),
        };
        self.untaken().map(written).collect::<Vec<_>>().join("\n")
    }
}

impl Outline {
    pub(super) fn parse(source: &str) -> Self {
        let mut parser = OutlineParser::default();
        for (line, raw) in (1..).zip(source.lines()) {
            parser.read_line(line, raw);
        }
        parser.finished.push(parser.current);
        Self { sections: parser.finished }
    }

    /// The section at `at`, and those beneath it.
    pub(super) fn branch(&self, at: usize) -> &[OutlineSection] {
        let below = self.sections[at + 1..]
            .iter()
            .take_while(|section| section.level > self.sections[at].level)
            .count();
        &self.sections[at..=at + below]
    }

    /// The place of the heading that the section at `at` stands under.
    pub(super) fn parent(&self, at: usize) -> usize {
        self.sections[..at]
            .iter()
            .rposition(|section| section.level < self.sections[at].level)
            .unwrap_or(0)
    }

    pub(super) fn title(&self) -> &str {
        self.sections.iter().find(|section| section.level == 1).map_or("", |section| &section.title)
    }

    pub(super) fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.sections.iter().flat_map(OutlineSection::untaken)
    }
}

#[derive(Default)]
struct OutlineParser<'a> {
    finished: Vec<OutlineSection>,
    current: OutlineSection,
    /// The mark that opened the code block that we are in.
    fence: Option<&'a str>,
    is_in_comment: bool,
    previous: PreviousLine,
    /// The indentation of the last block's first line.
    margin: usize,
}

#[derive(Default, Clone, Copy, PartialEq, Eq)]
enum PreviousLine {
    /// An empty line, a horizontal rule, or the rule under a table's head.
    #[default]
    Gap,
    Code,
    Text,
}

impl<'a> OutlineParser<'a> {
    fn read_line(&mut self, line: usize, raw: &'a str) {
        let text = raw.trim();
        if self.fence.is_none() && (self.is_in_comment || text.starts_with("<!--")) {
            self.is_in_comment = !text.contains("-->");
        } else if self.follow_fences(text) {
            match self.current.blocks.last_mut() {
                Some(last) => last.text.extend(["\n", raw.trim_end()]),
                None => self.begin_block(line, raw, BlockShape::Paragraph, raw),
            }
            self.previous = PreviousLine::Code;
        } else if regex!(r"^(?:[-*_=|: ]*)$").is_match(text) {
            self.previous = PreviousLine::Gap;
        } else if let Some(found) = regex!(r"^(#{1,6})\s+(.*)").captures(text) {
            let next =
                OutlineSection { level: found[1].len(), title: found[2].into(), blocks: vec![] };
            self.finished.push(std::mem::replace(&mut self.current, next));
        } else {
            self.read_text(line, raw);
            self.previous = PreviousLine::Text;
        }
    }

    /// Opens or closes a code block if the line does, and returns whether the line is part of one.
    fn follow_fences(&mut self, text: &'a str) -> bool {
        let mark = regex!(r"^(?:`{3,}|~{3,})").find(text).map(|mark| mark.as_str());
        let mark = mark.filter(|mark| !text[mark.len()..].contains('`'));
        let is_code = self.fence.is_some() || mark.is_some();
        self.fence = match (self.fence, mark) {
            (Some(open), Some(mark)) if mark.starts_with(open) && mark == text => None,
            (open, mark) => open.or(mark),
        };
        is_code
    }

    fn read_text(&mut self, line: usize, raw: &str) {
        let text = raw.trim();
        let (shape, content) = shape_of(text);
        // A label such as `**FR-2**`, or an id such as `2.1`, begins a block wherever it stands.
        let label = regex!(r"^(?:\*\*[^*]+(?:[:：]\*\*|\*\*\s*[:：]|\*\*$)|\d+\.\d+\.?\s)");
        let stands_apart = shape != BlockShape::Paragraph
            || label.is_match(text)
            || self.previous == PreviousLine::Gap;

        match self.current.blocks.last_mut() {
            // What is nested in an item belongs to it.
            Some(last) if stands_apart && last.is_item() && indent(raw) > self.margin + 1 => {
                last.text.extend(["\n", raw.trim_end()]);
            }
            Some(last) if !stands_apart && last.shape != BlockShape::Row => {
                let is_after_code = self.previous == PreviousLine::Code;
                let joint = if is_after_code { "\n" } else { joint(&last.text, text) };
                last.text.extend([joint, text]);
            }
            _ => self.begin_block(line, raw, shape, content),
        }
    }

    fn begin_block(&mut self, line: usize, raw: &str, shape: BlockShape, content: &str) {
        self.margin = indent(raw);
        self.current.blocks.push(Block { line, shape, text: content.into(), taken: false.into() });
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// What kind of block a line begins, and the line without its list marker.
fn shape_of(text: &str) -> (BlockShape, &str) {
    let marker = regex!(r"^(?:[-*+•]|(\d{1,6})[.)])\s+|^(\d{1,6})[、．]\s*");
    if let Some(found) = marker.captures(text) {
        let number = found.get(1).or(found.get(2)).and_then(|number| number.as_str().parse().ok());
        return (number.map_or(BlockShape::Bullet, BlockShape::Numbered), &text[found[0].len()..]);
    }
    (if text.starts_with('|') { BlockShape::Row } else { BlockShape::Paragraph }, text)
}

/// Scripts that have no spaces between words get none where a line was wrapped.
fn joint(before: &str, after: &str) -> &'static str {
    let unspaced = |c: Option<char>| {
        c.is_some_and(|c| matches!(c, '\u{3000}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}'))
    };
    if unspaced(before.chars().next_back()) && unspaced(after.chars().next()) { "" } else { " " }
}
