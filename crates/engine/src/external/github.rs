//! GitHub's REST API, through the user's own `gh`.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use ouroboros_core::document::Problem;
use ouroboros_core::log::OrLog;
use ouroboros_core::{regex, text};
use ouroboros_workspace::{End, Finished};
use serde_json::Value;

use crate::{Engine, Error, Result};

/// GitHub asks for this between two requests that create something.
const PACE: Duration = Duration::from_secs(1);
/// A limit that lasts longer is a pause.
const LONGEST_WAIT_SECONDS: u64 = 300;
const TRIES: u32 = 4;
const NOT_FOUND: End = End::Exited(127);
const NOT_LOGGED_IN: End = End::Exited(4);
/// `gh` puts the repository of the folder that it runs in in place of this.
pub(super) const OWN_REPOSITORY: &str = "{owner}/{repo}";

#[derive(Clone, Copy)]
pub struct GitHub<'a> {
    pub(super) engine: &'a Engine,
    folder: &'a Path,
}

impl Engine {
    /// GitHub as it is seen from `folder`, whose remote is the repository when none is named.
    pub fn github<'a>(&'a self, folder: &'a Path) -> GitHub<'a> {
        GitHub { engine: self, folder }
    }
}

pub(super) struct Response {
    pub(super) status: u16,
    head: String,
    body: Value,
}

impl Response {
    /// Reads what `gh api --include` prints: the status line, the headers, and then the body.
    fn parse(output: &str) -> Option<Self> {
        let parts = regex!(r"(?s)^HTTP/\S+ (\d{3})(.*?)\r?\n\r?\n(.*)").captures(output)?;
        let status = parts[1].parse().ok()?;
        let body = match serde_json::from_str(&parts[3]) {
            Ok(body) => body,
            Err(_) if status >= 300 => Value::Null,
            // A list that was cut off must not pass for an empty one.
            Err(_) => return None,
        };
        Some(Self { status, head: parts[2].into(), body })
    }

    fn header(&self, name: &str) -> Option<&str> {
        let mut fields = self.head.lines().filter_map(|line| line.split_once(':'));
        fields.find(|(field, _)| field.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }

    /// How many seconds GitHub wants us to wait, if this is a rate limit.
    fn wait(&self, tries: u32) -> Option<u64> {
        let number = |name| self.header(name)?.parse::<u64>().ok();
        let until_reset = || {
            let reset = number("x-ratelimit-reset")
                .filter(|_| number("x-ratelimit-remaining") == Some(0))?;
            Some(reset.saturating_sub(Timestamp::now().as_second().unsigned_abs()) + 1)
        };
        // GitHub marks a secondary limit only by its message, and asks for growing waits.
        let is_limit =
            self.status == 429 || self.body["message"].to_string().contains("rate limit");
        let wait = number("retry-after").or_else(until_reset).or(is_limit.then_some(60 << tries));
        wait.filter(|_| matches!(self.status, 403 | 429))
    }

    pub(super) fn into_body(self) -> Result<Value> {
        let message = text::headline(self.body["message"].as_str().unwrap_or_default(), 300);
        let cause = format!("GitHub answered {}: {message}", self.status);
        match self.status {
            200..300 => Ok(self.body),
            401 => Err(Error::paused(Problem::new(
                cause,
                "Run `gh auth login`, then this command again.",
            ))),
            403 | 404 | 410 => Err(Error::input(
                cause,
                "Check the name, that it has issues, and that you may use them.",
            )),
            _ => Err(Error::Outside(Problem::new(cause, AGAIN))),
        }
    }
}

const AGAIN: &str =
    "Run the same command again: it goes on where it stopped, and makes nothing twice.";

impl GitHub<'_> {
    /// The title and body of an issue, given as a number, as `owner/name#number` or by its address.
    pub async fn issue_text(self, issue: &str) -> Result<String> {
        let named =
            regex!(r"^(?:(?:https://github\.com/)?([\w.-]+/[\w.-]+)(?:#|/issues/)|#)?(\d+)/?$");
        let found = named.captures(issue.trim()).ok_or_else(|| {
            Error::input(
                format!("`{issue}` names no issue"),
                "Write it as 12, as owner/name#12, or as its address.",
            )
        })?;
        let repository = found.get(1).map_or(OWN_REPOSITORY, |name| name.as_str());
        let issue = self.get(&format!("repos/{repository}/issues/{}", &found[2])).await?;
        Ok(["title", "body"].map(|part| issue[part].as_str().unwrap_or_default()).join("\n\n"))
    }

    pub(super) async fn get(self, path: &str) -> Result<Value> {
        self.request(path, None).await?.into_body()
    }

    pub(super) async fn list(self, path: &str) -> Result<Vec<Value>> {
        let (mut all, mut next) = (Vec::new(), Some(path.to_owned()));
        while let Some(page) = next {
            let response = self.request(&page, None).await?;
            let link = response
                .header("link")
                .and_then(|link| regex!(r#"<([^>]+)>;\s*rel="next""#).captures(link));
            next = link.map(|found| found[1].into());
            all.extend(
                response.into_body()?.as_array_mut().map(std::mem::take).unwrap_or_default(),
            );
        }
        Ok(all)
    }

    /// Never repeated after a failure, which may have come after the thing was made.
    pub(super) async fn post(self, path: &str, body: &Value) -> Result<Response> {
        let response = self.request(path, Some(body)).await?;
        tokio::time::sleep(PACE).await;
        Ok(response)
    }

    async fn request(self, path: &str, body: Option<&Value>) -> Result<Response> {
        let mut tries = 0;
        loop {
            let response = self.call(path, body).await?;
            let Some(wait) = response.wait(tries) else { return Ok(response) };
            tries += 1;
            if wait > LONGEST_WAIT_SECONDS || tries == TRIES {
                let cause = format!("GitHub's rate limit is reached, for {wait} s more");
                return Err(Error::paused(Problem::new(cause, AGAIN)));
            }
            self.engine.say(format!("Waiting {wait} s for GitHub's rate limit"));
            tokio::time::sleep(Duration::from_secs(wait)).await;
        }
    }

    async fn call(self, path: &str, body: Option<&Value>) -> Result<Response> {
        let mut argv = vec!["gh", "api", "--include", path];
        if body.is_some() {
            argv.extend(["--method", "POST", "--input", "-"]);
        }
        let argv = argv.into_iter().map(String::from).collect();
        let stdin = body.map(Value::to_string).unwrap_or_default();

        let finished =
            self.engine.run_users_program(argv, stdin, self.folder, Duration::from_mins(2)).await;
        match finished.or_log("`gh` could not be started") {
            Some(finished) if finished.end != NOT_FOUND => {
                Response::parse(&finished.stdout).ok_or_else(|| self.why_no_answer(&finished))
            }
            _ => Err(Error::input(
                "`gh` was not found",
                "Install the GitHub CLI, and run `gh auth login`.",
            )),
        }
    }

    fn why_no_answer(self, finished: &Finished) -> Error {
        let message = self.engine.settings.redactor.redact(&text::headline(&finished.stderr, 400));
        if finished.end == NOT_LOGGED_IN {
            Error::paused(Problem::new("`gh` is not logged in", "Run `gh auth login`."))
        } else if message.contains("placeholder") {
            // `gh` has no exit status of its own for a folder with no remote on GitHub.
            Error::input(message, "Name the repository with `--repo OWNER/NAME`.")
        } else {
            let cause = format!("`gh` got no answer; {}: {message}", finished.end);
            Error::Outside(Problem::new(cause, AGAIN))
        }
    }
}
