//! What can be told of a shell command from its text alone.

use std::borrow::Cow;

use crate::regex;

/// The command with `_` in place of each quoted part.
pub(crate) fn without_quoted_text(command: &str) -> Cow<'_, str> {
    regex!(r#"'[^']*'|"(?:[^"\\]|\\.)*""#).replace_all(command, "_")
}

/// Whether two of its words are parted by a no-break space, as in text from a web page. It looks
/// like a space, but bash takes the two for one word.
pub fn has_no_break_space(command: &str) -> bool {
    // The text of a here-document is data, as quoted text is.
    let before_document = command.split("<<").next().unwrap_or_default();
    without_quoted_text(before_document).contains('\u{a0}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_no_break_space_counts_only_between_words() {
        for (command, expected) in [
            ("ruff\u{a0}check .", true),
            ("ruff check 'a b'\u{a0}c", true),
            ("ruff check .", false),
            ("grep '10\u{a0}kg' out", false),
            ("grep \"10\u{a0}kg\" out", false),
            ("cat <<END\n10\u{a0}kg\nEND", false),
        ] {
            assert_eq!(has_no_break_space(command), expected, "{command}");
        }
    }
}
