//! The pull request of one branch on GitHub.

use ouroboros_core::handover::PullRequest;
use ouroboros_core::publication::with_own_part;
use serde::Deserialize;
use serde_json::{Value, json};

use super::github::{GitHub, read_answer};
use crate::{Error, Result};

pub(crate) struct PullRequests<'a> {
    github: GitHub<'a>,
    path: String,
    /// The branch as `owner:name`, which is how one in a fork is named too.
    head: String,
    /// The repository that the branch is in, if it is another one of the same owner's.
    sibling: Option<String>,
}

/// A pull request as GitHub has it now.
#[derive(Deserialize)]
pub(crate) struct OpenPullRequest {
    pub(crate) number: u64,
    #[serde(rename = "html_url")]
    pub(crate) url: String,
    #[serde(rename = "draft")]
    pub(crate) is_draft: bool,
    node_id: String,
    title: String,
    body: Option<String>,
}

#[derive(Clone, Copy)]
pub(crate) struct PullRequestText<'a> {
    pub(crate) title: &'a str,
    pub(crate) body: &'a str,
    pub(crate) base: &'a str,
}

impl<'a> PullRequests<'a> {
    /// The branch is in the repository `pushed_to`, or without one in `repository` itself.
    pub(crate) fn new(
        github: GitHub<'a>,
        repository: &str,
        pushed_to: Option<String>,
        branch: &str,
    ) -> Self {
        let owner_of = |name: &str| name.split('/').take(1).collect::<String>();
        let owner = owner_of(pushed_to.as_deref().unwrap_or(repository));
        let has_same_owner = owner.eq_ignore_ascii_case(&owner_of(repository));
        Self {
            github,
            path: format!("repos/{repository}/pulls"),
            head: format!("{owner}:{branch}"),
            sibling: pushed_to
                .filter(|name| has_same_owner && !name.eq_ignore_ascii_case(repository)),
        }
    }

    pub(crate) async fn find_open(&self) -> Result<Option<OpenPullRequest>> {
        // A branch's name may hold `#`, `&` or `+`, and `gh` would fill in a `:repo`.
        let escaped = |byte: u8| match byte {
            _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
            _ => format!("%{byte:02X}"),
        };
        let head: String = self.head.bytes().map(escaped).collect();
        let open = self.github.list(&format!("{}?state=open&head={head}", self.path)).await?;
        open.into_iter().next().map(read_answer).transpose()
    }

    pub(crate) async fn create(
        &self,
        text: PullRequestText<'_>,
        draft: bool,
    ) -> Result<OpenPullRequest> {
        let PullRequestText { title, body, base } = text;
        let body = with_own_part("", body);
        let mut new =
            json!({"title": title, "body": body, "head": self.head, "base": base, "draft": draft});
        // The owner in `head` does not tell a fork from its original here. The remote's address may
        // have a name from before a renaming, so GitHub is asked for the present one.
        if let Some(sibling) = &self.sibling {
            match self.github.repository(Some(sibling)).await {
                Ok(name) => new["head_repo"] = name.into(),
                Err(Error::Input(_)) => {}
                Err(error) => return Err(error),
            }
        }
        read_answer(self.github.post(&self.path, &new).await?.into_body()?)
    }

    /// What people have changed on GitHub since we `left` it stays as it is.
    pub(crate) async fn update(
        &self,
        open: &OpenPullRequest,
        text: PullRequestText<'_>,
        left: Option<&PullRequest>,
    ) -> Result<OpenPullRequest> {
        let body = with_own_part(open.body.as_deref().unwrap_or_default(), text.body);
        let mut changes = json!({"body": body});
        if left.is_some_and(|left| left.title == open.title) {
            changes["title"] = text.title.into();
        }
        if left.is_some_and(|left| left.base != text.base) {
            changes["base"] = text.base.into();
        }
        read_answer(self.github.patch(&format!("{}/{}", self.path, open.number), &changes).await?)
    }

    /// The REST API can make a draft, but can neither end one nor turn a pull request into one.
    pub(crate) async fn set_draft(&self, open: &OpenPullRequest, is_draft: bool) -> Result<Value> {
        let mutation =
            if is_draft { "convertPullRequestToDraft" } else { "markPullRequestReadyForReview" };
        let query = format!(
            "mutation($id: ID!) {{ {mutation}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"
        );
        self.github.graphql(&query, json!({"id": open.node_id})).await
    }
}
