//! Reads the changed files, and shares out among them the room of a page.

use std::time::{Duration, Instant};

use ouroboros_core::redact::Redactor;
use ouroboros_core::regex;
use ouroboros_core::text::counted;
use ouroboros_toolchains::shell;
use ouroboros_workspace::{ComparedFile, Comparison, Hunk, LineChange, TreeEntry, name};

use super::lines::{Restraint, Source, diff_lines, indexed, name_pieces, side_of};
use super::model::{DiffLine, Label, LabelKind, LineKind, Patch, Piece, PieceKind};
use super::version::{Form, Version};
use super::{hidden, labels};
use crate::Result;

/// Room is counted in bytes of a web page: the text, and about this much markup around it.
const MARKUP_OF_A_LINE: usize = 80;
const MARKUP_OF_A_PIECE: usize = 15;
const ROOM_OF_A_PAGE: usize = 2_000_000;
const ROOM_OF_A_FILE: usize = 400_000;
const LONGEST_LINE_OF_A_PAGE: usize = 1_000;
/// For a page, a file is not read if its two versions together are larger.
const MOST_READ_BYTES: usize = 16_000_000;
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

pub(super) struct ChangedFile<'a> {
    pub(super) compared: &'a ComparedFile,
    /// The old and the new.
    pub(super) versions: [Option<Version>; 2],
    pub(super) hunks: Vec<Hunk>,
}

/// What is left for the files that have not had their turn.
struct Budget {
    room: usize,
    highlighted_bytes: usize,
    parsing_deadline: Instant,
}

pub(super) fn read_patches(
    compared: &[(Comparison<'_>, Vec<ComparedFile>)],
    extent: Extent<'_>,
) -> Result<Vec<Patch>> {
    let mut changed = Vec::new();
    for (comparison, files) in compared {
        changed.extend(read_files(comparison, files, extent)?);
    }
    Ok(patches_of(&changed, extent))
}

fn read_files<'a>(
    comparison: &Comparison<'_>,
    files: &'a [ComparedFile],
    extent: Extent<'_>,
) -> Result<Vec<ChangedFile<'a>>> {
    let entries = |file: &'a ComparedFile| [file.before.as_ref(), file.after.as_ref()];
    let blobs = |file| entries(file).map(|entry| entry.filter(|entry| !entry.is_submodule()));

    let all_blobs: Vec<_> = files.iter().flat_map(blobs).flatten().collect();
    let mut sizes = comparison.sizes(&all_blobs)?.into_iter();
    let mut size_of = |blob: Option<&TreeEntry>| blob.and_then(|_| sizes.next()).unwrap_or(0);
    let sized: Vec<_> = files.iter().map(|file| (file, blobs(file).map(&mut size_of))).collect();

    let is_bounded = matches!(extent, Extent::Bounded { .. });
    let is_read = |[old, new]: [usize; 2]| !is_bounded || old + new <= MOST_READ_BYTES;
    let read_files = sized.iter().filter(|(_, sizes)| is_read(*sizes));
    let read_blobs: Vec<_> = read_files.flat_map(|(file, _)| blobs(file)).flatten().collect();
    let mut contents = comparison.contents(&read_blobs)?.into_iter();

    let mut changed = Vec::new();
    for (file, sizes) in sized {
        let versions = [0, 1].map(|side| {
            let entry = entries(file)[side]?.clone();
            Some(if entry.is_submodule() || !is_read(sizes) {
                Version::unread(entry, sizes[side])
            } else {
                Version::of(&file.path, entry, contents.next()?)
            })
        });
        changed.push(ChangedFile { compared: file, versions, hunks: vec![] });
    }

    let texts = changed.iter().map(|file| file.texts().map(|text| Some(&text?.entry)));
    let hunks = comparison.hunks(&texts.collect::<Vec<_>>())?;
    Ok(changed.into_iter().zip(hunks).map(|(file, hunks)| ChangedFile { hunks, ..file }).collect())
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
    fn texts(&self) -> [Option<&Version>; 2] {
        self.versions.each_ref().map(|version| version.as_ref().filter(|it| it.form == Form::Text))
    }

    /// The text of every line of every hunk.
    fn hunk_lines(&self) -> impl Iterator<Item = &[u8]> {
        let texts = self.texts();
        self.hunks.iter().flat_map(indexed).filter_map(move |(_, indexes)| {
            side_of(&texts, indexes).map(|(version, index)| (*version).line(index))
        })
    }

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
            let source = Source::new(&text?.bytes, restraint);
            Some((
                text?,
                if left.is_some() {
                    source.highlighted_as(path, budget.parsing_deadline)
                } else {
                    source
                },
            ))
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
