//! TOML and YAML, edited line by line so that every other line keeps its bytes. Each function
//! proposes edits, the gentlest first, and the caller takes the first that parses as it should.

use ouroboros_core::regex;
use ouroboros_core::text::Regex;
use serde::Serialize;
use serde_json::Value;
use toml_edit::ser::ValueSerializer;

/// `file`, an empty line, and `block`.
pub(super) fn appended(file: &str, block: &str, newline: &str) -> String {
    let gap = if file.is_empty() { 0 } else { 2 - usize::from(file.ends_with('\n')) };
    format!("{file}{}{block}", newline.repeat(gap))
}

fn is_remark(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with('#')
}

pub(super) fn toml(
    file: &str,
    keys: &[String],
    content: Option<&Value>,
    newline: &str,
) -> Vec<String> {
    let name = keys.join(".");
    let (mut kept, mut is_ours, mut remarks) = (String::new(), false, String::new());
    for line in file.split_inclusive('\n') {
        if let Some(header) = regex!(r"^\s*\[\[?([^\]]+)\]\]?\s*(?:#|$)").captures(line) {
            is_ours = format!("{}.", header[1].replace(['"', '\'', ' '], ""))
                .starts_with(&format!("{name}."));
        }
        // Comments after our last key are about whatever follows.
        match (is_ours, is_remark(line)) {
            (false, _) => kept.extend([&*std::mem::take(&mut remarks), line]),
            (true, true) => remarks += line,
            (true, false) => remarks.clear(),
        }
    }
    kept += &remarks;
    let literal = |value: &Value| value.serialize(ValueSerializer::new()).ok();
    let by_lines = content.and_then(Value::as_object).map_or(kept.clone(), |fields| {
        let lines = fields
            .iter()
            .filter_map(|(key, value)| Some(format!("{key} = {}{newline}", literal(value)?)));
        appended(&kept, &format!("[{name}]{newline}{}", lines.collect::<String>()), newline)
    });
    // For a parent that is written inline, or with dotted keys.
    let by_tree = || {
        let mut document: toml_edit::DocumentMut = file.parse().ok()?;
        let parent = document.get_mut(&keys[0])?.as_table_like_mut()?;
        match content {
            Some(content) => parent.insert(&keys[1], literal(content)?.into()),
            None => parent.remove(&keys[1]),
        };
        Some(document.to_string().replace("\r\n", "\n").replace('\n', newline))
    };
    std::iter::once(by_lines).chain(by_tree()).collect()
}

/// Our entry is one line in flow style, which is valid at any indentation.
pub(super) fn yaml(
    file: &str,
    keys: &[String],
    content: Option<&Value>,
    newline: &str,
) -> Vec<String> {
    let [parent, name] = keys else { return vec![] };
    let entry = content.map(|content| format!("{name}: {content}"));
    let mut lines: Vec<String> = file.split_inclusive('\n').map(String::from).collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_key = |line: &str, key: &str| {
        line.split_once(':').is_some_and(|(own, _)| own.trim().trim_matches(['"', '\'']) == key)
    };
    let Some(at) = lines.iter().position(|line| indent(line) == 0 && is_key(line, parent)) else {
        let block = entry.map(|entry| format!("{parent}:{newline}  {entry}{newline}"));
        let before_end =
            regex!(r"(?m)^\.\.\.\s*\z").find(file).map_or(file.len(), |end| end.start());
        return vec![block.map_or(file.into(), |block| {
            appended(&file[..before_end], &block, newline) + &file[before_end..]
        })];
    };
    // The end of the lines that are indented further than the one at `from`.
    let block_end = |lines: &[String], from: usize| {
        let within = lines[from + 1..]
            .iter()
            .take_while(|line| is_remark(line) || indent(line) > indent(&lines[from]));
        from + 1
            + within
                .enumerate()
                .filter(|(_, line)| !is_remark(line))
                .last()
                .map_or(0, |(last, _)| last + 1)
    };
    let end = block_end(&lines, at);
    let margin =
        lines[at + 1..end].iter().find(|line| !is_remark(line)).map_or(2, |line| indent(line));
    let inline = || {
        let own = Regex::new(&format!(r#"{name}: \{{.*?\}}, (?<rest>[^"])"#)).ok()?;
        let line = own.replace(&lines[at], "$rest").replacen(
            '{',
            &entry.as_ref().map_or("{".into(), |entry| format!("{{{entry}, ")),
            1,
        );
        Some([&lines[..at], &[line], &lines[at + 1..]].concat().concat())
    };
    let inline = inline();
    if let Some(own) =
        (at + 1..end).find(|n| indent(&lines[*n]) == margin && is_key(&lines[*n], name))
    {
        lines.drain(own..block_end(&lines, own));
    }
    if let Some(entry) = entry {
        let opening = regex!(r":\s*(?:\{\s*\}|null|~)(\s|$)").replace(&lines[at], ":$1");
        lines[at] = format!(
            "{opening}{}{:margin$}{entry}{newline}",
            if opening.ends_with('\n') { "" } else { newline },
            ""
        );
    }
    std::iter::once(lines.concat()).chain(inline).collect()
}
