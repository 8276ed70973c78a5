//! Chromium's remote debugging protocol, over a pipe: the app under test cannot connect to that.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use ouroboros_core::log::OrLog;
use serde_json::{Value, json};

/// Chromium's own sandbox cannot nest in ours, which also hides the keychain of macOS.
const FLAGS: &str = "--headless --remote-debugging-pipe --no-sandbox --no-first-run --disable-gpu \
    --disable-dev-shm-usage --disable-background-networking --disable-component-update \
    --disable-extensions --disable-crash-reporter --no-proxy-server --use-mock-keychain \
    --window-size=1024,768";

/// A running browser with one tab. The browser is ended when this is dropped.
pub(super) struct Devtools {
    browser: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// The id of the session with the tab. The calls that open the tab are made without one.
    session: Option<Value>,
    last_call_id: u64,
    /// How many documents have finished loading.
    pub(super) loads: u64,
}

impl Devtools {
    pub(super) fn launch(program: &str, profile: &Path) -> io::Result<Self> {
        // It reads commands from descriptor 3 and answers on 4.
        let mut browser = Command::new("bash")
            .args(["-c", r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, "-", program])
            .args(FLAGS.split(' '))
            .arg(format!("--user-data-dir={}", profile.display()))
            .env("HOME", profile)
            // On macOS it reads these in place of `HOME` and `TMPDIR`.
            .env("CFFIXED_USER_HOME", profile)
            .env("MAC_CHROMIUM_TMPDIR", std::env::temp_dir())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let input = browser.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let output = BufReader::new(browser.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        let mut devtools =
            Self { browser, input, output, session: None, last_call_id: 0, loads: 0 };

        let target = devtools.call("Target.createTarget", &json!({"url": "about:blank"}))?;
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        devtools.session =
            Some(devtools.call("Target.attachToTarget", &attach)?["sessionId"].take());
        devtools.call("Page.enable", &json!({}))?;
        Ok(devtools)
    }

    /// Makes a call and returns its result, which is null if the browser refuses, as it does while
    /// a page is replaced. Events that arrive meanwhile are handled here.
    pub(super) fn call(&mut self, method: &str, params: &Value) -> io::Result<Value> {
        let id = self.send(method, params)?;
        loop {
            // Each message ends with a NUL.
            let mut bytes = Vec::new();
            self.output.read_until(0, &mut bytes)?;
            bytes.pop().ok_or_else(|| io::Error::other("it ended unexpectedly"))?;
            let mut message: Value = serde_json::from_slice(&bytes)?;

            match message["method"].as_str() {
                Some("Page.loadEventFired") => self.loads += 1,
                // An open `alert` would block every later call.
                Some("Page.javascriptDialogOpening") => {
                    self.send("Page.handleJavaScriptDialog", &json!({"accept": true}))?;
                }
                _ if message["id"] == id => return Ok(message["result"].take()),
                _ => {}
            }
        }
    }

    fn send(&mut self, method: &str, params: &Value) -> io::Result<u64> {
        self.last_call_id += 1;
        let mut message = json!({"id": self.last_call_id, "method": method, "params": params});
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        self.input.write_all(format!("{message}\0").as_bytes())?;
        Ok(self.last_call_id)
    }
}

impl Drop for Devtools {
    fn drop(&mut self) {
        self.browser.kill().or_log("the browser could not be ended");
        self.browser.wait().or_log("the end of the browser could not be awaited");
    }
}
