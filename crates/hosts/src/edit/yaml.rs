//! YAML, edited line by line so that every other line keeps its bytes.
//!
//! Our entry is one line in flow style, which is valid at any indentation.

use ouroboros_core::regex;
use ouroboros_core::text::Regex;
use serde_json::Value;

use super::{appended, is_blank_or_comment};

/// The file with the entry at `keys` set or removed, in each way that might work, gentlest first.
pub(super) fn candidates(
    file: &str,
    keys: &[String],
    content: Option<&Value>,
    newline: &str,
) -> Vec<String> {
    let [parent, name] = keys else { return vec![] };
    let entry = content.map(|content| format!("{name}: {content}"));
    let entry = entry.as_deref();

    let lines: Vec<_> = file.split_inclusive('\n').collect();
    let Some(at) = lines.iter().position(|line| indent(line) == 0 && has_key(line, parent)) else {
        return vec![match entry {
            Some(entry) => with_new_parent(file, parent, entry, newline),
            None => file.into(),
        }];
    };
    let mut candidates = vec![edited_in_block_style(&lines, at, name, entry, newline)];
    candidates.extend(edited_in_flow_style(&lines, at, name, entry));
    candidates
}

/// Adds the parent at the end, but before a `...` that ends the document.
fn with_new_parent(file: &str, parent: &str, entry: &str, newline: &str) -> String {
    let end = regex!(r"(?m)^\.\.\.\s*\z").find(file).map_or(file.len(), |marker| marker.start());
    let block = format!("{parent}:{newline}  {entry}{newline}");
    appended(&file[..end], &block, newline) + &file[end..]
}

/// This is for a parent, on line `at`, whose entries are on the lines below it, or that has none.
fn edited_in_block_style(
    lines: &[&str],
    at: usize,
    name: &str,
    entry: Option<&str>,
    newline: &str,
) -> String {
    let children = at + 1..block_end(lines, at);
    let first_child = lines[children.clone()].iter().find(|line| !is_blank_or_comment(line));
    let margin = first_child.map_or(2, |line| indent(line));

    let mut edited: Vec<String> = lines.iter().map(ToString::to_string).collect();
    let is_ours = |n: &usize| indent(lines[*n]) == margin && has_key(lines[*n], name);
    if let Some(ours) = children.into_iter().find(is_ours) {
        edited.drain(ours..block_end(lines, ours));
    }
    if let Some(entry) = entry {
        // A parent that is `{}`, `null` or `~` cannot have lines below it.
        let opening = regex!(r":\s*(?:\{\s*\}|null|~)(\s|$)").replace(lines[at], ":$1");
        let line_end = if opening.ends_with('\n') { "" } else { newline };
        edited[at] = format!("{opening}{line_end}{:margin$}{entry}{newline}", "");
    }
    edited.concat()
}

/// This is for a parent, on line `at`, that is written like `servers: {theirs: {…}}`.
fn edited_in_flow_style(
    lines: &[&str],
    at: usize,
    name: &str,
    entry: Option<&str>,
) -> Option<String> {
    let ours = Regex::new(&format!(r#"{name}: \{{.*?\}}, (?<rest>[^"])"#)).ok()?;
    let mut line = ours.replace(lines[at], "$rest").into_owned();
    if let Some(entry) = entry {
        line = line.replacen('{', &format!("{{{entry}, "), 1);
    }
    Some([lines[..at].concat(), line, lines[at + 1..].concat()].concat())
}

/// The end of the lines that are indented further than line `from`, less any comments that follow.
fn block_end(lines: &[&str], from: usize) -> usize {
    let mut end = from + 1;
    for (n, line) in lines.iter().enumerate().skip(from + 1) {
        if is_blank_or_comment(line) {
            continue;
        }
        if indent(line) <= indent(lines[from]) {
            break;
        }
        end = n + 1;
    }
    end
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn has_key(line: &str, key: &str) -> bool {
    line.split_once(':').is_some_and(|(own, _)| own.trim().trim_matches(['"', '\'']) == key)
}
