//! Puts a publication on GitHub. What is there already decides what is left to do, so any attempt
//! from any machine may be repeated.

use ouroboros_core::publication::{Issue, Publication, marker, posts};
use serde::Serialize;
use serde_json::{Value, json};

use super::github::GitHub;
use crate::Result;
use crate::names::session_id_for;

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

impl GitHub<'_> {
    pub async fn publish(self, publication: &Publication, repository: &str) -> Result<Published> {
        // Two processes at once would each find an issue missing, and both make it.
        let _lock = self.engine.session(&session_id_for("publish_", repository))?;
        let api = format!("repos/{repository}");
        self.add_missing_labels(&api).await?;

        // They are not listed by label, since GitHub drops the labels of anyone who may not push.
        let mut existing =
            self.list(&format!("{api}/issues?state=all&direction=asc&per_page=100")).await?;
        existing.retain(|issue| issue["pull_request"].is_null());
        let publisher = Publisher { github: self, api, existing };

        let epic = publisher.issue(&publication.epic, "").await?;
        let mut tasks = Vec::new();
        let mut lines = vec!["## Tasks\n\n".to_owned()];
        for task in &publication.tasks {
            let posted = publisher.issue(task, &format!("Parent: #{}\n\n", epic.number)).await?;
            lines.push(format!("- [ ] #{}\n", posted.number));
            tasks.push(posted);
        }
        let key = format!("{}/tasks-{}", publication.epic.key, tasks.len());
        publisher.comments(&epic, &posts(&key, &lines.concat())).await?;
        Ok(Published { repository: repository.into(), epic, tasks })
    }

    async fn add_missing_labels(self, api: &str) -> Result<()> {
        let existing = self.list(&format!("{api}/labels?per_page=100")).await?;
        for (name, color) in LABELS {
            if existing.iter().all(|label| label["name"] != name) {
                // A refusal is no fault: someone who may not make labels may still make issues.
                self.post(&format!("{api}/labels"), &json!({"name": name, "color": color})).await?;
            }
        }
        Ok(())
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
        let existing = if issue.created || posts.is_empty() {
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

/// The issue or comment that was made of `post` before, which has the same hidden marker.
fn find<'a>(existing: &'a [Value], post: &str) -> Option<&'a Value> {
    existing
        .iter()
        .find(|other| other["body"].as_str().is_some_and(|body| marker(body) == marker(post)))
}
