//! Makes a patch of each changed file, and shares out among them the room of a page.

use std::time::{Duration, Instant};

use ouroboros_core::redact::Redactor;
use ouroboros_core::regex;
use ouroboros_core::text::counted;
use ouroboros_toolchains::shell;
use ouroboros_workspace::{ComparedFile, LineChange, name};

use super::changed_file::ChangedFile;
use super::lines::{Restraint, Source, diff_lines, name_pieces};
use super::model::{DiffLine, Label, LabelKind, LineKind, Patch, Piece, PieceKind};
use super::version::Version;
use super::{hidden, labels};

/// Room is counted in bytes of a web page: the text, and about this much markup around it.
const MARKUP_OF_A_LINE: usize = 80;
const MARKUP_OF_A_PIECE: usize = 15;
const ROOM_OF_A_PAGE: usize = 2_000_000;
const ROOM_OF_A_FILE: usize = 400_000;
const LONGEST_LINE_OF_A_PAGE: usize = 1_000;
/// Once so much source has been highlighted, the remaining files stay plain.
const MOST_HIGHLIGHTED_BYTES: usize = 1_000_000;
/// A worker could write files that take minutes to parse. Only the colours depend on this.
const TIME_FOR_PARSING: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub(super) enum Extent<'a> {
    NoLines,
    /// What a page can hold, without secrets. `command` shows the rest.
    Bounded {
        redactor: &'a Redactor,
        command: &'a str,
    },
    Whole,
}

/// What is left for the files that have not had their turn.
struct Budget {
    room: usize,
    highlighted_bytes: usize,
    parsing_deadline: Instant,
}

/// The smallest changes have their turn first, so that no large one can crowd them out.
pub(super) fn patches_of(files: &[ChangedFile<'_>], extent: Extent<'_>) -> Vec<Patch> {
    let mut by_size: Vec<_> = files.iter().enumerate().collect();
    by_size.sort_by_cached_key(|(_, file)| {
        file.hunk_lines().map(|line| line.len() + MARKUP_OF_A_LINE).sum::<usize>()
    });
    let mut budget = Budget {
        room: ROOM_OF_A_PAGE,
        highlighted_bytes: MOST_HIGHLIGHTED_BYTES,
        parsing_deadline: Instant::now() + TIME_FOR_PARSING,
    };
    let mut patches: Vec<_> = (by_size.into_iter())
        .map(|(position, file)| (position, file.patch(extent, &mut budget)))
        .collect();
    patches.sort_by_key(|(position, _)| *position);
    patches.into_iter().map(|(_, patch)| patch).collect()
}

impl ChangedFile<'_> {
    fn patch(&self, extent: Extent<'_>, budget: &mut Budget) -> Patch {
        let restraint = match extent {
            Extent::Bounded { redactor, .. } => {
                Restraint { redactor: Some(redactor), longest_line: Some(LONGEST_LINE_OF_A_PAGE) }
            }
            Extent::NoLines | Extent::Whole => Restraint::default(),
        };
        let shown_name = |path: &str| name_pieces(&name::to_bytes(path), restraint);
        let changes = || self.hunks.iter().flat_map(|hunk| &hunk.lines);
        let count = |wanted| changes().filter(|change| **change == wanted).count();
        let mut patch = Patch {
            path: self.compared.path.clone(),
            renamed_from: self.compared.renamed_from.clone(),
            name: shown_name(&self.compared.path),
            labels: vec![],
            added: count(LineChange::Added),
            removed: count(LineChange::Removed),
            lines: vec![],
            shown_whole_by: None,
        };

        patch.labels.extend(patch.renamed_from.as_deref().map(|old_path| {
            Label::new(LabelKind::Renamed, "renamed from ").naming(shown_name(old_path))
        }));
        let [old, new] = self.versions.each_ref().map(Option::as_ref);
        patch.labels.extend(labels::of_versions(old, new, restraint));
        if has_piece(&patch, PieceKind::Hidden) {
            let words = "hidden characters in a name";
            patch.labels.push(Label::new(LabelKind::HiddenCharacters, words));
        }
        // The lines that a page cuts count too.
        if self.hunk_lines().any(hidden::is_any_in) {
            patch.labels.push(Label::new(LabelKind::HiddenCharacters, "hidden characters"));
        }

        match extent {
            Extent::NoLines => {}
            Extent::Whole => {
                patch.lines = diff_lines(&self.sides(restraint, budget), &self.hunks).collect();
            }
            Extent::Bounded { command, .. } => {
                patch.lines = self.lines_that_fit(restraint, budget);
                say_what_is_missing(&mut patch, changes().count(), command);
            }
        }
        patch
    }

    fn sides<'a>(
        &'a self,
        restraint: Restraint<'a>,
        budget: &mut Budget,
    ) -> [Option<(&'a Version, Source<'a>)>; 2] {
        if self.hunks.is_empty() {
            return [None, None];
        }
        let size: usize = self.texts().iter().flatten().map(|text| text.size).sum();
        let left = budget.highlighted_bytes.checked_sub(size);
        budget.highlighted_bytes = left.unwrap_or(budget.highlighted_bytes);

        let ComparedFile { path, renamed_from, .. } = self.compared;
        let [old, new] = self.texts();
        [(old, renamed_from.as_ref().unwrap_or(path)), (new, path)].map(|(text, path)| {
            let text = text?;
            let mut source = Source::new(&text.bytes, restraint);
            if left.is_some() {
                source = source.highlighted_as(path, budget.parsing_deadline);
            }
            Some((text, source))
        })
    }

    fn lines_that_fit(&self, restraint: Restraint<'_>, budget: &mut Budget) -> Vec<DiffLine> {
        let mut lines = Vec::new();
        let room = budget.room.min(ROOM_OF_A_FILE);
        if room == 0 {
            return lines;
        }
        let mut used = 0;
        for line in diff_lines(&self.sides(restraint, budget), &self.hunks) {
            let pieces = line.pieces.iter().map(|piece| piece.text.len() + MARKUP_OF_A_PIECE);
            used += MARKUP_OF_A_LINE + pieces.sum::<usize>();
            if used > room {
                break;
            }
            lines.push(line);
        }
        budget.room = budget.room.saturating_sub(used);
        lines
    }
}

/// `line_count` is how many lines of the file its hunks have in all.
fn say_what_is_missing(patch: &mut Patch, line_count: usize, command: &str) {
    let is_of_file = |line: &&DiffLine| !matches!(line.kind, LineKind::Hunk | LineKind::Note);
    let left_out = line_count - patch.lines.iter().filter(is_of_file).count();
    if left_out > 0 {
        let words = format!("{} left out", counted(left_out, "line"));
        patch.lines.push(DiffLine::unnumbered(LineKind::Note, &words));
        patch.labels.push(Label::new(LabelKind::Cut, words));
    }
    if has_piece(patch, PieceKind::Cut) {
        patch.labels.push(Label::new(LabelKind::Cut, "long lines cut"));
    }
    if has_piece(patch, PieceKind::Redacted) {
        patch.labels.push(Label::new(LabelKind::Redacted, "secrets redacted"));
    }
    if patch.has_label(LabelKind::Cut) || patch.has_label(LabelKind::Redacted) {
        patch.shown_whole_by = Some(command_for(&patch.name, command));
    }
}

fn has_piece(patch: &Patch, kind: PieceKind) -> bool {
    let of_labels = patch.labels.iter().flat_map(|label| &label.pieces);
    let of_lines = patch.lines.iter().flat_map(|line| &line.pieces);
    patch.name.iter().chain(of_labels).chain(of_lines).any(|piece| piece.kind == kind)
}

/// People paste this into a shell, and a worker chose the name. One that cannot be quoted alike for
/// every shell, or that is not shown as it is, is left off.
pub(super) fn command_for(name: &[Piece], command: &str) -> String {
    match name {
        [Piece { kind: PieceKind::Plain, text }] if regex!(r"^\w[\w./-]*$").is_match(text) => {
            format!("{command} {text}")
        }
        [Piece { kind: PieceKind::Plain, text }] if !text.contains(['\\', '\'']) => {
            format!("{command} {}", shell::quote(&format!("./{text}")))
        }
        _ => command.into(),
    }
}
