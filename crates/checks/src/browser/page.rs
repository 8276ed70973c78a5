//! The steps of a browser check, taken as a person would: with the mouse and the keyboard.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use base64::Engine;
use ouroboros_core::contract::{BrowserKey, BrowserStep};
use ouroboros_core::text;
use serde_json::{Value, json};

use super::Failure;
use super::devtools::Devtools;

const PATIENCE: Duration = Duration::from_secs(4);
const LOAD_PATIENCE: Duration = Duration::from_secs(30);
/// "Nothing was added" is true for a moment even when something is about to be.
const STEADY: Duration = Duration::from_millis(400);

pub(super) struct Page {
    devtools: Devtools,
    port: u16,
}

impl Page {
    pub(super) fn open(program: &str, profile: &Path, port: u16) -> io::Result<Self> {
        Ok(Self { devtools: Devtools::launch(program, profile)?, port })
    }

    pub(super) fn take(&mut self, step: &BrowserStep) -> Result<(), Failure> {
        match step {
            BrowserStep::Open { path } => {
                let url =
                    format!("http://localhost:{}/{}", self.port, path.trim_start_matches('/'));
                self.load("Page.navigate", &json!({"url": url}))
            }
            BrowserStep::Reload => {
                std::thread::sleep(STEADY);
                self.load("Page.reload", &json!({}))
            }
            BrowserStep::Click { selector } => self.click(selector),
            BrowserStep::Type { selector, text } => {
                self.click(selector)?;
                self.query(selector, "found[0].select?.()")?;
                self.devtools.call("Input.insertText", &json!({"text": text}))?;
                Ok(())
            }
            BrowserStep::Press { key } => self.press(*key),
            BrowserStep::ExpectText { selector, text } => {
                let holds = |shown: &Value| {
                    shown.as_str().is_some_and(|s| text::squeeze(s).contains(&text::squeeze(text)))
                };
                let shown = "found.length ? found.map(e => e.matches('input, textarea') ? e.value : e.innerText).join('\\n') : null";
                self.wait(selector, shown, STEADY, holds).map(drop)
            }
            BrowserStep::ExpectCount { selector, count } => {
                self.wait(selector, "found.length", STEADY, |found| found == count).map(drop)
            }
        }
    }

    pub(super) fn screenshot(&mut self) -> io::Result<Vec<u8>> {
        let shot = self.devtools.call("Page.captureScreenshot", &json!({}))?;
        let data = shot["data"].as_str().unwrap_or_default();
        base64::engine::general_purpose::STANDARD.decode(data).map_err(io::Error::other)
    }

    fn load(&mut self, method: &str, params: &Value) -> Result<(), Failure> {
        let (loads, deadline) = (self.devtools.loads, Instant::now() + LOAD_PATIENCE);
        let started = self.devtools.call(method, params)?;
        if let Some(error) = started["errorText"].as_str() {
            return Err(Failure::App(format!("the page did not load: {error}")));
        }
        // A change of the fragment alone loads no document.
        let same_document = method == "Page.navigate" && started["loaderId"].is_null();
        while !same_document
            && (self.devtools.loads == loads
                || self.query("html", "document.readyState")? != "complete")
        {
            if Instant::now() > deadline {
                return Err(Failure::App("the page did not finish loading".into()));
            }
            std::thread::sleep(Duration::from_millis(20));
            self.devtools.call("Page.getFrameTree", &json!({}))?;
        }
        Ok(())
    }

    fn click(&mut self, selector: &str) -> Result<(), Failure> {
        let centre = "found[0] && (found[0].scrollIntoView({block: 'center', behavior: 'instant'}), \
            (r => [r.x + r.width / 2, r.y + r.height / 2])(found[0].getBoundingClientRect()))";
        // What the last step set off may be about to replace the element.
        let at = self.wait(selector, centre, STEADY / 2, Value::is_array)?;
        for kind in ["mouseMoved", "mousePressed", "mouseReleased"] {
            let event =
                json!({"type": kind, "x": at[0], "y": at[1], "button": "left", "clickCount": 1});
            self.devtools.call("Input.dispatchMouseEvent", &event)?;
        }
        Ok(())
    }

    fn press(&mut self, key: BrowserKey) -> Result<(), Failure> {
        let (code, text) = match key {
            BrowserKey::Enter => (13, "\r"),
            BrowserKey::Escape => (27, ""),
            BrowserKey::Tab => (9, ""),
        };
        for (kind, text) in [("keyDown", text), ("keyUp", "")] {
            let event = json!({"type": kind, "key": key, "code": key, "windowsVirtualKeyCode": code, "text": text});
            self.devtools.call("Input.dispatchKeyEvent", &event)?;
        }
        Ok(())
    }

    /// Waits until `holds` has been true of the query's value for `steady`.
    fn wait(
        &mut self,
        selector: &str,
        expression: &str,
        steady: Duration,
        holds: impl Fn(&Value) -> bool,
    ) -> Result<Value, Failure> {
        let (deadline, mut since) = (Instant::now() + PATIENCE, None);
        loop {
            let value = self.query(selector, expression)?;
            since = holds(&value).then(|| since.unwrap_or_else(Instant::now));
            match since {
                Some(since) if since.elapsed() >= steady => return Ok(value),
                None if Instant::now() > deadline => {
                    let found = if value.is_null() { "nothing".into() } else { value.to_string() };
                    return Err(Failure::App(format!(
                        "for `{selector}` the page shows {}",
                        text::headline(&found, 200)
                    )));
                }
                _ => std::thread::sleep(Duration::from_millis(40)),
            }
        }
    }

    /// Evaluates `expression` with `found` as the visible matches, out of reach of the page's scripts.
    fn query(&mut self, selector: &str, expression: &str) -> io::Result<Value> {
        let frames = self.devtools.call("Page.getFrameTree", &json!({}))?;
        let world = json!({"frameId": frames["frameTree"]["frame"]["id"], "worldName": "check"});
        let world = self.devtools.call("Page.createIsolatedWorld", &world)?;
        let visible = "e => e.checkVisibility({visibilityProperty: true})";
        let source = format!(
            "(found => {expression})([...document.querySelectorAll({})].filter({visible}))",
            json!(selector)
        );
        let call = json!({"expression": source, "contextId": world["executionContextId"], "returnByValue": true});
        Ok(self.devtools.call("Runtime.evaluate", &call)?["result"]["value"].take())
    }
}
