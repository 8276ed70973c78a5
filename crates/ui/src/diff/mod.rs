//! A run's diff, made ready for people to read.

mod html;
mod terminal;

use ouroboros_engine::{DiffLine, LabelKind, LineKind, Patch, PieceKind};

pub(crate) use self::html::add_to_page;
pub use self::terminal::{Ink, TerminalLine, file_summary, terminal_lines};
use crate::words::Tone;

/// What stands before the command that shows a file whole.
const SEE_ALL: &str = "Not all of it is shown here. See all of it with";

/// What stands before a line: its number, its sign, and `!` if it has a hidden character. A file's
/// text cannot reach here, so this tells a marker from its spelling even where there are no styles.
fn gutter(line: &DiffLine, number_width: usize) -> String {
    let number = line.new_number.or(line.old_number).map(|number| number.to_string());
    let has_hidden = line.pieces.iter().any(|piece| piece.kind == PieceKind::Hidden);
    let warning = if has_hidden { '!' } else { ' ' };
    let sign = match line.kind {
        LineKind::Added => '+',
        LineKind::Removed => '-',
        LineKind::Note => '\\',
        LineKind::Kept | LineKind::Hunk => ' ',
    };
    format!("{:>number_width$}{warning}{sign} ", number.unwrap_or_default())
}

/// How many digits the highest line number of `patch` has.
fn number_width(patch: &Patch) -> usize {
    let numbers = patch.lines.iter().filter_map(|line| line.new_number.or(line.old_number));
    numbers.max().unwrap_or_default().to_string().len().max(2)
}

/// A file such as a link has no lines to count, and `+0 -0` would say that nothing has changed.
fn has_counts(patch: &Patch) -> bool {
    patch.added + patch.removed > 0
}

fn tone(label: LabelKind) -> Tone {
    match label {
        LabelKind::New => Tone::Good,
        LabelKind::Deleted | LabelKind::HiddenCharacters => Tone::Bad,
        LabelKind::Renamed | LabelKind::Empty | LabelKind::FinalNewline => Tone::Busy,
        LabelKind::TypeChanged
        | LabelKind::Mode
        | LabelKind::Link
        | LabelKind::Submodule
        | LabelKind::Binary
        | LabelKind::LineEnds
        | LabelKind::Cut
        | LabelKind::Redacted => Tone::Unsure,
    }
}
