//! YAML and JSON as people write them: each value keeps its line and its spelling.
//!
//! A typed parser would turn `output_assertion: 007` into a number. Here a scalar stays text
//! until its reader asks for something else.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

use crate::text;

const YAML_HINT: &str =
    "Indent with spaces, and put text that holds `: ` or starts with a symbol in quotes.";
const MAX_DEPTH: usize = 64;
/// Aliases multiply, so the file's size alone does not bound the tree's.
const MAX_EXPANDED_BYTES: usize = 16_000_000;

/// What is wrong with a file, and what to do about it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Problem {
    pub line: Option<usize>,
    pub cause: String,
    pub hint: String,
}

impl Problem {
    pub fn new(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { line: None, cause: cause.into(), hint: hint.into() }
    }

    pub fn at(line: usize, cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { line: Some(line), ..Self::new(cause, hint) }
    }

    /// The same problem, with its file and line at the front of the cause.
    #[must_use]
    pub fn in_file(self, file: impl fmt::Display) -> Self {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        Self { cause: format!("{file}{line}: {}", self.cause), ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.cause, self.hint)
    }
}

/// A value of a document. Its readers take a `name`, which is what a message calls the value.
#[derive(Debug, Clone)]
pub struct Node {
    pub line: usize,
    pub value: Value,
}

#[derive(Debug, Clone)]
pub enum Value {
    Null,
    Scalar { text: String, quoted: bool },
    List(Vec<Node>),
    Map(Vec<MappingEntry>),
}

#[derive(Debug, Clone)]
pub struct MappingEntry {
    pub key: String,
    pub line: usize,
    pub node: Node,
}

impl Node {
    pub fn parse(source: &str) -> Result<Self, Problem> {
        TreeBuilder::default().build(source)
    }

    /// The problem of a key that `source` gives twice in one mapping, if that is its first fault.
    pub fn repeated_key(source: &str) -> Option<Problem> {
        let mut builder = TreeBuilder::default();
        builder.build(source).err().filter(|_| builder.has_repeated_key)
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    /// The value under `key`, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Value::Map(entries) = &self.value else { return None };
        let entry = entries.iter().find(|entry| entry.key == key)?;
        Some(&entry.node).filter(|node| !node.is_null())
    }

    pub fn entries(&self, name: &str) -> Result<&[MappingEntry], Problem> {
        match &self.value {
            Value::Map(entries) => Ok(entries),
            Value::Null => Ok(&[]),
            _ => Err(self.wrong_type(name, "a mapping", "Write it as `key: value` lines.")),
        }
    }

    pub fn text(&self, name: &str) -> Result<&str, Problem> {
        match &self.value {
            Value::Scalar { text, .. } => Ok(text),
            _ => Err(self.wrong_type(
                name,
                "text",
                "If it holds `: ` or brackets, put it in quotes.",
            )),
        }
    }

    /// A list's items; anything else is a list of one.
    pub fn items(&self) -> &[Self] {
        match &self.value {
            Value::List(items) => items,
            Value::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub fn flag(&self, name: &str) -> Result<bool, Problem> {
        match self.text(name).map(str::to_lowercase).as_deref() {
            Ok("true" | "yes" | "on") => Ok(true),
            Ok("false" | "no" | "off") => Ok(false),
            _ => Err(self.wrong_type(name, "true or false", "Write `true` or `false`.")),
        }
    }

    pub fn fraction(&self, name: &str) -> Result<f64, Problem> {
        let number = self.text(name).ok().and_then(|text| text.parse().ok());
        number
            .filter(|number| (0.0..=1.0).contains(number))
            .ok_or_else(|| self.wrong_type(name, "a number from 0 to 1", "Write it like `0.7`."))
    }

    pub fn count(&self, name: &str) -> Result<usize, Problem> {
        let number = self.text(name).ok().and_then(|text| text.trim_end_matches(".0").parse().ok());
        number
            .ok_or_else(|| self.wrong_type(name, "a whole number", "Write it in digits, like `3`."))
    }

    /// The value as JSON, for keys that are kept without being understood.
    pub fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Null => serde_json::Value::Null,
            Value::Scalar { text, quoted } => serde_json::from_str::<serde_json::Value>(text)
                .ok()
                .filter(|typed| !quoted && typed.to_string().eq(text))
                .unwrap_or_else(|| text.as_str().into()),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Map(entries) => {
                entries.iter().map(|entry| (entry.key.as_str(), entry.node.to_json())).collect()
            }
        }
    }

    fn wrong_type(&self, name: &str, expected: &str, hint: &str) -> Problem {
        let found = match &self.value {
            Value::Null => "empty".to_owned(),
            Value::Scalar { text, .. } => format!("`{}`", text::headline(text, 40)),
            Value::List(_) => "a list".to_owned(),
            Value::Map(_) => "a mapping".to_owned(),
        };
        Problem::at(self.line, format!("{name} must be {expected}, but is {found}"), hint)
    }

    /// The size in memory, roughly, and the depth.
    fn measure(&self) -> (usize, usize) {
        let add = |(bytes, depth): (usize, usize), (more, below): (usize, usize)| {
            (bytes + more, depth.max(below + 1))
        };
        match &self.value {
            Value::Null => (32, 0),
            Value::Scalar { text, .. } => (32 + text.len(), 0),
            Value::List(items) => items.iter().map(Self::measure).fold((32, 0), add),
            Value::Map(entries) => entries
                .iter()
                .flat_map(|entry| [(entry.key.len(), 0), entry.node.measure()])
                .fold((32, 0), add),
        }
    }
}

/// A hint about what pasting from a chat or a web page has left in `source`, if anything. The
/// parser's own message would not show it.
pub fn pasted(source: &str) -> Option<&'static str> {
    if source.lines().any(|line| line.starts_with("```")) {
        Some("Remove the Markdown fence (```) around the text.")
    } else if source.lines().any(|line| line.trim_start().starts_with("// ")) {
        Some("Take out the comments that begin with `//`, or begin them with `#`.")
    } else {
        source
            .contains('\u{a0}')
            .then_some("The file holds no-break spaces (U+00A0). Replace them with plain ones.")
    }
}

/// Makes a tree of the parser's events.
#[derive(Default)]
struct TreeBuilder {
    /// The lists and mappings that have begun and not yet ended, the innermost last.
    open: Vec<OpenCollection>,
    anchors: HashMap<usize, Node>,
    /// How many bytes the aliases have added so far.
    expanded: usize,
    root: Option<Node>,
    has_repeated_key: bool,
}

struct OpenCollection {
    line: usize,
    anchor: usize,
    is_map: bool,
    children: Vec<Node>,
}

impl TreeBuilder {
    fn build(&mut self, source: &str) -> Result<Node, Problem> {
        for item in Parser::new_from_str(source) {
            let (event, span) = item.map_err(|error| {
                let cause = format!("not valid YAML: {}", error.info());
                Problem::at(error.marker().line(), cause, pasted(source).unwrap_or(YAML_HINT))
            })?;
            self.add_event(event, span.start.line())?;
        }
        Ok(self.root.take().unwrap_or(Node { line: 1, value: Value::Null }))
    }

    fn add_event(&mut self, event: Event<'_>, line: usize) -> Result<(), Problem> {
        let too_much = |what| Problem::at(line, what, "Write the values out in a flatter form.");
        let is_map = matches!(event, Event::MappingStart { .. });
        match event {
            Event::Scalar { value, style, anchor_id, .. } => {
                let quoted = !matches!(style, ScalarStyle::Plain { .. });
                let value = match &*value {
                    "" | "~" | "null" | "Null" | "NULL" if !quoted => Value::Null,
                    text => Value::Scalar { text: text.to_owned(), quoted },
                };
                self.add_node(Node { line, value }, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let node = self.anchors.get(&anchor_id);
                let node = node.ok_or_else(|| too_much("an alias refers to itself"))?;
                let (bytes, depth) = node.measure();
                self.expanded += bytes;
                if self.expanded > MAX_EXPANDED_BYTES || self.open.len() + depth > MAX_DEPTH {
                    return Err(too_much("the aliases expand too far"));
                }
                self.add_node(node.clone(), 0)
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                if self.open.len() == MAX_DEPTH {
                    return Err(too_much("the values are nested too deeply"));
                }
                self.open.push(OpenCollection {
                    line,
                    anchor: anchor_id,
                    is_map,
                    children: vec![],
                });
                Ok(())
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(OpenCollection { line, anchor, is_map, children }) = self.open.pop()
                else {
                    return Ok(());
                };
                let value = if is_map { self.pair_up(children)? } else { Value::List(children) };
                self.add_node(Node { line, value }, anchor)
            }
            _ => Ok(()),
        }
    }

    /// An `anchor` of 0 means that the node has none.
    fn add_node(&mut self, node: Node, anchor: usize) -> Result<(), Problem> {
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            None if node.is_null() => {}
            None if self.root.is_none() => self.root = Some(node),
            None => {
                let hint = "Remove the `---` line, or keep each document in its own file.";
                return Err(Problem::at(node.line, "a second YAML document starts here", hint));
            }
        }
        Ok(())
    }

    /// Makes a mapping of keys and values that alternate. Its own keys outrank those that `<<`
    /// adds.
    fn pair_up(&mut self, children: Vec<Node>) -> Result<Value, Problem> {
        let mut entries = Vec::new();
        let mut merged = Vec::new();
        let mut seen = HashSet::new();
        let mut children = children.into_iter();
        while let (Some(key), Some(node)) = (children.next(), children.next()) {
            let (line, key) = (key.line, key.text("a key")?.to_owned());
            if key == "<<" {
                for source in node.items() {
                    merged.extend_from_slice(source.entries("`<<`")?);
                }
            } else if seen.insert(key.clone()) {
                entries.push(MappingEntry { key, line, node });
            } else {
                self.has_repeated_key = true;
                let hint = "Merge the two: one of them would be lost.";
                return Err(Problem::at(line, format!("the key `{key}` is given twice"), hint));
            }
        }
        entries.extend(merged.into_iter().filter(|entry| seen.insert(entry.key.clone())));
        Ok(Value::Map(entries))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn documents_are_read_as_written() {
        for (source, expected) in [
            ("a: 007\nb: 1.10\nc: 3\nd: '3'", json!({"a": "007", "b": "1.10", "c": 3, "d": "3"})),
            (
                "x: &x {a: 1, b: 2}\ny: {<<: *x, b: 3}",
                json!({"x": {"a": 1, "b": 2}, "y": {"b": 3, "a": 1}}),
            ),
            ("{\n\t\"a\": \"\\ud83d\\ude00\"\n}", json!({"a": "😀"})),
            ("---\na:\n---\n", json!({"a": null})),
        ] {
            assert_eq!(Node::parse(source).unwrap().to_json(), expected, "{source}");
        }
    }

    #[test]
    fn faults_name_their_line() {
        for (source, line, cause) in [
            ("a: 1\nb: 2\na: 3", 3, "given twice"),
            ("a: 1\n---\nb: 2", 3, "second YAML document"),
            ("```yaml\na: 1\n```", 1, "Markdown fence"),
            ("// Mine\n{\n  \"a\": 1\n}", 3, "begin with `//`"),
            ("a: 1\nb: c: d", 2, "not valid YAML"),
            (&format!("{}{}", "[".repeat(99), "]".repeat(99)), 1, "nested too deeply"),
        ] {
            let problem = Node::parse(source).unwrap_err();
            assert!(problem.to_string().contains(cause), "{problem}");
            assert_eq!(problem.line, Some(line), "{problem}");
        }
    }

    #[test]
    fn an_alias_bomb_is_refused() {
        let levels = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]", n - 1));
        let source = format!("a0: &a0 [x]\n{}", levels.collect::<Vec<_>>().join("\n"));
        assert!(Node::parse(&source).unwrap_err().cause.contains("expand too far"));
    }
}
