//! One side of a changed file.

use std::fmt;
use std::ops::Range;

use ouroboros_toolchains::is_code;
use ouroboros_workspace::TreeEntry;

/// Git looks as far for the NUL byte that makes a file binary.
const SAMPLED_BYTES: usize = 8_000;

pub(super) struct Version {
    pub(super) entry: TreeEntry,
    pub(super) size: usize,
    pub(super) form: Form,
    /// The text, or the target of a link.
    pub(super) bytes: Vec<u8>,
    /// Where each line of a text is in `bytes`, without its line end.
    pub(super) lines: Vec<Range<usize>>,
    /// It is `None` if no line has an end.
    pub(super) line_ends: Option<LineEnds>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Text,
    Binary,
    Link,
    Submodule,
    /// A file or link that is too large to read for a page.
    Unread,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum LineEnds {
    Lf,
    Crlf,
    Mixed,
}

impl Version {
    pub(super) fn unread(entry: TreeEntry, size: usize) -> Self {
        let form = if entry.is_submodule() { Form::Submodule } else { Form::Unread };
        Self { entry, size, form, bytes: vec![], lines: vec![], line_ends: None }
    }

    pub(super) fn of(path: &str, entry: TreeEntry, bytes: Vec<u8>) -> Self {
        let mut version = Self::unread(entry, bytes.len());
        if version.entry.is_link() {
            Self { form: Form::Link, bytes, ..version }
        } else if is_binary(path, &bytes) {
            Self { form: Form::Binary, ..version }
        } else {
            let mut start = 0;
            for line in bytes.split_inclusive(|byte| *byte == b'\n') {
                let (length, end) = match line {
                    [text @ .., b'\r', b'\n'] => (text.len(), Some(LineEnds::Crlf)),
                    [text @ .., b'\n'] => (text.len(), Some(LineEnds::Lf)),
                    text => (text.len(), None),
                };
                version.lines.push(start..start + length);
                start += line.len();
                version.line_ends = match (version.line_ends, end) {
                    (Some(earlier), Some(end)) if earlier != end => Some(LineEnds::Mixed),
                    (earlier, end) => earlier.or(end),
                };
            }
            Self { form: Form::Text, bytes, ..version }
        }
    }

    pub(super) fn line(&self, index: usize) -> &[u8] {
        &self.bytes[self.lines[index].clone()]
    }

    pub(super) fn ends_with_crlf(&self, index: usize) -> bool {
        self.bytes.get(self.lines[index].end) == Some(&b'\r')
    }

    pub(super) fn lacks_final_newline(&self) -> bool {
        self.lines.last().is_some_and(|last| last.end == self.bytes.len())
    }
}

/// For git one NUL byte is enough, so a worker could hide a script by putting one in a comment.
fn is_binary(path: &str, bytes: &[u8]) -> bool {
    let sample = &bytes[..bytes.len().min(SAMPLED_BYTES)];
    if !sample.contains(&0) || is_code(path, sample) {
        return false;
    }
    let is_unreadable = |byte: &&u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    let controls = sample.iter().filter(is_unreadable).count();
    let invalid: usize = sample.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    (controls + invalid) * 10 > sample.len()
}

impl fmt::Display for LineEnds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Lf => "LF",
            Self::Crlf => "CRLF",
            Self::Mixed => "mixed",
        })
    }
}
