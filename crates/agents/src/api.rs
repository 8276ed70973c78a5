//! Models behind an HTTP API.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use genai::adapter::AdapterKind;
use genai::chat::{ChatMessage, ChatOptions, ChatRequest, ChatResponse, JsonSpec};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget, WebConfig};
use ouroboros_core::usage::Usage;
use secrecy::{ExposeSecret, SecretString};

use crate::{FaultKind, Question, Reply};

/// A longer wait than this is the user's to decide on.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub struct Provider {
    pub name: &'static str,
    pub base_url: &'static str,
    pub key_variable: &'static str,
    pub needs_key: bool,
    /// How its own models' names begin.
    pub families: &'static [&'static str],
    vendor: Option<&'static str>,
    wire: AdapterKind,
}

const fn provider(
    name: &'static str,
    base_url: &'static str,
    key_variable: &'static str,
    families: &'static [&'static str],
    vendor: Option<&'static str>,
    wire: AdapterKind,
) -> Provider {
    let needs_key = !matches!(wire, AdapterKind::Ollama);
    Provider { name, base_url, key_variable, needs_key, families, vendor, wire }
}

#[rustfmt::skip]
pub static PROVIDERS: [Provider; 6] = [
    provider("anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", &["claude"], Some("anthropic"), AdapterKind::Anthropic),
    provider("openai", "https://api.openai.com/v1", "OPENAI_API_KEY", &["gpt", "o1", "o3", "o4"], Some("openai"), AdapterKind::OpenAI),
    provider("gemini", "https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY", &["gemini"], Some("google"), AdapterKind::Gemini),
    provider("deepseek", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY", &["deepseek"], Some("deepseek"), AdapterKind::DeepSeek),
    provider("openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", &[], None, AdapterKind::OpenRouter),
    provider("ollama", "http://localhost:11434", "OLLAMA_API_KEY", &[], None, AdapterKind::Ollama),
];

impl Provider {
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = if name == "google" { "gemini" } else { name };
        PROVIDERS.iter().find(|provider| provider.name == name)
    }
}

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
        question: &Question<'_>,
        timeout: Duration,
    ) -> Result<Reply, FaultKind> {
        let request = ChatRequest::new(vec![
            ChatMessage::system(question.instructions),
            ChatMessage::user(question.input),
        ]);
        let schema = ChatOptions::default()
            .with_response_format(JsonSpec::new(question.role, question.schema.clone()));
        // The instructions hold the schema too, for servers that refuse to enforce it.
        let (response, usage) = match self.chat(&request, &schema, timeout).await {
            Err(FaultKind::Failed(why))
                if why.starts_with("status 400") || why.starts_with("status 422") =>
            {
                self.chat(&request, &ChatOptions::default(), timeout).await?
            }
            result => result?,
        };
        Ok(Reply { text: response.into_texts().concat(), usage })
    }

    /// One exchange, tried again a few times if the fault may pass.
    pub(crate) async fn chat(
        &self,
        request: &ChatRequest,
        options: &ChatOptions,
        timeout: Duration,
    ) -> Result<(ChatResponse, Usage), FaultKind> {
        let client =
            Client::builder().with_web_config(WebConfig::default().with_timeout(timeout)).build();
        let client = client.map_err(|error| FaultKind::Failed(error.to_string()))?;
        let address = self.base_url.as_deref().unwrap_or(self.provider.base_url);
        let call = || async {
            let target = ServiceTarget {
                endpoint: Endpoint::from_owned(format!("{}/", address.trim_end_matches('/'))),
                auth: AuthData::from_single(
                    self.key.as_ref().map_or("none", ExposeSecret::expose_secret),
                ),
                model: ModelIden::new(self.provider.wire, self.model.clone()),
            };
            Box::pin(client.exec_chat(target, request.clone(), Some(options)))
                .await
                .map_err(|error| trouble(&error, address))
        };
        let response = call
            .retry(ExponentialBuilder::new().with_max_times(3))
            .when(|trouble| {
                matches!(trouble, FaultKind::Limited { .. } | FaultKind::Unreachable(_))
            })
            .adjust(|trouble, wait| match trouble {
                FaultKind::Limited { retry_after: Some(asked), .. } => {
                    wait.and(Some(*asked).filter(|asked| *asked <= LONGEST_WAIT))
                }
                _ => wait,
            })
            .await?;
        let count = |tokens: Option<i32>| tokens.and_then(|n| n.try_into().ok()).unwrap_or(0);
        let usage = Usage::of_call(
            count(response.usage.prompt_tokens),
            count(response.usage.completion_tokens),
            None,
        );
        Ok((response, usage))
    }
}

fn trouble(error: &genai::Error, address: &str) -> FaultKind {
    use genai::webc::Error::{Reqwest, ResponseFailedStatus};
    let genai::Error::WebModelCall { webc_error, .. } = error else {
        return FaultKind::of(None, &error.to_string());
    };
    match webc_error {
        ResponseFailedStatus { status, body, headers } => {
            let said = serde_json::from_str::<serde_json::Value>(body).unwrap_or_default();
            let said = said["error"]["message"].as_str().or(said["error"].as_str()).unwrap_or(body);
            let mut trouble = FaultKind::of(
                Some(status.as_u16().into()),
                &format!("status {}: {said}", status.as_u16()),
            );
            if let FaultKind::Limited { retry_after, .. } = &mut trouble {
                let seconds =
                    headers.get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
                *retry_after = seconds.map(Duration::from_secs);
            }
            trouble
        }
        // Asking again could pay again for a reply that is still being written.
        Reqwest(error) if error.is_timeout() => {
            FaultKind::Failed(format!("{address} did not answer in time"))
        }
        Reqwest(error) => {
            let causes =
                std::iter::successors(Some(error as &dyn std::error::Error), |e| e.source());
            FaultKind::Unreachable(format!("{address}: {}", causes.last().unwrap_or(error)))
        }
        other => FaultKind::of(None, &other.to_string()),
    }
}

/// Who trained a model, going by its name.
pub(crate) fn vendor_of(model: &str) -> Option<&'static str> {
    PROVIDERS
        .iter()
        .find(|provider| provider.families.iter().any(|family| model.starts_with(family)))?
        .vendor
}
