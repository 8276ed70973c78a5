//! GitHub's REST API, through the user's own `gh`.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use ouroboros_core::document::Problem;
use ouroboros_core::{regex, text};
use ouroboros_workspace::End;
use serde_json::Value;

use crate::{Engine, Error, Result};

/// GitHub asks for this between two requests that create something.
const PACE: Duration = Duration::from_secs(1);
/// A limit that lasts longer is a pause.
const LONGEST_WAIT: u64 = 300;
const TRIES: u32 = 4;

pub(crate) struct GitHub<'a> {
    pub(crate) engine: &'a Engine,
    /// Whose remote stands for `{owner}/{repo}`.
    pub(crate) folder: &'a Path,
}

pub(crate) struct Response {
    pub(crate) status: u16,
    head: String,
    body: Value,
}

impl Response {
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
        let is_limit =
            self.status == 429 || self.body["message"].to_string().contains("rate limit");
        let wait = number("retry-after").or_else(until_reset).or(is_limit.then_some(60 << tries));
        wait.filter(|_| matches!(self.status, 403 | 429))
    }

    pub(crate) fn into_body(self) -> Result<Value> {
        let message = text::headline(self.body["message"].as_str().unwrap_or_default(), 300);
        let cause = format!("GitHub answered {}: {message}", self.status);
        match self.status {
            200..300 => Ok(self.body),
            401 => Err(Error::Paused(Problem::new(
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
    pub(crate) async fn get(&self, path: &str) -> Result<Value> {
        self.request(path, None).await?.into_body()
    }

    pub(crate) async fn list(&self, path: &str) -> Result<Vec<Value>> {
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
    pub(crate) async fn post(&self, path: &str, body: &Value) -> Result<Response> {
        let response = self.request(path, Some(body)).await?;
        tokio::time::sleep(PACE).await;
        Ok(response)
    }

    async fn request(&self, path: &str, body: Option<&Value>) -> Result<Response> {
        let mut tries = 0;
        loop {
            let response = self.call(path, body).await?;
            let Some(wait) = response.wait(tries) else { return Ok(response) };
            tries += 1;
            if wait > LONGEST_WAIT || tries == TRIES {
                let cause = format!("GitHub's rate limit is reached, for {wait} s more");
                return Err(Error::Paused(Problem::new(cause, AGAIN)));
            }
            self.engine.say(format!("Waiting {wait} s for GitHub's rate limit"));
            tokio::time::sleep(Duration::from_secs(wait)).await;
        }
    }

    async fn call(&self, path: &str, body: Option<&Value>) -> Result<Response> {
        let posting = body.into_iter().flat_map(|_| ["--method", "POST", "--input", "-"]);
        let argv =
            ["gh", "api", "--include", path].into_iter().chain(posting).map(String::from).collect();
        let stdin = body.map(Value::to_string).unwrap_or_default();
        let missing = || {
            Error::input("`gh` was not found", "Install the GitHub CLI, and run `gh auth login`.")
        };
        let finished = self.engine.run_own(argv, stdin, self.folder, Duration::from_mins(2)).await;
        let finished = finished.ok().filter(|f| f.end != End::Exited(127)).ok_or_else(missing)?;
        let parts = regex!(r"(?s)^HTTP/\S+ (\d{3})(.*?)\r?\n\r?\n(.*)").captures(&finished.stdout);
        let response = parts.and_then(|parts| {
            let (status, body) = (parts[1].parse().ok()?, serde_json::from_str(&parts[3]).ok());
            // A list that was cut off must not pass for an empty one.
            Some(Response {
                status,
                head: parts[2].into(),
                body: body.or((status >= 300).then_some(Value::Null))?,
            })
        });
        response.ok_or_else(|| {
            let said = self.engine.settings.redactor.redact(&text::headline(&finished.stderr, 400));
            match finished.end {
                End::Exited(4) => {
                    Error::Paused(Problem::new("`gh` is not logged in", "Run `gh auth login`."))
                }
                _ if said.contains("placeholder") => {
                    Error::input(said, "Name the repository with `--repo OWNER/NAME`.")
                }
                end => Error::Outside(Problem::new(
                    format!("`gh` got no answer; {end}: {said}"),
                    AGAIN,
                )),
            }
        })
    }
}

impl Engine {
    /// The title and body of an issue, given as a number, as `owner/name#number` or by its address.
    pub async fn issue_text(&self, issue: &str, folder: &Path) -> Result<String> {
        let named =
            regex!(r"^(?:(?:https://github\.com/)?([\w.-]+/[\w.-]+)(?:#|/issues/)|#)?(\d+)/?$");
        let found = named.captures(issue.trim()).ok_or_else(|| {
            Error::input(
                format!("`{issue}` names no issue"),
                "Write it as 12, as owner/name#12, or as its address.",
            )
        })?;
        let repository = found.get(1).map_or("{owner}/{repo}", |name| name.as_str());
        let issue = GitHub { engine: self, folder }
            .get(&format!("repos/{repository}/issues/{}", &found[2]))
            .await?;
        Ok(["title", "body"].map(|part| issue[part].as_str().unwrap_or_default()).join("\n\n"))
    }
}
