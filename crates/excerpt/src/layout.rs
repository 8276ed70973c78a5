//! The text of an excerpt, which is kept within its budget as lines are added.

use std::collections::BTreeSet;
use std::ops::Range;

use ouroboros_workspace::TreeFiles;

use crate::Query;
use crate::passage::SourceFile;

/// The list of files takes at most one such part of the budget.
const PARTS_FOR_THE_LIST: usize = 8;
/// A list that cannot be complete is of less use, and gets less.
const PARTS_FOR_A_PARTIAL_LIST: usize = 20;
/// A gap of up to this size is shown, since the heading after it would take about as much.
const MOST_BRIDGED_BYTES: usize = 60;

#[derive(Clone)]
pub(crate) struct Layout<'a> {
    list: String,
    files: &'a [SourceFile<'a>],
    /// In the order in which their first lines were added.
    sections: Vec<Section>,
    budget: usize,
    numbers_lines: bool,
}

/// What is shown of one file.
#[derive(Clone)]
struct Section {
    position: usize,
    lines: BTreeSet<usize>,
    text: String,
}

impl<'a> Layout<'a> {
    pub(crate) fn new(list: String, files: &'a [SourceFile<'a>], query: &Query<'_>) -> Self {
        let Query { budget, numbers_lines, .. } = *query;
        Self { list, files, sections: Vec::new(), budget, numbers_lines }
    }

    pub(crate) fn room(&self) -> usize {
        let shown: usize = self.sections.iter().map(|section| section.text.len()).sum();
        self.budget - self.list.len() - shown
    }

    pub(crate) fn percent_of_budget(&self, percent: usize) -> usize {
        self.budget.saturating_mul(percent) / 100
    }

    /// Adds `lines` of the file at `position` if that leaves `room_to_leave`, and says if it did.
    pub(crate) fn show_leaving(
        &mut self,
        position: usize,
        lines: impl IntoIterator<Item = usize>,
        room_to_leave: usize,
    ) -> bool {
        let known = self.sections.iter().position(|section| section.position == position);
        let before = known.map(|known| &self.sections[known]);
        let mut all_lines = before.map(|section| section.lines.clone()).unwrap_or_default();
        all_lines.extend(lines);
        let text = self.write(&self.files[position], &all_lines);

        let room = self.room() + before.map_or(0, |section| section.text.len());
        if text.len() + room_to_leave > room {
            return false;
        }
        let section = Section { position, lines: all_lines, text };
        match known {
            Some(known) => self.sections[known] = section,
            None => self.sections.push(section),
        }
        true
    }

    pub(crate) fn finish(mut self) -> String {
        self.list.extend(self.sections.into_iter().map(|section| section.text));
        self.list
    }

    fn write(&self, file: &SourceFile<'_>, lines: &BTreeSet<usize>) -> String {
        let mut text = String::new();
        for range in bridged_ranges(file, lines) {
            text.extend(["\n\n--- ", file.path()]);
            if range.len() < file.lines.len() {
                text.extend([format!(":{}-{}", range.start + 1, range.end)]);
            }
            for line in range {
                let number =
                    if self.numbers_lines { format!("{}| ", line + 1) } else { String::new() };
                text.extend(["\n", &number, file.lines[line]]);
            }
        }
        text
    }
}

fn bridged_ranges(file: &SourceFile<'_>, lines: &BTreeSet<usize>) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for &line in lines {
        match ranges.last_mut() {
            Some(last) if file.bytes(&(last.end..line)) <= MOST_BRIDGED_BYTES => {
                last.end = line + 1;
            }
            _ => ranges.push(line..line + 1),
        }
    }
    ranges
}

/// As many paths as fit into the list's part of `budget`, sorted. The `relevant` ones get in first.
pub(crate) fn file_list<'a>(
    files: &'a TreeFiles<'_>,
    relevant: impl Iterator<Item = &'a str>,
    budget: usize,
) -> String {
    let printable = || files.paths().filter(|path| !path.contains(char::is_control));
    let total = files.paths().count();
    let complete = write_list(&printable().collect(), total);
    if complete.len() <= budget / PARTS_FOR_THE_LIST {
        return complete;
    }

    let mut listed = BTreeSet::new();
    let mut bytes = write_list(&listed, total).len();
    if bytes > budget {
        return String::new();
    }
    for path in relevant.chain(printable()) {
        if bytes + path.len() >= budget / PARTS_FOR_A_PARTIAL_LIST {
            break;
        }
        if listed.insert(path) {
            bytes += path.len() + 1;
        }
    }
    write_list(&listed, total)
}

fn write_list(listed: &BTreeSet<&str>, total: usize) -> String {
    let mut list = String::from("Files:");
    list.extend(listed.iter().flat_map(|path| ["\n", path]));
    match total - listed.len() {
        0 => list,
        more => format!("{list}\n[and {more} more]"),
    }
}
