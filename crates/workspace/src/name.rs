//! A file's name is bytes. Everything above this crate, the journal included, wants text.
//!
//! So a byte that is not UTF-8 is written as U+FFFD and two hexadecimal digits: `caf\xe9` becomes
//! `caf\u{fffd}E9`. A real U+FFFD is written as its three bytes, and thus no two names share a
//! text.

use std::path::PathBuf;

use ouroboros_core::text::hex;

const ESCAPE: char = char::REPLACEMENT_CHARACTER;

pub fn from_bytes(bytes: &[u8]) -> String {
    let mut name = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        name += &chunk.valid().replace(ESCAPE, "\u{fffd}EF\u{fffd}BF\u{fffd}BD");
        for byte in chunk.invalid() {
            name.push(ESCAPE);
            name += &hex(&[*byte]).to_uppercase();
        }
    }
    name
}

pub fn to_bytes(name: &str) -> Vec<u8> {
    let mut pieces = name.split(ESCAPE);
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let escaped = piece
            .split_at_checked(2)
            .and_then(|(digits, rest)| Some((u8::from_str_radix(digits, 16).ok()?, rest)));
        match escaped {
            Some((byte, rest)) => bytes.extend([byte].into_iter().chain(rest.bytes())),
            None => bytes.extend(format!("{ESCAPE}{piece}").bytes()),
        }
    }
    bytes
}

/// The name as the file system knows it.
pub fn to_path(name: &str) -> PathBuf {
    crate::platform::path_from_bytes(to_bytes(name))
}

/// The input of a git command that was given `-z`.
pub(crate) fn nul_terminated(names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<u8> {
    names.into_iter().flat_map(|name| to_bytes(name.as_ref()).into_iter().chain([0])).collect()
}

/// The folders above a name, the outermost first, so that a link is met before what lies behind it.
pub(crate) fn folders_above(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('/').map(|(at, _)| &name[..at])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_comes_back_as_it_was() {
        let pieces: [&[u8]; 7] =
            [b"", b"a", b"E9", b"\xe9", b"\xef\xbf", "é".as_bytes(), "\u{fffd}".as_bytes()];
        for first in pieces {
            for second in pieces {
                for third in pieces {
                    let name = [first, second, third].concat();
                    assert_eq!(to_bytes(&from_bytes(&name)), name);
                }
            }
        }
        assert_eq!(from_bytes("a/é 한.txt".as_bytes()), "a/é 한.txt");
    }
}
