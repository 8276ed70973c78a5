//! The prompts in `prompts/`. A role's file has its instructions, a marker, then its input.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior};
use ouroboros_core::text;
use serde::Serialize;

use crate::Result;

const INPUT: &str = "{# input #}\n";

macro_rules! prompts {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../prompts/", $name, ".md")))),*] };
}

static PROMPTS: [(&str, &str); 13] = prompts![
    "interviewer",
    "seed-writer",
    "check-author",
    "planner",
    "worker",
    "arbiter",
    "dossier",
    "judge",
    "voter",
    "advocate",
    "devils-advocate",
    "chair",
    "reviewer"
];

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
    templates.set_syntax(syntax.expect("the default delimiters"));
    templates.add_filter("data", fence);
    templates.set_loader(|name| Ok(source(name).rsplit(INPUT).next().map(String::from)));
    templates
});

fn source(name: &str) -> &'static str {
    PROMPTS.iter().find(|(known, _)| *known == name).map_or("", |(_, source)| source)
}

/// The tag comes from the text's own hash, so the text cannot hold its closing tag.
fn fence(text: &str) -> String {
    let tag = &text::digest(text)[..12];
    format!("<data-{tag}>\n{text}\n</data-{tag}>")
}

pub(crate) fn instructions(role: &str, schema: &serde_json::Value) -> String {
    let (instructions, _) = source(role).split_once(INPUT).unwrap_or_default();
    format!("{instructions}{}{schema}", include_str!("../prompts/reply.md"))
}

pub(crate) fn input(role: &str, context: &impl Serialize) -> Result<String> {
    Ok(TEMPLATES.get_template(role)?.render(minijinja::value::Serde(context))?)
}
