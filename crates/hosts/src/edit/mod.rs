//! Reads and changes our part of a file that belongs to someone else. An edit counts only if the
//! file then parses to what it did before, but for that part.

mod json;
mod lines;

use ouroboros_core::document::Node;
use ouroboros_core::regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Format {
    /// With comments and trailing commas.
    Json,
    Toml,
    Yaml,
    Markdown,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    /// The value under these keys.
    Entry(Format, Vec<String>),
    /// The lines between two comments.
    Section(Format),
    Whole,
}

/// The cause, for a message that names the file.
type Result<T> = std::result::Result<T, String>;

const BOM: char = '\u{feff}';

impl Part {
    pub(crate) fn read(&self, file: &str) -> Result<Option<Value>> {
        let file = file.trim_start_matches(BOM);
        Ok(match self {
            Self::Whole => (!file.is_empty()).then(|| file.replace("\r\n", "\n").into()),
            Self::Section(_) => {
                section(file).map(|(_, inside)| inside.replace("\r\n", "\n").into())
            }
            Self::Entry(format, keys) => keys
                .iter()
                .try_fold(&format.parse(file)?, |value, key| value.get(key))
                .filter(|v| !v.is_null())
                .cloned(),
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
                set(&mut expected, keys, content)?;
                let candidates = match format {
                    Format::Toml => lines::toml(file, keys, content, newline),
                    Format::Yaml => lines::yaml(file, keys, content, newline),
                    _ => Vec::from_iter(json::edit(file, keys, content)),
                };
                let is_right = |text: &String| {
                    format.parse(text).is_ok_and(|mut now| {
                        set(&mut now, keys, content).is_ok() && now == expected
                    })
                };
                let mut sound = candidates
                    .into_iter()
                    .filter(is_right)
                    .filter(|text| self.read(text).is_ok_and(|now| now.as_ref() == content));
                sound.next().ok_or(format!(
                    "`{}` cannot be edited in the form that it has here",
                    keys.join(".")
                ))?
            }
        };
        Ok(format!("{bom}{edited}"))
    }
}

impl Format {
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

/// Mappings on the way are made if they are missing or have no value, so that those compare as equal.
fn set(root: &mut Value, keys: &[String], content: Option<&Value>) -> Result<()> {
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
fn section(file: &str) -> Option<(std::ops::Range<usize>, &str)> {
    let found =
        regex!(r"(?msR)^(?:<!--|#) ouroboros:begin[^\n]*\n(.*?)^(?:<!--|#) ouroboros:end[^\n]*\n?")
            .captures(file)?;
    Some((found.get_match().range(), found.get(1)?.as_str()))
}

fn with_section(file: &str, format: Format, content: Option<&str>, newline: &str) -> String {
    let (open, close) = if format == Format::Markdown { ("<!--", " -->") } else { ("#", "") };
    let block = content.map(|content| {
        format!("{open} ouroboros:begin{close}\n{content}{open} ouroboros:end{close}\n")
            .replace('\n', newline)
    });
    let mut edited = file.to_owned();
    match (section(file), block) {
        (Some((range, _)), block) => edited.replace_range(range, &block.unwrap_or_default()),
        // An empty list in flow style cannot be continued in block style.
        (None, Some(block)) if format == Format::Yaml => {
            edited = lines::appended(&regex!(r"(?mR)^\[\]\s*$").replace(file, ""), &block, newline);
        }
        (None, Some(block)) => edited = lines::appended(file, &block, newline),
        (None, None) => {}
    }
    edited
}
