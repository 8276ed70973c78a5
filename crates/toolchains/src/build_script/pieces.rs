//! Cuts build scripts into the pieces that statements and blocks are made of.

use std::cmp::Ordering;

use ouroboros_core::regex;

/// A statement, or the beginning or the end of a block.
#[derive(Clone, Copy)]
pub(crate) struct Piece<'a> {
    pub(crate) text: &'a str,
    /// Its text without the space and the comments around it. It may be empty.
    pub(crate) code: &'a str,
    pub(crate) nesting: Nesting,
}

#[derive(Clone, Copy)]
pub(crate) enum Nesting {
    Opens,
    Closes,
    Neither,
}

impl Piece<'_> {
    /// Whether it opens a block that does nothing by itself: a tag, a name or a condition. The
    /// definition of a function does something, for it may take the place of another.
    pub(super) fn only_groups(&self) -> bool {
        regex!(r"^(?:<|(?i:if)\s*\(|\w+\s*\{$)").is_match(self.code)
    }
}

/// The lines of a script whose blocks are in brackets.
pub(crate) fn lines(script: &str) -> Vec<Piece<'_>> {
    let piece = |text| {
        let code = regex!(r"(?:^|\s)(?://|# ).*|(?s)$").splitn(text, 2).next().unwrap_or(text);
        let count = |brackets: [char; 3]| code.matches(brackets).count();
        let nesting = match count(['{', '(', '[']).cmp(&count(['}', ')', ']'])) {
            Ordering::Greater => Nesting::Opens,
            Ordering::Less => Nesting::Closes,
            Ordering::Equal => Nesting::Neither,
        };
        // What else is on a line that closes a block is a statement, and must be compared as one.
        let closes_only = regex!(r"^[\s\])},;]*$").is_match(code);
        let nesting = match nesting {
            Nesting::Closes if !closes_only => Nesting::Neither,
            nesting => nesting,
        };
        Piece { text, code: code.trim(), nesting }
    };
    script.split_inclusive('\n').map(piece).collect()
}

/// The tags of an XML file. An element with nothing but text in it is one piece.
pub(crate) fn xml_tags(script: &str) -> Vec<Piece<'_>> {
    let tag = regex!(concat!(
        r"(?s)(?:\s|<!--.*?-->)*(?<code>",
        r"<[?!][^>]*>|<[^>]*/>|(?<closes></[^>]*>)",
        r"|<[^>]*>\s*[^<\s][^<]*</[^>]*>|(?<opens><[^>]*>)|.[^<]*|$)",
    ));
    let pieces = tag.captures_iter(script).map(|found| Piece {
        text: found.get(0).map_or("", |whole| whole.as_str()),
        code: found.name("code").map_or("", |code| code.as_str()),
        nesting: match (found.name("opens"), found.name("closes")) {
            (Some(_), _) => Nesting::Opens,
            (_, Some(_)) => Nesting::Closes,
            _ => Nesting::Neither,
        },
    });
    pieces.collect()
}
