//! Reads and changes our part of a file that belongs to someone else. An edit counts only if the
//! file then parses to what it did before, but for that part.

mod json;
mod toml;
mod yaml;

use ouroboros_core::document::Node;
use ouroboros_core::regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FileFormat {
    /// With comments and trailing commas.
    Json,
    Toml,
    Yaml,
    Markdown,
}

/// Which part of a file is ours.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FilePart {
    /// The value under these keys.
    Entry(FileFormat, Vec<String>),
    /// The lines between two comments.
    Section(FileFormat),
    Whole,
}

/// An error is only the cause. The caller puts it in a message that names the file.
type Result<T> = std::result::Result<T, String>;

const BOM: char = '\u{feff}';

impl FilePart {
    /// What our part of `file` holds now, if it is there.
    pub(crate) fn read(&self, file: &str) -> Result<Option<Value>> {
        let file = file.trim_start_matches(BOM);
        Ok(match self {
            Self::Whole => (!file.is_empty()).then(|| file.replace("\r\n", "\n").into()),
            Self::Section(_) => {
                find_section(file).map(|(_, inside)| inside.replace("\r\n", "\n").into())
            }
            Self::Entry(format, keys) => {
                let root = format.parse(file)?;
                let entry = keys.iter().try_fold(&root, |value, key| value.get(key));
                entry.filter(|entry| !entry.is_null()).cloned()
            }
        })
    }

    /// `file` with our part set to `content`, or without our part.
    pub(crate) fn write(&self, file: &str, content: Option<&Value>) -> Result<String> {
        let (bom, file) = file.split_at(if file.starts_with(BOM) { BOM.len_utf8() } else { 0 });
        let newline = if file.contains("\r\n") { "\r\n" } else { "\n" };
        let edited = match self {
            Self::Whole => return Ok(content.and_then(Value::as_str).unwrap_or_default().into()),
            Self::Section(format) => {
                let edited = with_section(file, *format, content.and_then(Value::as_str), newline);
                format.parse(&edited).map(|_| edited)?
            }
            Self::Entry(format, keys) => {
                let mut expected = format.parse(file)?;
                set_at(&mut expected, keys, content)?;
                let has_our_content =
                    |edited: &str| self.read(edited).is_ok_and(|now| now.as_ref() == content);
                let keeps_the_rest = |edited: &str| {
                    let Ok(mut now) = format.parse(edited) else { return false };
                    set_at(&mut now, keys, content).is_ok() && now == expected
                };

                let mut candidates = format.candidates(file, keys, content, newline).into_iter();
                let found = candidates.find(|text| has_our_content(text) && keeps_the_rest(text));
                found.ok_or_else(|| {
                    format!("`{}` cannot be edited in the form that it has here", keys.join("."))
                })?
            }
        };
        Ok(format!("{bom}{edited}"))
    }
}

impl FileFormat {
    /// Ways to set or remove the entry at `keys`. Any of them may be wrong for this file.
    fn candidates(
        self,
        file: &str,
        keys: &[String],
        content: Option<&Value>,
        newline: &str,
    ) -> Vec<String> {
        match self {
            Self::Json => Vec::from_iter(json::edit(file, keys, content)),
            Self::Toml => toml::candidates(file, keys, content, newline),
            Self::Yaml => yaml::candidates(file, keys, content, newline),
            Self::Markdown => vec![],
        }
    }

    fn parse(self, file: &str) -> Result<Value> {
        match self {
            Self::Json => json::parse(file),
            Self::Toml => toml_edit::de::from_str(file).map_err(|error| error.to_string()),
            Self::Yaml => Node::parse(file)
                .map(|root| root.to_json())
                .map_err(|p| format!("line {}: {}", p.line.unwrap_or(1), p.cause)),
            Self::Markdown => Ok(Value::Null),
        }
    }
}

/// Sets the value at `keys`, to null if there is no `content`. Mappings on the way are made if they
/// are missing or empty, so that files which differ only in that compare as equal.
fn set_at(root: &mut Value, keys: &[String], content: Option<&Value>) -> Result<()> {
    let mut place = root;
    for key in keys {
        if !place.is_object() && !place.is_null() {
            return Err(format!("what should hold `{key}` is not a mapping"));
        }
        place = &mut place[key];
    }
    *place = json!(content);
    Ok(())
}

/// Where our section is, markers included, and what is between them.
fn find_section(file: &str) -> Option<(std::ops::Range<usize>, &str)> {
    let found =
        regex!(r"(?msR)^(?:<!--|#) ouroboros:begin[^\n]*\n(.*?)^(?:<!--|#) ouroboros:end[^\n]*\n?")
            .captures(file)?;
    Some((found.get_match().range(), found.get(1)?.as_str()))
}

fn with_section(file: &str, format: FileFormat, content: Option<&str>, newline: &str) -> String {
    let (open, close) = if format == FileFormat::Markdown { ("<!--", " -->") } else { ("#", "") };
    let block = content.map(|content| {
        format!("{open} ouroboros:begin{close}\n{content}{open} ouroboros:end{close}\n")
            .replace('\n', newline)
    });
    let mut edited = file.to_owned();
    match (find_section(file), block) {
        (Some((range, _)), block) => edited.replace_range(range, &block.unwrap_or_default()),
        // An empty list in flow style cannot be continued in block style.
        (None, Some(block)) if format == FileFormat::Yaml => {
            edited = appended(&regex!(r"(?mR)^\[\]\s*$").replace(file, ""), &block, newline);
        }
        (None, Some(block)) => edited = appended(file, &block, newline),
        (None, None) => {}
    }
    edited
}

/// `file`, an empty line, and `block`.
fn appended(file: &str, block: &str, newline: &str) -> String {
    let line_ends = match file {
        "" => 0,
        _ if file.ends_with('\n') => 1,
        _ => 2,
    };
    format!("{file}{}{block}", newline.repeat(line_ends))
}

fn is_blank_or_comment(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with('#')
}
