//! Characters that a reader would not see, or that would change how others look.

use std::ops::Range;

use ouroboros_core::regex;

/// Where in `bytes` each hidden character is, and each byte that is not UTF-8, with its marker.
pub(super) fn markers(bytes: &[u8]) -> Vec<(Range<usize>, String)> {
    let mut markers = Vec::new();
    let mut offset = 0;
    for chunk in bytes.utf8_chunks() {
        for (at, character) in hidden_characters(chunk.valid()) {
            let start = offset + at;
            markers.push((start..start + character.len_utf8(), marker(character)));
        }
        offset += chunk.valid().len();
        for byte in chunk.invalid() {
            markers.push((offset..offset + 1, format!("<0x{byte:02X}>")));
            offset += 1;
        }
    }
    markers
}

/// `text` with a marker in place of each hidden character. Line ends stay as they are.
pub(crate) fn with_markers(text: &str) -> String {
    let mut marked = String::new();
    let mut start = 0;
    for (at, character) in hidden_characters(text) {
        if character != '\n' && !text[at..].starts_with("\r\n") {
            marked.extend([&text[start..at], &marker(character)]);
            start = at + character.len_utf8();
        }
    }
    marked + &text[start..]
}

pub(super) fn is_any_in(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).map_or(true, |text| hidden_characters(text).next().is_some())
}

pub(super) fn marker(character: char) -> String {
    format!("<U+{:04X}>", u32::from(character))
}

fn hidden_characters(text: &str) -> impl Iterator<Item = (usize, char)> {
    let emoji_or_hidden = regex!(concat!(
        // Some emoji are spelled with hidden characters. These are the flags of England, Scotland
        // and Wales. Any other run of tags could be a message.
        r"\u{1F3F4}\u{E0067}\u{E0062}",
        r"(?:\u{E0065}\u{E006E}\u{E0067}|\u{E0073}\u{E0063}\u{E0074}|\u{E0077}\u{E006C}\u{E0073})",
        r"\u{E007F}",
        // A keycap, pictures that are joined into one, and a picture in a chosen style.
        r"|[0-9#*]\u{FE0F}\u{20E3}",
        r"|(?:\p{Extended_Pictographic}[\u{FE0F}\p{Emoji_Modifier}]?\u{200D})+",
        r"\p{Extended_Pictographic}\u{FE0F}?",
        r"|\p{Extended_Pictographic}[\u{FE0E}\u{FE0F}]",
        // The three that are named singly are drawn as blanks, though Unicode calls them symbols.
        r"|[\p{Cc}\p{Cf}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}\p{Noncharacter_Code_Point}",
        r"\u{2800}\u{FFFC}\u{1D159}--[\t ]]",
    ));
    // A match of more than one character is an emoji.
    emoji_or_hidden.find_iter(text).filter_map(|found| {
        let mut characters = found.as_str().chars();
        characters.next().filter(|_| characters.next().is_none()).map(|only| (found.start(), only))
    })
}
