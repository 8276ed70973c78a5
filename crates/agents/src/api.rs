//! Models behind an HTTP API.

use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use genai::adapter::AdapterKind;
use genai::chat::{ChatMessage, ChatOptions, ChatRequest, ChatResponse, JsonSpec};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget, WebConfig};
use ouroboros_core::usage::Usage;
use secrecy::{ExposeSecret, SecretString};

use crate::{AgentReply, FaultKind, ModelQuestion};

/// If a server asks for a longer wait than this, the run pauses, and the user decides.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// A service that offers models, and the protocol that it speaks.
#[derive(Debug)]
pub struct Provider {
    pub name: &'static str,
    pub base_url: &'static str,
    pub key_variable: &'static str,
    pub needs_key: bool,
    /// How its own models' names begin.
    pub families: &'static [&'static str],
    /// Who trains its models, unless it serves those of others.
    vendor: Option<&'static str>,
    protocol: AdapterKind,
}

pub static PROVIDERS: [Provider; 6] = [
    Provider {
        name: "anthropic",
        base_url: "https://api.anthropic.com/v1",
        key_variable: "ANTHROPIC_API_KEY",
        needs_key: true,
        families: &["claude"],
        vendor: Some("anthropic"),
        protocol: AdapterKind::Anthropic,
    },
    Provider {
        name: "openai",
        base_url: "https://api.openai.com/v1",
        key_variable: "OPENAI_API_KEY",
        needs_key: true,
        families: &["gpt", "o1", "o3", "o4"],
        vendor: Some("openai"),
        protocol: AdapterKind::OpenAI,
    },
    Provider {
        name: "gemini",
        base_url: "https://generativelanguage.googleapis.com/v1beta",
        key_variable: "GEMINI_API_KEY",
        needs_key: true,
        families: &["gemini"],
        vendor: Some("google"),
        protocol: AdapterKind::Gemini,
    },
    Provider {
        name: "deepseek",
        base_url: "https://api.deepseek.com/v1",
        key_variable: "DEEPSEEK_API_KEY",
        needs_key: true,
        families: &["deepseek"],
        vendor: Some("deepseek"),
        protocol: AdapterKind::DeepSeek,
    },
    Provider {
        name: "openrouter",
        base_url: "https://openrouter.ai/api/v1",
        key_variable: "OPENROUTER_API_KEY",
        needs_key: true,
        families: &[],
        vendor: None,
        protocol: AdapterKind::OpenRouter,
    },
    Provider {
        name: "ollama",
        base_url: "http://localhost:11434",
        key_variable: "OLLAMA_API_KEY",
        needs_key: false,
        families: &[],
        vendor: None,
        protocol: AdapterKind::Ollama,
    },
];

impl Provider {
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = if name == "google" { "gemini" } else { name };
        PROVIDERS.iter().find(|provider| provider.name == name)
    }
}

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

    pub(crate) async fn ask(
        &self,
        question: &ModelQuestion<'_>,
        timeout: Duration,
    ) -> Result<AgentReply, FaultKind> {
        let request = ChatRequest::new(vec![
            ChatMessage::system(question.instructions),
            ChatMessage::user(question.input),
        ]);
        let with_schema = ChatOptions::default()
            .with_response_format(JsonSpec::new(question.role, question.schema.clone()));

        let mut result = self.chat(&request, &with_schema, timeout).await;
        if result.as_ref().is_err_and(HttpFailure::is_bad_request) {
            // Some servers refuse to enforce a schema. The instructions hold it too.
            tracing::info!(model = self.model, "the request is sent again without its schema");
            result = self.chat(&request, &ChatOptions::default(), timeout).await;
        }
        let (response, usage) = result.map_err(|failure| failure.kind)?;
        Ok(AgentReply { text: response.into_texts().concat(), usage })
    }

    /// One exchange, tried again a few times if the fault may pass.
    pub(crate) async fn chat(
        &self,
        request: &ChatRequest,
        options: &ChatOptions,
        timeout: Duration,
    ) -> Result<(ChatResponse, Usage), HttpFailure> {
        let web_config = WebConfig::default().with_timeout(timeout);
        let client = Client::builder().with_web_config(web_config).build();
        let client = client.map_err(|error| FaultKind::Failed(error.to_string()))?;
        let address = self.base_url.as_deref().unwrap_or(self.provider.base_url);
        let key = self.key.as_ref().map_or("none", ExposeSecret::expose_secret);

        let send = || async {
            let target = ServiceTarget {
                endpoint: Endpoint::from_owned(format!("{}/", address.trim_end_matches('/'))),
                auth: AuthData::from_single(key),
                model: ModelIden::new(self.provider.protocol, self.model.clone()),
            };
            let began = Instant::now();
            let result = Box::pin(client.exec_chat(target, request.clone(), Some(options))).await;
            let (took, is_ok) = (began.elapsed(), result.is_ok());
            tracing::debug!(address, model = self.model, ?took, is_ok, "an HTTP request has ended");
            result.map_err(|error| HttpFailure::of(&error, address))
        };
        let response = send
            .retry(ExponentialBuilder::new().with_max_times(3))
            .when(HttpFailure::may_pass)
            .adjust(HttpFailure::wait)
            .notify(|HttpFailure { kind, status }, wait| {
                // The server's message is left out, because it may quote the prompt.
                let fault = kind.label();
                tracing::warn!(address, fault, status, ?wait, "an HTTP request is tried again");
            })
            .await?;

        let count = |tokens: Option<i32>| tokens.and_then(|n| n.try_into().ok()).unwrap_or(0);
        let input = count(response.usage.prompt_tokens);
        let output = count(response.usage.completion_tokens);
        Ok((response, Usage::of_call(input, output, None)))
    }
}

/// Why a request failed, with the status of the response if one came.
pub(crate) struct HttpFailure {
    pub(crate) kind: FaultKind,
    status: Option<u16>,
}

impl From<FaultKind> for HttpFailure {
    fn from(kind: FaultKind) -> Self {
        Self { kind, status: None }
    }
}

impl HttpFailure {
    fn of(error: &genai::Error, address: &str) -> Self {
        use genai::webc::Error::{Reqwest, ResponseFailedStatus};

        let genai::Error::WebModelCall { webc_error, .. } = error else {
            return FaultKind::classify(None, &error.to_string()).into();
        };
        match webc_error {
            ResponseFailedStatus { status, body, headers } => {
                let retry_after = headers.get("retry-after").and_then(|value| value.to_str().ok());
                Self::of_response(status.as_u16(), body, retry_after)
            }
            // This is not tried again: that could pay twice for a reply that is still on its way.
            Reqwest(error) if error.is_timeout() => {
                FaultKind::Failed(format!("{address} did not answer in time")).into()
            }
            Reqwest(error) => {
                let causes =
                    std::iter::successors(Some(error as &dyn std::error::Error), |e| e.source());
                let root_cause = causes.last().unwrap_or(error);
                FaultKind::Unreachable(format!("{address}: {root_cause}")).into()
            }
            other => FaultKind::classify(None, &other.to_string()).into(),
        }
    }

    fn of_response(status: u16, body: &str, retry_after_header: Option<&str>) -> Self {
        let json = serde_json::from_str::<serde_json::Value>(body).unwrap_or_default();
        let message = json["error"]["message"].as_str().or(json["error"].as_str()).unwrap_or(body);

        let mut kind =
            FaultKind::classify(Some(status.into()), &format!("status {status}: {message}"));
        if let FaultKind::Limited { retry_after, .. } = &mut kind {
            let seconds = retry_after_header.and_then(|header| header.parse().ok());
            *retry_after = seconds.map(Duration::from_secs);
        }
        Self { kind, status: Some(status) }
    }

    /// Whether the server objects to the request itself, and not to the key or the quota.
    fn is_bad_request(&self) -> bool {
        matches!((&self.kind, self.status), (FaultKind::Failed(_), Some(400 | 422)))
    }

    fn may_pass(&self) -> bool {
        matches!(self.kind, FaultKind::Limited { .. } | FaultKind::Unreachable(_))
    }

    /// How long to wait before the next try, or nothing if there is to be none. The server's own
    /// figure replaces the `planned` one.
    fn wait(&self, planned: Option<Duration>) -> Option<Duration> {
        let planned = planned?;
        match self.kind {
            FaultKind::Limited { retry_after: Some(asked), .. } => {
                (asked <= LONGEST_WAIT).then_some(asked)
            }
            _ => Some(planned),
        }
    }
}

/// Who trained a model, going by its name.
pub(crate) fn vendor_of(model: &str) -> Option<&'static str> {
    let makes_it = |provider: &&Provider| provider.families.iter().any(|f| model.starts_with(f));
    PROVIDERS.iter().find(makes_it)?.vendor
}
