//! GitHub's APIs, through the user's own `gh`.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use ouroboros_core::document::Problem;
use ouroboros_core::log::OrLog;
use ouroboros_core::{regex, text};
use ouroboros_workspace::{End, Finished};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Engine, Error, Result};

/// GitHub asks for this between two requests that create something.
const PACE: Duration = Duration::from_secs(1);
/// A limit that lasts longer is a pause.
const LONGEST_WAIT_SECONDS: u64 = 300;
const TRIES: u32 = 4;
const NOT_FOUND: End = End::Exited(127);
const NOT_LOGGED_IN: End = End::Exited(4);
/// `gh` puts the repository of the folder that it runs in in place of this.
const OWN_REPOSITORY: &str = "{owner}/{repo}";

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
        let names_limit = |complaint: &Value| {
            complaint["type"] == "RATE_LIMITED"
                || complaint["message"].to_string().contains("rate limit")
        };
        // GraphQL reports a limit as it does any error, with a status of 200.
        let is_of_graphql =
            self.body["errors"].as_array().is_some_and(|all| all.iter().any(names_limit));
        let is_limit = self.status == 429 || names_limit(&self.body) || is_of_graphql;
        let wait = number("retry-after").or_else(until_reset).or(is_limit.then_some(60 << tries));
        wait.filter(|_| matches!(self.status, 403 | 429) || is_of_graphql)
    }

    pub(super) fn into_body(self) -> Result<Value> {
        let cause = format!("GitHub answered {}: {}", self.status, complaints(&self.body));
        match self.status {
            200..300 => Ok(self.body),
            401 => Err(Error::paused(Problem::new(
                cause,
                "Run `gh auth login`, then this command again.",
            ))),
            403 | 404 | 410 => Err(Error::input(
                cause,
                "Check the name, and that you may use its issues and pull requests.",
            )),
            _ => Err(Error::Outside(Problem::new(cause, AGAIN))),
        }
    }
}

/// What an answer says is wrong. The details of a refusal, and all of GraphQL's, are in a list.
fn complaints(body: &Value) -> String {
    let all = [body].into_iter().chain(body["errors"].as_array().into_iter().flatten());
    let each = all.filter_map(|one| match (one["message"].as_str(), one["field"].as_str()) {
        (None, Some(field)) => Some(format!("`{field}` is {}", one["code"].as_str()?)),
        (message, _) => message.map(String::from),
    });
    text::headline(&each.collect::<Vec<_>>().join("; "), 300)
}

pub(super) fn read_answer<T: DeserializeOwned>(body: Value) -> Result<T> {
    serde_json::from_value(body).map_err(|error| {
        Error::Outside(Problem::new(format!("GitHub's answer cannot be read: {error}"), AGAIN))
    })
}

#[derive(Debug)]
pub struct Issue {
    /// Its title and its body.
    pub text: String,
    /// As `owner/name#12`, if GitHub says which repository it is in.
    pub reference: Option<String>,
}

pub(crate) struct FoundRepository {
    /// As GitHub spells it.
    pub(crate) name: String,
    pub(crate) default_branch: String,
}

const AGAIN: &str =
    "Run the same command again: it goes on where it stopped, and makes nothing twice.";

impl GitHub<'_> {
    /// It is given as a number, as `owner/name#number` or by its address.
    pub async fn issue(self, issue: &str) -> Result<Issue> {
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
        let part = |name| issue[name].as_str().unwrap_or_default();
        let home = part("repository_url").split_once("/repos/").map(|(_, name)| name);
        let home = home.or(found.get(1).map(|name| name.as_str()));
        // An issue that was transferred has another number in its new repository.
        let number = issue["number"].as_u64().map_or_else(|| found[2].into(), |it| it.to_string());
        Ok(Issue {
            text: ["title", "body"].map(part).join("\n\n"),
            reference: home.map(|home| format!("{home}#{number}")),
        })
    }

    /// The repository that was named, or else the folder's own, as GitHub spells it.
    pub async fn repository(self, named: Option<&str>) -> Result<String> {
        Ok(self.find_repository(named).await?.name)
    }

    pub(crate) async fn find_repository(self, named: Option<&str>) -> Result<FoundRepository> {
        if let Some(name) = named.filter(|name| !regex!(r"^[\w-]+/[\w.-]+$").is_match(name)) {
            return Err(Error::input(
                format!("`{name}` is not a repository"),
                "Write it as OWNER/NAME.",
            ));
        }
        let found = self.get(&format!("repos/{}", named.unwrap_or(OWN_REPOSITORY))).await?;
        Ok(FoundRepository {
            name: found["full_name"].as_str().or(named).unwrap_or_default().into(),
            default_branch: found["default_branch"].as_str().unwrap_or_default().into(),
        })
    }

    pub(super) async fn patch(self, path: &str, changes: &Value) -> Result<Value> {
        self.request(path, Some(("PATCH", changes))).await?.into_body()
    }

    /// The `data` of the answer. GraphQL reports its errors with a status of 200.
    pub(super) async fn graphql(self, query: &str, variables: Value) -> Result<Value> {
        let question = json!({"query": query, "variables": variables});
        let mut answer = self.request("graphql", Some(("POST", &question))).await?.into_body()?;
        if answer["errors"].is_array() {
            let cause = format!("GitHub answered: {}", complaints(&answer));
            return Err(Error::Outside(Problem::new(cause, AGAIN)));
        }
        Ok(answer["data"].take())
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
        let response = self.request(path, Some(("POST", body))).await?;
        tokio::time::sleep(PACE).await;
        Ok(response)
    }

    /// `body` comes with its method. Without one, this is a GET.
    async fn request(self, path: &str, body: Option<(&str, &Value)>) -> Result<Response> {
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

    async fn call(self, path: &str, body: Option<(&str, &Value)>) -> Result<Response> {
        let mut argv = vec!["gh", "api", "--include", path];
        if let Some((method, _)) = body {
            argv.extend(["--method", method, "--input", "-"]);
        }
        let argv = argv.into_iter().map(String::from).collect();
        let stdin = body.map(|(_, body)| body.to_string()).unwrap_or_default();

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_limit_is_waited_for_whatever_its_status_and_nothing_else_is() {
        let used_up = "X-Ratelimit-Remaining: 0\r\nX-Ratelimit-Reset: 1\r\n";
        let primary = json!({"errors": [{"type": "RATE_LIMITED", "message": "Exceeded"}]});
        let secondary =
            json!({"errors": [{"message": "You have exceeded a secondary rate limit"}]});
        for (status, headers, body, wait) in [
            (200, used_up, primary, Some(1)),
            (200, "", secondary, Some(60)),
            (403, used_up, json!({}), Some(1)),
            (200, used_up, json!({"data": {}}), None),
            (200, used_up, json!({"errors": [{"type": "NOT_FOUND"}]}), None),
            (200, "", json!({"message": "Add a rate limit"}), None),
        ] {
            let response = Response::parse(&format!("HTTP/2.0 {status}\r\n{headers}\r\n{body}"));
            assert_eq!(response.unwrap().wait(0), wait, "{status} {body}");
        }
    }
}
