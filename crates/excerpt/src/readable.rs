//! Which files may be shown. The others may hold secrets, or were not written by the project.

use ouroboros_core::regex;
use ouroboros_core::text::decode_lossily;
use ouroboros_toolchains::{
    file_name, is_generated_folder, is_lockfile, is_source, is_tool_leftover,
};

pub(crate) const LARGEST_FILE: usize = 512 << 10;
/// Nobody writes a longer line by hand.
const LONGEST_WRITTEN_LINE: usize = 1_000;
/// A generator signs its work within this many lines of the top.
const LINES_WITH_A_SIGNATURE: usize = 8;

const FOREIGN_FOLDERS: [&str; 8] = [
    "vendor",
    "vendored",
    "_vendor",
    "third_party",
    "third-party",
    "bower_components",
    "site-packages",
    "dist",
];

pub(crate) fn is_readable_path(path: &str) -> bool {
    let is_hidden = path.split('/').any(|part| part.starts_with('.'));
    let mut folders = path.split('/').rev().skip(1);
    let is_foreign =
        folders.any(|name| FOREIGN_FOLDERS.contains(&name) || is_generated_folder(name));
    let can_be_written_on_a_line = !path.contains(char::is_control);
    can_be_written_on_a_line
        && !is_hidden
        && !is_foreign
        && !is_named_like_a_secret(path)
        && !is_named_like_a_tools_output(path)
}

fn is_named_like_a_secret(path: &str) -> bool {
    let secret = regex!(
        r"(?ix-u) (?:^|/) (?: secrets? | credentials? ) (?:/|$)
        | (?: secrets? | credentials? | passwords? | service[_-]?account ) [a-z0-9_.-]* $
        | (?:^|/) (?: id_(?:rsa|dsa|ecdsa|ed25519) | kubeconfig | htpasswd )
        | \. (?: pem | key | p8 | p12 | pfx | ppk | jks | keystore | asc | gpg | tfvars | tfstate ) $
        | \.env (?:\.|$)"
    );
    // Code that handles secrets is often named after them.
    !is_source(path) && secret.is_match(path)
}

fn is_named_like_a_tools_output(path: &str) -> bool {
    let output = regex!(
        r"(?ix) \.(?:min|bundle|pb|generated)\. | _pb2\. | -lock\.(?:json|ya?ml)$
        | \.(?:sum|svg|png|jpe?g|gif|ico|webp|pdf|woff2?|ttf|zip|gz|jar|wasm|mo)$"
    );
    output.is_match(file_name(path)) || is_lockfile(path) || is_tool_leftover(path)
}

/// The text of a file, if its content may be shown.
pub(crate) fn readable_text(content: &[u8]) -> Option<String> {
    if content.contains(&0) {
        return None;
    }
    let text = decode_lossily(content);
    let private_key = regex!(r"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn])+[A-Za-z0-9+/:-]{8}");
    let is_readable = !text.trim().is_empty()
        && !is_minified(&text)
        && !is_signed_by_a_generator(&text)
        && !private_key.is_match(&text);
    is_readable.then_some(text)
}

fn is_minified(text: &str) -> bool {
    let long_lines = text.lines().map(str::len).filter(|bytes| *bytes > LONGEST_WRITTEN_LINE);
    long_lines.sum::<usize>() > text.len() / 2
}

fn is_signed_by_a_generator(text: &str) -> bool {
    let signature = regex!(
        r"@generated|DO NOT EDIT|(?i)^\W*(?:this file (?:is|was) )?auto(?:matically |-)?generated (?:by|from|file)"
    );
    text.lines().take(LINES_WITH_A_SIGNATURE).any(|line| signature.is_match(line))
}
