//! Puts a publication on GitHub. What is there already decides what is left to do, so any attempt
//! from any machine may be repeated.

use std::fmt::Write;
use std::path::Path;

use ouroboros_core::publication::{Issue, Publication, marker, posts};
use ouroboros_core::{regex, text};
use serde::Serialize;
use serde_json::{Value, json};

use crate::external::github::GitHub;
use crate::{Engine, Error, Result};

const LABELS: [(&str, &str); 3] = [("ouroboros", "6f42c1"), ("epic", "0075ca"), ("task", "008672")];

#[derive(Debug, Serialize)]
pub struct Published {
    pub repository: String,
    pub epic: Posted,
    pub tasks: Vec<Posted>,
}

#[derive(Debug, Serialize)]
pub struct Posted {
    pub title: String,
    pub number: u64,
    pub url: String,
    /// False if it was there already.
    pub created: bool,
}

struct Publisher<'a> {
    github: GitHub<'a>,
    api: String,
    existing: Vec<Value>,
}

impl Engine {
    /// The repository that was named, or else that of `folder`, as GitHub spells it.
    pub async fn github_repository(&self, named: Option<&str>, folder: &Path) -> Result<String> {
        if let Some(name) = named.filter(|name| !regex!(r"^[\w-]+/[\w.-]+$").is_match(name)) {
            return Err(Error::input(
                format!("`{name}` is not a repository"),
                "Write it as OWNER/NAME.",
            ));
        }
        let path = format!("repos/{}", named.unwrap_or("{owner}/{repo}"));
        let found = GitHub { engine: self, folder }.get(&path).await?;
        Ok(found["full_name"].as_str().or(named).unwrap_or_default().into())
    }

    pub async fn publish(
        &self,
        publication: &Publication,
        repository: &str,
        folder: &Path,
    ) -> Result<Published> {
        let _alone = self.session(&format!("publish_{}", &text::digest(repository)[..12]))?;
        let (github, api) = (GitHub { engine: self, folder }, format!("repos/{repository}"));
        let labels = github.list(&format!("{api}/labels?per_page=100")).await?;
        for (name, color) in
            LABELS.iter().filter(|(name, _)| !labels.iter().any(|label| label["name"] == *name))
        {
            // Someone who may not make labels may still make issues.
            github.post(&format!("{api}/labels"), &json!({"name": name, "color": color})).await?;
        }
        // Not by label: GitHub drops those in silence for anyone who may not push.
        let mut existing =
            github.list(&format!("{api}/issues?state=all&direction=asc&per_page=100")).await?;
        existing.retain(|issue| issue["pull_request"].is_null());
        let publisher = Publisher { github, api, existing };

        let epic = publisher.issue(&publication.epic, "").await?;
        let (mut tasks, mut list) = (Vec::new(), String::from("## Tasks\n\n"));
        for task in &publication.tasks {
            let posted = publisher.issue(task, &format!("Parent: #{}\n\n", epic.number)).await?;
            let _ = writeln!(list, "- [ ] #{}", posted.number);
            tasks.push(posted);
        }
        let key = format!("{}/tasks-{}", publication.epic.key, tasks.len());
        publisher.comments(&epic, &posts(&key, &list)).await?;
        Ok(Published { repository: repository.into(), epic, tasks })
    }
}

impl Publisher<'_> {
    /// What does not fit in the body follows in comments.
    async fn issue(&self, issue: &Issue, opening: &str) -> Result<Posted> {
        let posts = posts(&issue.key, &format!("{opening}{}", issue.body));
        let existing = find(&self.existing, &posts[0]);
        let made = if let Some(existing) = existing {
            existing.clone()
        } else {
            self.github.engine.say(format!("Creating {}", issue.title));
            let body = json!({"title": issue.title, "body": posts[0], "labels": issue.labels});
            self.github.post(&format!("{}/issues", self.api), &body).await?.into_body()?
        };
        let posted = Posted {
            title: issue.title.clone(),
            number: made["number"].as_u64().unwrap_or_default(),
            url: made["html_url"].as_str().unwrap_or_default().into(),
            created: existing.is_none(),
        };
        self.comments(&posted, &posts[1..]).await?;
        Ok(posted)
    }

    async fn comments(&self, issue: &Posted, posts: &[String]) -> Result<()> {
        let path = format!("{}/issues/{}/comments", self.api, issue.number);
        let is_bare = issue.created || posts.is_empty();
        let existing = if is_bare {
            vec![]
        } else {
            self.github.list(&format!("{path}?per_page=100")).await?
        };
        for post in posts.iter().filter(|post| find(&existing, post).is_none()) {
            self.github.post(&path, &json!({"body": post})).await?.into_body()?;
        }
        Ok(())
    }
}

fn find<'a>(existing: &'a [Value], post: &str) -> Option<&'a Value> {
    existing
        .iter()
        .find(|other| other["body"].as_str().is_some_and(|body| marker(body) == marker(post)))
}
