//! A diff for a web page.
//!
//! Its lines are written here and not by the template, which would take seconds over the pieces of
//! a large change. All text goes through [`write_pieces`], which escapes it.

use minijinja::HtmlEscape;
use ouroboros_core::text;
use ouroboros_engine::{Label, LabelKind, LineKind, Patch, Piece, PieceKind, Reader};
use serde_json::{Value, json};

use super::{SEE_ALL, gutter, has_counts, number_width, tone};

/// Gives `page` what `diff.html` shows.
pub(crate) fn add_to_page(reader: &Reader, id: &str, page: &mut Value) {
    match reader.patches(id, None) {
        Ok(patches) => page["patches"] = patches.iter().map(file).collect(),
        Err(error) => page["no_diff"] = text::capitalised(&error.to_string()).into(),
    }
}

fn file(patch: &Patch) -> Value {
    let label = |Label { kind, pieces }: &Label| json!({"tone": tone(*kind), "html": html(pieces)});
    json!({
        "id": format!("file-{}", &text::digest(&patch.path)[..16]),
        "path": patch.path,
        "name_html": html(&patch.name),
        "labels": patch.labels.iter().map(label).collect::<Vec<_>>(),
        "has_hidden": patch.has_label(LabelKind::HiddenCharacters),
        "has_counts": has_counts(patch),
        "added": patch.added,
        "removed": patch.removed,
        "lines_html": lines_html(patch),
        "see_all": SEE_ALL,
        "shown_whole_by": patch.shown_whole_by,
    })
}

fn lines_html(patch: &Patch) -> String {
    let number_width = number_width(patch);
    let mut html = String::new();
    for line in &patch.lines {
        let class = match line.kind {
            LineKind::Hunk => "hunk",
            LineKind::Kept => "kept",
            LineKind::Added => "added",
            LineKind::Removed => "removed",
            LineKind::Note => "note",
        };
        let gutter = gutter(line, number_width);
        html.extend(["<div class=\"", class, "\"><span>", &gutter, "</span><code>"]);
        write_pieces(&mut html, &line.pieces);
        html += "</code></div>";
    }
    html
}

fn html(pieces: &[Piece]) -> String {
    let mut html = String::new();
    write_pieces(&mut html, pieces);
    html
}

fn write_pieces(html: &mut String, pieces: &[Piece]) {
    for Piece { kind, text } in pieces {
        let escaped = HtmlEscape(text).to_string();
        let (element, class) = match kind {
            PieceKind::Plain => {
                *html += &escaped;
                continue;
            }
            PieceKind::Comment => ("span", "comment"),
            PieceKind::String => ("span", "string"),
            PieceKind::Keyword => ("span", "keyword"),
            PieceKind::Constant => ("span", "constant"),
            PieceKind::Type => ("span", "type"),
            PieceKind::Function => ("span", "function"),
            PieceKind::Hidden => ("mark", "bad"),
            PieceKind::LineEnd | PieceKind::Cut | PieceKind::Redacted => ("mark", "unsure"),
        };
        html.extend(["<", element, " class=\"", class, "\">", &escaped, "</", element, ">"]);
    }
}
