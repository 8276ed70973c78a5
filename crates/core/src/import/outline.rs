//! Markdown as headings and blocks, each with its text as written and a note of whether it was used.

use std::cell::Cell;

use crate::regex;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Paragraph,
    Bullet,
    Numbered(usize),
    Row,
}

pub(super) struct Block {
    pub(super) line: usize,
    pub(super) shape: Shape,
    /// Without its marker. Wrapped lines are joined; nested items and code keep their own.
    pub(super) text: String,
    pub(super) taken: Cell<bool>,
}

#[derive(Default)]
pub(super) struct Part {
    pub(super) level: usize,
    pub(super) title: String,
    pub(super) blocks: Vec<Block>,
}

pub(super) struct Outline(pub(super) Vec<Part>);

impl Block {
    pub(super) fn take(&self) -> &str {
        self.taken.set(true);
        &self.text
    }

    pub(super) fn is_item(&self) -> bool {
        matches!(self.shape, Shape::Bullet | Shape::Numbered(_))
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

impl Part {
    pub(super) fn untaken(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(|block| !block.taken.get())
    }

    pub(super) fn items(&self) -> impl Iterator<Item = &Block> {
        self.untaken().filter(|block| block.is_item())
    }

    /// All that is left under the heading, as one text.
    pub(super) fn take(&self) -> String {
        let written = |block: &Block| match block.shape {
            Shape::Bullet => format!("- {}", block.take()),
            Shape::Numbered(number) => format!("{number}. {}", block.take()),
            Shape::Paragraph | Shape::Row => block.take().into(),
        };
        self.untaken().map(written).collect::<Vec<_>>().join("\n")
    }
}

impl Outline {
    pub(super) fn parse(source: &str) -> Self {
        let (mut parts, mut part) = (Vec::new(), Part::default());
        let (mut fence, mut in_comment, mut after_gap) = (None::<&str>, false, true);
        let (mut margin, mut after_code) = (0, false);
        for (line, raw) in (1..).zip(source.lines()) {
            let text = raw.trim();
            let indent = raw.len() - raw.trim_start().len();
            if fence.is_none() && (in_comment || text.starts_with("<!--")) {
                in_comment = !text.contains("-->");
                continue;
            }
            let mark = regex!(r"^(?:`{3,}|~{3,})").find(text).map(|mark| mark.as_str());
            let mark = mark.filter(|mark| !text[mark.len()..].contains('`'));
            let is_code = fence.is_some() || mark.is_some();
            fence = match (fence, mark) {
                (Some(open), Some(mark)) if mark.starts_with(open) && mark == text => None,
                (open, mark) => open.or(mark),
            };
            if !is_code && regex!(r"^(?:[-*_=|: ]*)$").is_match(text) {
                after_gap = true;
                continue;
            }
            if let Some(found) = regex!(r"^(#{1,6})\s+(.*)").captures(text).filter(|_| !is_code) {
                let next = Part { level: found[1].len(), title: found[2].into(), blocks: vec![] };
                parts.push(std::mem::replace(&mut part, next));
                continue;
            }
            let (shape, rest) = if is_code { (Shape::Paragraph, raw) } else { shape_of(text) };
            // A label such as `**FR-2**`, or an id such as `2.1`, begins a block wherever it stands.
            let begins = shape != Shape::Paragraph
                || regex!(r"^(?:\*\*[^*]+(?:[:：]\*\*|\*\*\s*[:：]|\*\*$)|\d+\.\d+\.?\s)")
                    .is_match(text);
            match part.blocks.last_mut() {
                Some(last)
                    if is_code
                        || (last.is_item() && indent > margin + 1 && (begins || after_gap)) =>
                {
                    last.text.extend(["\n", raw.trim_end()]);
                }
                Some(last) if !begins && !after_gap && last.shape != Shape::Row => {
                    last.text
                        .extend([if after_code { "\n" } else { joint(&last.text, text) }, text]);
                }
                _ => {
                    margin = indent;
                    part.blocks.push(Block { line, shape, text: rest.into(), taken: false.into() });
                }
            }
            (after_gap, after_code) = (false, is_code);
        }
        parts.push(part);
        Self(parts)
    }

    /// The part at `at`, and those beneath it.
    pub(super) fn branch(&self, at: usize) -> &[Part] {
        let below =
            self.0[at + 1..].iter().take_while(|part| part.level > self.0[at].level).count();
        &self.0[at..=at + below]
    }

    /// The place of the heading that the part at `at` stands under.
    pub(super) fn parent(&self, at: usize) -> usize {
        self.0[..at].iter().rposition(|part| part.level < self.0[at].level).unwrap_or(0)
    }

    pub(super) fn title(&self) -> &str {
        self.0.iter().find(|part| part.level == 1).map_or("", |part| &part.title)
    }

    pub(super) fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.0.iter().flat_map(Part::untaken)
    }
}

fn shape_of(text: &str) -> (Shape, &str) {
    if let Some(found) = regex!(r"^(?:[-*+•]|(\d{1,6})[.)])\s+|^(\d{1,6})[、．]\s*").captures(text)
    {
        let number = found.get(1).or(found.get(2)).and_then(|number| number.as_str().parse().ok());
        return (number.map_or(Shape::Bullet, Shape::Numbered), &text[found[0].len()..]);
    }
    (if text.starts_with('|') { Shape::Row } else { Shape::Paragraph }, text)
}

/// Scripts that have no spaces between words get none where a line was wrapped.
fn joint(before: &str, after: &str) -> &'static str {
    let unspaced = |c: Option<char>| {
        c.is_some_and(|c| matches!(c, '\u{3000}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}'))
    };
    if unspaced(before.chars().next_back()) && unspaced(after.chars().next()) { "" } else { " " }
}
