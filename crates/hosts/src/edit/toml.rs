//! TOML, edited line by line so that every other line keeps its bytes.

use ouroboros_core::regex;
use serde::Serialize;
use serde_json::Value;
use toml_edit::ser::ValueSerializer;

use super::{appended, is_blank_or_comment};

/// The file with the table at `keys` set or removed, in each way that might work, gentlest first.
pub(super) fn candidates(
    file: &str,
    keys: &[String],
    content: Option<&Value>,
    newline: &str,
) -> Vec<String> {
    let mut candidates = vec![edited_by_lines(file, &keys.join("."), content, newline)];
    candidates.extend(edited_by_tree(file, keys, content, newline));
    candidates
}

/// Takes out the table `name`, and adds the new one at the end of the file.
fn edited_by_lines(file: &str, name: &str, content: Option<&Value>, newline: &str) -> String {
    let rest = without_table(file, name);
    let Some(fields) = content.and_then(Value::as_object) else { return rest };

    let mut lines = vec![format!("[{name}]{newline}")];
    for (key, value) in fields {
        lines.extend(literal(value).map(|value| format!("{key} = {value}{newline}")));
    }
    appended(&rest, &lines.concat(), newline)
}

/// The file without the table `name` and the tables inside it.
fn without_table(file: &str, name: &str) -> String {
    let mut kept = String::new();
    let mut is_ours = false;
    // Comments after our last key are about whatever follows, so they are held until that is known.
    let mut held_comments = String::new();
    for line in file.split_inclusive('\n') {
        if let Some(header) = regex!(r"^\s*\[\[?([^\]]+)\]\]?\s*(?:#|$)").captures(line) {
            let table = header[1].replace(['"', '\'', ' '], "");
            is_ours = table == name || table.starts_with(&format!("{name}."));
        }
        if !is_ours {
            kept += &std::mem::take(&mut held_comments);
            kept += line;
        } else if is_blank_or_comment(line) {
            held_comments += line;
        } else {
            held_comments.clear();
        }
    }
    kept + &held_comments
}

/// This is for a parent table that is written inline, or with dotted keys.
fn edited_by_tree(
    file: &str,
    keys: &[String],
    content: Option<&Value>,
    newline: &str,
) -> Option<String> {
    let [parent, name] = keys else { return None };
    let mut document: toml_edit::DocumentMut = file.parse().ok()?;
    let parent = document.get_mut(parent)?.as_table_like_mut()?;
    match content {
        Some(content) => parent.insert(name, literal(content)?.into()),
        None => parent.remove(name),
    };
    Some(document.to_string().replace("\r\n", "\n").replace('\n', newline))
}

/// There is none for a value that TOML cannot hold, such as null.
fn literal(value: &Value) -> Option<toml_edit::Value> {
    value.serialize(ValueSerializer::new()).ok()
}
