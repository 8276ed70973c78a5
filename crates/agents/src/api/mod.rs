//! Models behind an HTTP API.
//!
//! Each protocol is spoken directly. Providers sign or require parts of a reply that no common
//! format has room for, so a reply goes back to its provider exactly as it came.

mod http;
mod message;
mod protocol;
mod provider;
mod schema;

use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use secrecy::SecretString;

use self::http::HttpFailure;
pub(crate) use self::message::{Ending, Reply, Request, ToolCall, ToolDefinition, ToolTurn};
use self::protocol::{ChatCompletions, Protocol, Responses};
pub(crate) use self::provider::vendor_of;
pub use self::provider::{PROVIDERS, Provider};
use crate::FaultKind;

const RETRIES: usize = 3;
/// With pauses that double from one second, these last half a minute.
const OVERLOAD_RETRIES: usize = 5;

/// One model of one provider.
#[derive(Debug, Clone)]
pub struct Api {
    pub provider: &'static Provider,
    pub model: String,
    /// Another address that speaks the provider's protocol.
    pub base_url: Option<String>,
    pub key: Option<SecretString>,
}

impl Api {
    pub(crate) fn vendor(&self) -> Option<&str> {
        let routed = self.model.split_once('/').map(|(vendor, _)| vendor);
        routed.or_else(|| vendor_of(&self.model))
    }

    fn address(&self) -> &str {
        self.base_url.as_deref().unwrap_or(self.provider.base_url).trim_end_matches('/')
    }

    /// Nearly every server that calls itself compatible with OpenAI has only the older protocol.
    fn protocol(&self) -> &'static dyn Protocol {
        if self.provider.name == "openai" && self.address() != self.provider.base_url {
            return &ChatCompletions;
        }
        self.provider.protocol
    }
}

/// The requests of one conversation. It remembers what the server has turned out not to take.
pub(crate) struct ModelClient<'a> {
    api: &'a Api,
    http: reqwest::Client,
    protocol: &'static dyn Protocol,
    streams: bool,
    takes_schema: bool,
}

impl<'a> ModelClient<'a> {
    /// A reply may take any time, as long as the server is never quiet for `silence`.
    pub(crate) fn new(api: &'a Api, silence: Duration) -> Result<Self, FaultKind> {
        let http = http::client(silence).map_err(|error| FaultKind::Failed(error.to_string()))?;
        Ok(Self { api, http, protocol: api.protocol(), streams: true, takes_schema: true })
    }

    pub(crate) async fn send(&mut self, request: Request<'_>) -> Result<Reply, FaultKind> {
        loop {
            let takes_schema = self.takes_schema
                && (request.tools.is_empty() || self.protocol.takes_schema_with_tools());
            let request = Request { schema: request.schema.filter(|_| takes_schema), ..request };
            match self.send_with_retries(request).await {
                Ok(reply) => return Ok(reply),
                Err(failure) if self.adapt_to(&failure, request) => {
                    tracing::info!(model = self.api.model, "the request is sent in another form");
                }
                // The engine would try an overloaded agent again, and this one has had its tries.
                Err(HttpFailure { kind: FaultKind::Overloaded(message), .. }) => {
                    return Err(FaultKind::Unreachable(message));
                }
                Err(failure) => return Err(failure.kind),
            }
        }
    }

    /// Gives up whatever the server seems to object to, and says whether there was such a thing.
    fn adapt_to(&mut self, failure: &HttpFailure, request: Request<'_>) -> bool {
        let Some(objection) = failure.objection() else { return false };
        // A proxy of OpenAI's own models passes on that they take tools only in the newer protocol.
        let wants_responses = self.api.provider.name == "openai"
            && objection.contains("v1/responses")
            && self.protocol.path(self.api, true) != Responses.path(self.api, true);
        if wants_responses && request.turns.is_empty() {
            self.protocol = &Responses;
        } else if self.streams && objection.contains("stream") {
            self.streams = false;
        } else if request.schema.is_some() {
            // The instructions hold the schema too.
            self.takes_schema = false;
        } else {
            return false;
        }
        true
    }

    async fn send_with_retries(&self, request: Request<'_>) -> Result<Reply, HttpFailure> {
        let (address, model) = (self.api.address(), &self.api.model);
        let body = self.protocol.body(self.api, request, self.streams);
        let url = format!("{address}/{}", self.protocol.path(self.api, self.streams));

        let send = || async {
            let began = Instant::now();
            let post = self.protocol.authorize(self.http.post(&url), self.api.key.as_ref());
            let result = http::exchange(post.json(&body), self.protocol, address).await;
            let (took, is_ok) = (began.elapsed(), result.is_ok());
            tracing::debug!(address, model, ?took, is_ok, "an HTTP request has ended");
            result
        };
        let mut failures = 0;
        send.retry(ExponentialBuilder::new().with_max_times(OVERLOAD_RETRIES))
            .when(|HttpFailure { kind, .. }| {
                failures += 1;
                matches!(kind, FaultKind::Overloaded(_))
                    || kind.passes_with_time() && failures <= RETRIES
            })
            .adjust(HttpFailure::wait)
            .notify(|HttpFailure { kind, status }, wait| {
                // The server's message is left out, because it may quote the prompt.
                let fault = kind.label();
                tracing::warn!(address, fault, status, ?wait, "an HTTP request is tried again");
            })
            .await
    }
}
