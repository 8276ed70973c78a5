//! A run as OpenTelemetry spans, folded from the journal. No prompt, output or check is in them.

use jiff::Timestamp;
use ouroboros_core::event::{Evaluated, Event};
use ouroboros_core::text;
use ouroboros_journal::{History, Record};
use serde_json::{Value, json};

use crate::{Reader, Result};

/// The key of the span of the whole run, which is the parent of every step's.
const ROOT: &str = "run";
/// OTLP's `SPAN_KIND_INTERNAL`.
const INTERNAL: u8 = 1;

type Attributes = Vec<(&'static str, Value)>;

struct Span<'a> {
    key: &'a str,
    name: String,
    began: Timestamp,
    ended: Timestamp,
    attributes: Attributes,
}

impl Reader {
    /// In the JSON form of OTLP. Its ids follow from the run's, so sending it twice adds nothing.
    pub fn trace(&self, typed: &str) -> Result<Value> {
        let history = self.job_events(typed)?;
        let spans = Span::of_run(&history).into_iter();
        let spans = spans.chain(history.records.iter().filter_map(Span::of_step));
        let spans: Vec<_> = spans.map(|span| span.into_json(&history.session)).collect();

        let resource = json!({"attributes": [attribute(("service.name", json!("ouroboros")))]});
        let scope = json!({"scope": {"name": "ouroboros"}, "spans": spans});
        Ok(json!({"resourceSpans": [{"resource": resource, "scopeSpans": [scope]}]}))
    }
}

impl<'a> Span<'a> {
    fn of_run(history: &History) -> Option<Self> {
        let verdict = history.last::<Evaluated>().map(|evaluated| evaluated.verdict);
        Some(Self {
            key: ROOT,
            name: ROOT.into(),
            began: history.records.first()?.began,
            ended: history.records.last()?.at,
            attributes: vec![
                ("ouroboros.session_id", json!(history.session)),
                ("ouroboros.verdict", json!(verdict)),
            ],
        })
    }

    fn of_step(record: &'a Record) -> Option<Self> {
        let key = record.step.as_deref()?;
        Some(Self {
            key,
            name: record.event.name(),
            began: record.began,
            ended: record.at,
            attributes: attributes(key, record),
        })
    }

    fn into_json(self, run: &str) -> Value {
        let id = |of: &str, digits: usize| text::digest(format!("{run}/{of}"))[..digits].to_owned();
        let parent = if self.key == ROOT { String::new() } else { id(ROOT, 16) };
        let attributes: Vec<_> = self.attributes.into_iter().filter_map(attribute).collect();
        json!({
            "traceId": id("", 32),
            "spanId": id(self.key, 16),
            "name": self.name,
            "kind": INTERNAL,
            "parentSpanId": parent,
            "startTimeUnixNano": self.began.as_nanosecond().to_string(),
            "endTimeUnixNano": self.ended.as_nanosecond().to_string(),
            "attributes": attributes,
        })
    }
}

fn attributes(key: &str, record: &Record) -> Attributes {
    let usage = record.event.usage();
    let mut attributes = vec![
        ("ouroboros.step", json!(key)),
        ("gen_ai.usage.input_tokens", json!(usage.map(|usage| usage.input_tokens))),
        ("gen_ai.usage.output_tokens", json!(usage.map(|usage| usage.output_tokens))),
        ("ouroboros.cost_usd", json!(usage.and_then(|usage| usage.cost_usd))),
    ];
    attributes.extend(match &record.event {
        Event::ModelReplied(reply) => vec![
            ("ouroboros.role", json!(reply.role)),
            ("gen_ai.request.model", json!(reply.model)),
        ],
        Event::Attempted(attempt) => vec![
            ("ouroboros.unit", json!(attempt.unit)),
            ("ouroboros.tier", json!(attempt.route.as_ref().map(|route| route.tier))),
            ("gen_ai.request.model", json!(attempt.agent)),
        ],
        Event::CheckRan(outcome) => vec![("ouroboros.status", json!(outcome.status))],
        _ => vec![],
    });
    attributes
}

fn attribute((key, value): (&str, Value)) -> Option<Value> {
    let value = match value {
        Value::String(text) => json!({"stringValue": text}),
        Value::Number(number) if number.is_f64() => json!({"doubleValue": number}),
        Value::Number(number) => json!({"intValue": number.to_string()}),
        _ => return None,
    };
    Some(json!({"key": key, "value": value}))
}
