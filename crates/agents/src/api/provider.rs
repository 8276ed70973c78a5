//! The services that offer models over HTTP.

use super::protocol::{ChatCompletions, Gemini, Messages, Ollama, Protocol, Responses};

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
    pub(super) protocol: &'static dyn Protocol,
}

pub static PROVIDERS: [Provider; 6] = [
    Provider {
        name: "anthropic",
        base_url: "https://api.anthropic.com/v1",
        key_variable: "ANTHROPIC_API_KEY",
        needs_key: true,
        families: &["claude"],
        vendor: Some("anthropic"),
        protocol: &Messages,
    },
    Provider {
        name: "openai",
        base_url: "https://api.openai.com/v1",
        key_variable: "OPENAI_API_KEY",
        needs_key: true,
        families: &["gpt", "o1", "o3", "o4"],
        vendor: Some("openai"),
        protocol: &Responses,
    },
    Provider {
        name: "gemini",
        base_url: "https://generativelanguage.googleapis.com/v1beta",
        key_variable: "GEMINI_API_KEY",
        needs_key: true,
        families: &["gemini"],
        vendor: Some("google"),
        protocol: &Gemini,
    },
    Provider {
        name: "deepseek",
        base_url: "https://api.deepseek.com/v1",
        key_variable: "DEEPSEEK_API_KEY",
        needs_key: true,
        families: &["deepseek"],
        vendor: Some("deepseek"),
        protocol: &ChatCompletions,
    },
    Provider {
        name: "openrouter",
        base_url: "https://openrouter.ai/api/v1",
        key_variable: "OPENROUTER_API_KEY",
        needs_key: true,
        families: &[],
        vendor: None,
        protocol: &ChatCompletions,
    },
    Provider {
        name: "ollama",
        base_url: "http://localhost:11434",
        key_variable: "OLLAMA_API_KEY",
        needs_key: false,
        families: &[],
        vendor: None,
        protocol: &Ollama,
    },
];

impl Provider {
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = if name == "google" { "gemini" } else { name };
        PROVIDERS.iter().find(|provider| provider.name == name)
    }
}

/// Who trained a model, going by its name.
pub(crate) fn vendor_of(model: &str) -> Option<&'static str> {
    let makes_it = |provider: &&Provider| provider.families.iter().any(|f| model.starts_with(f));
    PROVIDERS.iter().find(makes_it)?.vendor
}
