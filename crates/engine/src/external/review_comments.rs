//! What reviewers have asked of a run's pull request.
//!
//! Anyone can comment, and a comment that is taken speaks with the user's authority. So only those
//! of the user, and of people who could push the change themselves, are taken.

use std::collections::{BTreeMap, BTreeSet};

use ouroboros_core::handover::PullRequest;
use ouroboros_core::id::SessionId;
use ouroboros_core::revision::RevisionText;
use ouroboros_core::{regex, text};
use serde::Serialize;
use serde_json::{Value, json};

use super::github::GitHub;
use crate::{Engine, Error, Result, Sender};

#[derive(Debug, Serialize)]
pub struct ReviewComments {
    /// The run that they are about.
    pub session_id: SessionId,
    pub url: String,
    pub comments: Vec<ReviewComment>,
    /// Which were left out, and why.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct ReviewComment {
    #[serde(skip)]
    id: String,
    pub author: String,
    /// A file and its line, unless it is about the whole.
    pub place: Option<String>,
    pub body: String,
}

impl ReviewComment {
    pub fn heading(&self) -> String {
        let place = self.place.as_ref().map(|place| format!(", on {place}"));
        format!("{}{}", self.author, place.unwrap_or_default())
    }
}

impl ReviewComments {
    /// The comments as a revision, followed by any words of the user's `own`.
    pub fn into_revision(self, own: Option<String>) -> RevisionText {
        let said = self.comments.iter().map(|one| match &one.place {
            Some(place) => format!("On {place}: {}", one.body),
            None => one.body.clone(),
        });
        let text = said.chain(own).collect::<Vec<_>>().join("\n\n");
        RevisionText { text, comments: self.comments.into_iter().map(|one| one.id).collect() }
    }
}

impl Engine {
    /// The comments that are open, and that no revision behind this work has taken yet.
    pub async fn review_comments(&self, typed: &str, sender: &Sender) -> Result<ReviewComments> {
        let run = self.reader.run_to_send(&self.reader.find_run(typed, sender)?)?;
        let Some(pull) = self.reader.related_events::<PullRequest>(&run)?.pop() else {
            let hint = format!("Open one with `ouroboros pr {run}`, or give the words yourself.");
            return Err(Error::input(format!("{run} has no pull request"), hint));
        };
        let mut taken = BTreeSet::new();
        for earlier in self.reader.ancestry(&run)? {
            let history = self.journal.history(&earlier)?;
            taken.extend(history.all::<RevisionText>().flat_map(|said| said.comments.clone()));
        }

        let folder = self.reader.start_of(&run)?.folder;
        let (comments, notes) = self.github(&folder).open_comments(&pull, &taken).await?;
        if comments.is_empty() {
            let cause = format!("{} has no new open comment to take", pull.url);
            let hint =
                [&notes[..], &["Give the words yourself instead.".into()]].concat().join(" ");
            return Err(Error::input(cause, hint));
        }
        Ok(ReviewComments { session_id: run, url: pull.url, comments, notes })
    }
}

impl GitHub<'_> {
    async fn open_comments(
        self,
        pull: &PullRequest,
        taken: &BTreeSet<String>,
    ) -> Result<(Vec<ReviewComment>, Vec<String>)> {
        let (owner, name) = pull.repository.split_once('/').unwrap_or_default();
        let variables = json!({"owner": owner, "name": name, "number": pull.number});
        let answer = self.graphql(include_str!("review_comments.graphql"), variables).await?;
        let found = &answer["repository"]["pullRequest"];

        let mut lists = vec![(None, &found["reviews"])];
        for thread in nodes(&found["reviewThreads"]).filter(|thread| thread["isResolved"] == false)
        {
            let path = thread["path"].as_str().unwrap_or_default();
            let line = thread["line"].as_u64().or(thread["originalLine"].as_u64());
            let place = line.map_or_else(|| path.into(), |line| format!("{path}:{line}"));
            lists.push((Some(place), &thread["comments"]));
        }
        lists.push((None, &found["comments"]));

        let (mut comments, mut strangers) = (Vec::new(), BTreeSet::new());
        let mut may_push = BTreeMap::new();
        for (place, list) in &lists {
            for node in nodes(list) {
                let part = |value: &Value| value.as_str().unwrap_or_default().trim().to_owned();
                let (id, author) = (part(&node["id"]), part(&node["author"]["login"]));
                // What is shown to the user must be all that a model is given.
                let body = text::printable(&part(&node["body"])).into_owned();
                let review = node.get("pullRequestReview").unwrap_or(node);
                let is_withdrawn = node["isMinimized"] == true
                    || matches!(review["state"].as_str(), Some("PENDING" | "DISMISSED"));
                if body.is_empty() || is_withdrawn || taken.contains(&id) {
                    continue;
                }

                let is_trusted = match review["authorCanPushToRepository"].as_bool() {
                    _ if node["viewerDidAuthor"] == true => true,
                    Some(can_push) => *may_push.entry(author.clone()).or_insert(can_push),
                    None if may_push.contains_key(&author) => may_push[&author],
                    None => {
                        let can_push = self.may_push(&pull.repository, &author).await?;
                        *may_push.entry(author.clone()).or_insert(can_push)
                    }
                };
                if is_trusted {
                    comments.push(ReviewComment { id, author, place: place.clone(), body });
                } else {
                    strangers.insert(author);
                }
            }
        }

        let mut notes = Vec::new();
        if !strangers.is_empty() {
            let names = text::some_of(&Vec::from_iter(strangers));
            notes.push(format!(
                "Left out, as not known to have write access: the comments of {names}."
            ));
        }
        let mut all = lists.iter().map(|(_, list)| *list).chain([&found["reviewThreads"]]);
        if all.any(|list| list["pageInfo"]["hasPreviousPage"] == true) {
            notes.push("Only the latest 100 of each kind were read.".into());
        }
        Ok((comments, notes))
    }

    /// GitHub tells this only to someone who may push too. For anyone else it is not known.
    async fn may_push(self, repository: &str, login: &str) -> Result<bool> {
        if !regex!(r"^[\w-]+$").is_match(login) {
            return Ok(false);
        }
        match self.get(&format!("repos/{repository}/collaborators/{login}/permission")).await {
            Ok(found) => Ok(matches!(found["permission"].as_str(), Some("admin" | "write"))),
            Err(Error::Input(_)) => Ok(false),
            Err(error) => Err(error),
        }
    }
}

fn nodes(list: &Value) -> impl Iterator<Item = &Value> {
    list["nodes"].as_array().into_iter().flatten()
}
