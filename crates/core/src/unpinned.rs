//! The changed lines that no check would miss, which are what is left for a reviewer to read.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::counted;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct UnpinnedLine {
    /// From the repository's root.
    pub path: String,
    /// In the candidate, from 1.
    pub line: usize,
    /// The edit with which every check still passed.
    pub edit: String,
}

/// What became of the changed statements that are not listed as unpinned.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SearchCounts {
    /// Some check noticed their mutants.
    pub pinned: usize,
    /// Their mutants did not build, did not end, or printed too much.
    pub skipped: usize,
    /// The time ran out first.
    pub not_tried: usize,
    /// Changed source files that are generated or vendored, or that cannot be parsed.
    pub skipped_files: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnpinnedSearch {
    pub lines: Vec<UnpinnedLine>,
    pub counts: SearchCounts,
    /// How many lines the user allows. Without a limit they withhold nothing.
    pub limit: Option<usize>,
}

impl fmt::Display for UnpinnedLine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}: {}", self.path, self.line, self.edit)
    }
}

impl SearchCounts {
    /// Such as "1 line unpinned, 4 pinned, 2 not tried in the time".
    pub fn summary(self, unpinned: usize) -> String {
        if self == Self::default() && unpinned == 0 {
            return "the change has no statement to mutate".into();
        }
        // With no mutant judged, "0 lines unpinned" would be a false comfort.
        let mut parts = vec![match unpinned + self.pinned {
            0 => "no line tested".into(),
            _ => format!("{} unpinned, {} pinned", counted(unpinned, "line"), self.pinned),
        }];
        if self.not_tried > 0 {
            parts.push(format!("{} not tried in the time", self.not_tried));
        }
        if self.skipped > 0 {
            parts.push(format!("{} skipped for a mutant that did not build or end", self.skipped));
        }
        if self.skipped_files > 0 {
            let files = counted(self.skipped_files, "file");
            parts.push(format!("{files} skipped as unparsed, generated or vendored"));
        }
        parts.join(", ")
    }
}
