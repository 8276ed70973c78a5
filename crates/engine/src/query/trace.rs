//! A run as OpenTelemetry spans, folded from the journal. No prompt, output or check is in them.

use std::time::Duration;

use jiff::Timestamp;
use ouroboros_core::event::{Evaluated, Event};
use ouroboros_core::text;
use ouroboros_journal::{History, Record};
use serde_json::{Value, json};

use crate::{Engine, Result};

impl Engine {
    /// In the JSON form of OTLP. The ids depend on the run alone, so sending it twice adds nothing.
    pub fn trace(&self, id: &str) -> Result<Value> {
        Ok(trace(&self.history(id)?))
    }

    /// Sends the trace, if the user has named a collector. A collector that is down costs no verdict.
    pub(crate) async fn export(&self, id: &str) -> Result<()> {
        let Some(collector) = &self.settings.collector else { return Ok(()) };
        let url =
            format!("{}/v1/traces", collector.trim_end_matches('/').trim_end_matches("/v1/traces"));
        let trace = self.trace(id)?;
        let sent = async {
            let client = reqwest::Client::builder().timeout(Duration::from_secs(10)).build()?;
            client.post(&url).json(&trace).send().await?.error_for_status()
        };
        if let Err(error) = sent.await {
            self.say(
                self.settings.redactor.redact(&format!("The trace was not exported: {error}")),
            );
        }
        Ok(())
    }
}

fn trace(history: &History) -> Value {
    let id = |of: &str, digits: usize| {
        text::digest(format!("{}/{of}", history.session))[..digits].to_owned()
    };
    let span = |key: &str,
                name: &str,
                [began, ended]: [Timestamp; 2],
                attributes: Vec<(&str, Value)>| {
        json!({
            "traceId": id("", 32), "spanId": id(key, 16), "name": name, "kind": 1,
            "parentSpanId": if key == "run" { String::new() } else { id("run", 16) },
            "startTimeUnixNano": began.as_nanosecond().to_string(), "endTimeUnixNano": ended.as_nanosecond().to_string(),
            "attributes": attributes.into_iter().filter_map(attribute).collect::<Vec<_>>(),
        })
    };
    let whole = history.records.first().zip(history.records.last()).map(|(first, last)| {
        let verdict = json!(history.last::<Evaluated>().map(|evaluated| evaluated.verdict));
        let attributes =
            vec![("ouroboros.session_id", json!(history.session)), ("ouroboros.verdict", verdict)];
        span("run", "run", [first.began, last.at], attributes)
    });
    let steps = history.records.iter().filter_map(|record| {
        let key = record.step.as_deref()?;
        Some(span(key, &record.event.name(), [record.began, record.at], attributes(key, record)))
    });
    let resource = json!({"attributes": [attribute(("service.name", json!("ouroboros")))]});
    let spans: Vec<_> = whole.into_iter().chain(steps).collect();
    json!({"resourceSpans": [{"resource": resource, "scopeSpans": [{"scope": {"name": "ouroboros"}, "spans": spans}]}]})
}

fn attributes(key: &str, record: &Record) -> Vec<(&'static str, Value)> {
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
