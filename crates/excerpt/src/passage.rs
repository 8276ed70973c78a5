//! Cuts a file into passages, each of which is shown whole or not at all.

use std::ops::Range;

use ouroboros_toolchains::{Definition, DefinitionKind, Outline};

use crate::index::{RankedFile, Role};

/// A definition is cut into blocks if it would take more than one such part of the budget.
const PARTS_FOR_A_WHOLE_DEFINITION: usize = 6;
/// A block ends at the first blank line past this size, or at twice the size if there is none.
const BLOCK_BYTES: usize = 700;
/// Of a deeper nest of definitions, only the innermost are named above a passage.
const MOST_HEADERS: usize = 4;

pub(crate) struct SourceFile<'a> {
    pub(crate) ranked: RankedFile<'a>,
    pub(crate) lines: Vec<&'a str>,
    pub(crate) outline: Outline,
    /// In the order of the file.
    pub(crate) passages: Vec<Passage>,
}

/// A whole definition, a block of a long one, or a block of what lies between definitions.
pub(crate) struct Passage {
    pub(crate) lines: Range<usize>,
    /// The position in the outline of the definition that it is, or is a block of.
    definition: Option<usize>,
}

impl<'a> SourceFile<'a> {
    pub(crate) fn cut(ranked: RankedFile<'a>, text: &'a str, budget: usize) -> Self {
        let outline = Outline::of(&ranked.file.path, text).unwrap_or_default();
        let mut file = Self { ranked, lines: text.lines().collect(), outline, passages: vec![] };
        let most_whole_bytes = (budget / PARTS_FOR_A_WHOLE_DEFINITION).max(BLOCK_BYTES);

        let mut start = 0;
        for run in file.owner_of_each_line(most_whole_bytes).chunk_by(PartialEq::eq) {
            let (lines, definition) = (start..start + run.len(), run[0]);
            start = lines.end;
            let is_whole = definition.is_some() && file.bytes(&lines) <= most_whole_bytes;
            let block_bytes =
                if is_whole { most_whole_bytes } else { BLOCK_BYTES.min(most_whole_bytes / 2) };
            let blocks = file.blocks(lines, block_bytes);
            file.passages.extend(blocks.into_iter().map(|lines| Passage { lines, definition }));
        }
        file
    }

    pub(crate) fn path(&self) -> &'a str {
        &self.ranked.file.path
    }

    pub(crate) fn bytes(&self, lines: &Range<usize>) -> usize {
        self.lines.iter().take(lines.end).skip(lines.start).map(|line| line.len() + 1).sum()
    }

    /// The definition of `passage`, and then those that hold it.
    pub(crate) fn definitions_around(
        &self,
        passage: &Passage,
    ) -> impl Iterator<Item = &Definition> {
        let at = |position: Option<usize>| self.outline.definitions.get(position?);
        std::iter::successors(at(passage.definition), move |inner| at(inner.parent))
            .take(MOST_HEADERS)
    }

    /// The lines of `passage`, and the line that names each definition around it.
    pub(crate) fn lines_with_headers(&self, passage: &Passage) -> impl Iterator<Item = usize> {
        let headers = self.definitions_around(passage).map(|definition| definition.header_line);
        headers.filter(|line| *line < self.lines.len()).chain(passage.lines.clone())
    }

    /// The lines of the imports above `passage`. A module of tests within the product has its own.
    pub(crate) fn imports_for(&self, passage: &Passage) -> impl Iterator<Item = usize> {
        let is_within_product = self.ranked.file.role == Role::Product;
        let module = self.definitions_around(passage).last().filter(|_| is_within_product);
        let above = module.map_or(0, |module| module.lines.start)..passage.lines.start;
        let imports = self.outline.imports.iter().flat_map(Range::clone);
        let first_block = self.passages.first().filter(|_| self.outline.definitions.is_empty());
        // Where no grammar tells which lines are imports, they are most likely in the first block.
        let lines = imports.chain(first_block.into_iter().flat_map(|block| block.lines.clone()));
        lines.filter(move |line| above.contains(line))
    }

    /// The role of the file, unless `passage` is in a module of tests within it.
    pub(crate) fn role_of(&self, passage: &Passage) -> Role {
        let mut kinds = self.definitions_around(passage).map(|definition| definition.kind);
        match self.ranked.file.role {
            Role::Product if kinds.any(|kind| kind == DefinitionKind::TestGroup) => Role::Test,
            role => role,
        }
    }

    /// The innermost definition of each line, where a test or a short item owns all within it.
    fn owner_of_each_line(&self, most_whole_bytes: usize) -> Vec<Option<usize>> {
        let mut owners = vec![None; self.lines.len()];
        let mut end_of_whole_item = 0;
        for (position, definition) in self.outline.definitions.iter().enumerate() {
            let lines = definition.lines.start..definition.lines.end.min(owners.len());
            if lines.end <= end_of_whole_item || lines.is_empty() {
                continue;
            }
            let is_item = definition.kind == DefinitionKind::Item;
            let is_test = definition.kind == DefinitionKind::Test;
            if is_test || (is_item && self.bytes(&lines) <= most_whole_bytes) {
                end_of_whole_item = lines.end;
            }
            owners[lines].fill(Some(position));
        }
        owners
    }

    /// Each block begins and ends with a line that is not blank.
    fn blocks(&self, lines: Range<usize>, block_bytes: usize) -> Vec<Range<usize>> {
        let mut blocks: Vec<Range<usize>> = Vec::new();
        let mut bytes = 0;
        for number in lines.filter(|number| !self.lines[*number].trim().is_empty()) {
            let has_room = |block: &Range<usize>| {
                let follows_blank_line = block.end < number;
                bytes < if follows_blank_line { block_bytes } else { 2 * block_bytes }
            };
            match blocks.last_mut() {
                Some(block) if has_room(block) => block.end = number + 1,
                _ => {
                    blocks.push(number..number + 1);
                    bytes = 0;
                }
            }
            bytes += self.lines[number].len() + 1;
        }
        blocks
    }
}
