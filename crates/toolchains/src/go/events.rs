//! Turns what `go test -json` prints back into what `go test` would have.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: Option<String>,
    #[serde(default)]
    output: String,
}

/// `output` with the text that its events hold in their place.
///
/// The events of packages that run at once are mingled, so each one's text waits for its end.
pub(super) fn as_text(output: &str) -> String {
    let mut text = String::new();
    let mut running = BTreeMap::<_, String>::new();
    for line in output.split_inclusive('\n') {
        let event = line.starts_with('{').then(|| serde_json::from_str(line).ok()).flatten();
        let Some(Event { action, package, test, output }) = event else {
            text.push_str(line);
            continue;
        };
        if test.is_none() && matches!(action.as_str(), "pass" | "fail" | "skip") {
            text.extend(running.remove(&package));
        } else {
            running.entry(package).or_default().push_str(&output);
        }
    }
    text
}
