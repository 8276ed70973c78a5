//! The result of a tool.

use serde::Serialize;
use serde_json::{Map, Value, json};

/// Some hosts show their model only the text, and some only the fields, so each must be enough.
#[derive(Default)]
pub(crate) struct ToolReply {
    pub(crate) text: String,
    /// It follows all of the text, because clients take everything after its heading for it.
    pub(crate) document: String,
    /// These are sent twice, as structured content and in `_meta`.
    fields: Map<String, Value>,
    /// These are too long to be repeated in `_meta`.
    details: Map<String, Value>,
    pub(crate) is_error: bool,
}

impl ToolReply {
    pub(crate) fn new(text: impl Into<String>, fields: Value) -> Self {
        Self { text: text.into(), ..Self::default() }.with_fields(fields)
    }

    pub(crate) fn error(message: &str) -> Self {
        Self { is_error: true, ..Self::new(message, json!({"error": message})) }
    }

    /// Adds the members of a JSON object, in place of any fields with the same names.
    pub(crate) fn with_fields(mut self, fields: Value) -> Self {
        if let Value::Object(fields) = fields {
            self.fields.extend(fields);
        }
        self
    }

    /// Adds the members of a JSON object, except where there is a field with that name.
    pub(crate) fn with_default_fields(mut self, defaults: Value) -> Self {
        let own = std::mem::take(&mut self.fields);
        self.with_fields(defaults).with_fields(own.into())
    }

    pub(crate) fn with_detail(mut self, name: &str, value: impl Serialize) -> Self {
        self.details.insert(name.into(), json!(value));
        self
    }

    /// Adds a paragraph to the text, and the same under `name` for hosts that show no text.
    /// An empty paragraph adds nothing.
    pub(crate) fn with_paragraph(mut self, name: &str, paragraph: impl Into<String>) -> Self {
        let paragraph = paragraph.into();
        if paragraph.is_empty() {
            return self;
        }
        self.text = format!("{}\n\n{paragraph}", self.text).trim_start().into();
        self.with_detail(name, paragraph)
    }

    /// Says what the caller is to do next. The server's instructions tell it to look for this.
    pub(crate) fn with_next_step(self, instruction: impl Into<String>) -> Self {
        self.with_paragraph("next", instruction)
    }

    /// ourocode shows the text of an interview's reply as the next question, unless that says in
    /// its own ways that the round has failed or is still being asked for.
    pub(crate) fn worded_for_ourocode(mut self) -> Self {
        if self.is_error {
            self.text.insert_str(0, "Question generation failed: ");
        } else if self.fields.get("is_terminal") == Some(&false.into()) {
            let mut waiting = self.fields.clone();
            waiting.insert("next_action".into(), "Call again with session_id alone.".into());
            self.text = json!(waiting).to_string();
        }
        self
    }

    pub(crate) fn into_json(self) -> Value {
        let mut structured = self.fields.clone();
        structured.extend(self.details);
        json!({
            "content": [{"type": "text", "text": self.text + &self.document}],
            "structuredContent": structured,
            "_meta": self.fields,
            "isError": self.is_error,
        })
    }
}
