//! The steps of a browser check, taken as a person would: with the mouse and the keyboard.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use base64::Engine;
use ouroboros_core::contract::{BrowserKey, BrowserStep};
use ouroboros_core::text;
use serde_json::{Value, json};

use super::VisitFailure;
use super::devtools::Devtools;

/// How long a step waits for its condition.
const STEP_TIME_LIMIT: Duration = Duration::from_secs(4);
const LOAD_TIME_LIMIT: Duration = Duration::from_secs(30);
/// How long a condition must hold. "Nothing was added" is true for a moment even when something is
/// about to be.
const SETTLING_TIME: Duration = Duration::from_millis(400);
const LOAD_POLL_INTERVAL: Duration = Duration::from_millis(20);
const STEP_POLL_INTERVAL: Duration = Duration::from_millis(40);

/// JavaScript for the text of the elements in `found`, or for null if there are none.
const SHOWN_TEXT: &str = r"found.length
    ? found.map(e => e.matches('input, textarea') ? e.value : e.innerText).join('\n')
    : null";
/// JavaScript that scrolls to the first element in `found`, and gives the point at its centre.
const CENTRE: &str = "found[0] && (
    found[0].scrollIntoView({block: 'center', behavior: 'instant'}),
    (r => [r.x + r.width / 2, r.y + r.height / 2])(found[0].getBoundingClientRect()))";

/// One tab of a browser, on the app that listens at `port`.
pub(super) struct BrowserPage {
    devtools: Devtools,
    port: u16,
}

impl BrowserPage {
    pub(super) fn open(program: &str, profile: &Path, port: u16) -> io::Result<Self> {
        Ok(Self { devtools: Devtools::launch(program, profile)?, port })
    }

    pub(super) fn take_step(&mut self, step: &BrowserStep) -> Result<(), VisitFailure> {
        match step {
            BrowserStep::Open { path } => self.navigate(path)?,
            BrowserStep::Reload => {
                // The app may still be saving what the last step did.
                std::thread::sleep(SETTLING_TIME);
                let loads_before = self.devtools.loads;
                self.devtools.call("Page.reload", &json!({}))?;
                self.wait_for_load(loads_before)?;
            }
            BrowserStep::Click { selector } => self.click(selector)?,
            BrowserStep::Type { selector, text } => {
                self.click(selector)?;
                self.evaluate(selector, "found[0].select?.()")?;
                self.devtools.call("Input.insertText", &json!({"text": text}))?;
            }
            BrowserStep::Press { key } => self.press(*key)?,
            BrowserStep::ExpectText { selector, text } => {
                let expected = text::squeeze(text);
                self.wait_until(selector, SHOWN_TEXT, SETTLING_TIME, |shown| {
                    shown.as_str().is_some_and(|shown| text::squeeze(shown).contains(&expected))
                })?;
            }
            BrowserStep::ExpectCount { selector, count } => {
                self.wait_until(selector, "found.length", SETTLING_TIME, |found| found == count)?;
            }
        }
        Ok(())
    }

    pub(super) fn screenshot(&mut self) -> io::Result<Vec<u8>> {
        let reply = self.devtools.call("Page.captureScreenshot", &json!({}))?;
        let data = reply["data"].as_str().unwrap_or_default();
        base64::engine::general_purpose::STANDARD.decode(data).map_err(io::Error::other)
    }

    fn navigate(&mut self, path: &str) -> Result<(), VisitFailure> {
        let url = format!("http://localhost:{}/{}", self.port, path.trim_start_matches('/'));
        let loads_before = self.devtools.loads;
        let reply = self.devtools.call("Page.navigate", &json!({"url": url}))?;
        if let Some(error) = reply["errorText"].as_str() {
            return Err(VisitFailure::App(format!("the page did not load: {error}")));
        }

        // A change of the fragment alone loads no document.
        if reply["loaderId"].is_null() { Ok(()) } else { self.wait_for_load(loads_before) }
    }

    fn wait_for_load(&mut self, loads_before: u64) -> Result<(), VisitFailure> {
        let deadline = Instant::now() + LOAD_TIME_LIMIT;
        while self.devtools.loads == loads_before
            || self.evaluate("html", "document.readyState")? != "complete"
        {
            if Instant::now() > deadline {
                return Err(VisitFailure::App("the page did not finish loading".into()));
            }
            std::thread::sleep(LOAD_POLL_INTERVAL);
            // Events are read only while a call waits for its reply, so any call will do.
            self.devtools.call("Page.getFrameTree", &json!({}))?;
        }
        Ok(())
    }

    fn click(&mut self, selector: &str) -> Result<(), VisitFailure> {
        // What the last step set off may be about to replace the element.
        let centre = self.wait_until(selector, CENTRE, SETTLING_TIME / 2, Value::is_array)?;
        for kind in ["mouseMoved", "mousePressed", "mouseReleased"] {
            let event = json!({
                "type": kind,
                "x": centre[0],
                "y": centre[1],
                "button": "left",
                "clickCount": 1,
            });
            self.devtools.call("Input.dispatchMouseEvent", &event)?;
        }
        Ok(())
    }

    fn press(&mut self, key: BrowserKey) -> io::Result<()> {
        let (key_code, typed) = match key {
            BrowserKey::Enter => (13, "\r"),
            BrowserKey::Escape => (27, ""),
            BrowserKey::Tab => (9, ""),
        };
        for (kind, text) in [("keyDown", typed), ("keyUp", "")] {
            let event = json!({
                "type": kind,
                "key": key,
                "code": key,
                "windowsVirtualKeyCode": key_code,
                "text": text,
            });
            self.devtools.call("Input.dispatchKeyEvent", &event)?;
        }
        Ok(())
    }

    /// Waits until `holds` has been true of the value of `expression` for all of `settling_time`,
    /// and returns that value.
    fn wait_until(
        &mut self,
        selector: &str,
        expression: &str,
        settling_time: Duration,
        holds: impl Fn(&Value) -> bool,
    ) -> Result<Value, VisitFailure> {
        let deadline = Instant::now() + STEP_TIME_LIMIT;
        let mut true_since = None;
        loop {
            let value = self.evaluate(selector, expression)?;
            if holds(&value) {
                if true_since.get_or_insert_with(Instant::now).elapsed() >= settling_time {
                    return Ok(value);
                }
            } else if Instant::now() > deadline {
                let shown = if value.is_null() { "nothing".into() } else { value.to_string() };
                let shown = text::headline(&shown, 200);
                return Err(VisitFailure::App(format!("for `{selector}` the page shows {shown}")));
            } else {
                true_since = None;
            }
            std::thread::sleep(STEP_POLL_INTERVAL);
        }
    }

    /// Evaluates `expression` with `found` as the visible elements that match `selector`. It runs
    /// in a world of its own, where the page's scripts cannot change what it calls.
    fn evaluate(&mut self, selector: &str, expression: &str) -> io::Result<Value> {
        let frames = self.devtools.call("Page.getFrameTree", &json!({}))?;
        let world = json!({"frameId": frames["frameTree"]["frame"]["id"], "worldName": "check"});
        let world = self.devtools.call("Page.createIsolatedWorld", &world)?;

        let matching = format!("[...document.querySelectorAll({})]", json!(selector));
        let is_visible = "e => e.checkVisibility({visibilityProperty: true})";
        let call = json!({
            "expression": format!("(found => {expression})({matching}.filter({is_visible}))"),
            "contextId": world["executionContextId"],
            "returnByValue": true,
        });
        Ok(self.devtools.call("Runtime.evaluate", &call)?["result"]["value"].take())
    }
}
