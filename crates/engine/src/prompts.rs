//! What models read. An agent, in `agents/`, is plain text that the user may replace. A prompt, in
//! `prompts/`, is a template: the agents that instruct it, a marker, then its input.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind, UndefinedBehavior};
use ouroboros_agents::Tools;
use ouroboros_core::document::Problem;
use ouroboros_core::text;
use serde::Serialize;

use crate::{Error, Result, Role};

const INPUT: &str = "{# input #}\n";

/// Each line gives a prompt its file in `prompts/`, the role whose agent answers it, and its tools.
macro_rules! prompts {
    ($($prompt:ident: $name:literal, $role:ident, $tools:ident;)*) => {
        /// One kind of thing that a model is asked.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Prompt {
            $($prompt,)*
        }

        impl Prompt {
            /// The name by which the journal and the spend know it, and agents are told of it.
            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$prompt => $name,)*
                }
            }

            pub(crate) fn role(self) -> Role {
                match self {
                    $(Self::$prompt => Role::$role,)*
                }
            }

            pub(crate) fn tools(self) -> Tools {
                match self {
                    $(Self::$prompt => Tools::$tools,)*
                }
            }

            fn template(self) -> &'static str {
                match self {
                    $(Self::$prompt => include_str!(concat!("../prompts/", $name, ".md")),)*
                }
            }
        }
    };
}

prompts! {
    Interviewer: "interviewer", Interviewer, Read;
    SeedWriter: "seed-writer", Interviewer, Read;
    ProductWriter: "product-writer", Interviewer, None;
    CheckAuthor: "check-author", CheckAuthor, All;
    CheckFinder: "check-finder", Planner, Read;
    Planner: "planner", Planner, Read;
    Worker: "worker", Worker, All;
    Arbiter: "arbiter", Judge, All;
    Judge: "judge", Judge, Read;
    Voter: "voter", Judge, Read;
    Advocate: "advocate", Advocate, Read;
    DevilsAdvocate: "devils-advocate", DevilsAdvocate, Read;
    Chair: "chair", Chair, Read;
    Wonder: "wonder", Wonder, Read;
    Reflect: "reflect", Reflect, Read;
    Reviser: "reviser", Interviewer, Read;
    CommitWriter: "commit-writer", Planner, None;
    Reviewer: "reviewer", Reviewer, None;
    Unstuck: "unstuck", Reflect, None;
}

/// The pieces that several templates include.
static INCLUDED: [(&str, &str); 5] = [
    ("brief", include_str!("../prompts/brief.md")),
    ("code", include_str!("../prompts/code.md")),
    ("review-material", include_str!("../prompts/review-material.md")),
    ("findings", include_str!("../prompts/findings.md")),
    ("transcript", include_str!("../prompts/transcript.md")),
];

macro_rules! agents {
    ($($name:literal => $about:literal,)*) => {
        &[$(($name, include_str!(concat!("../agents/", $name, ".md")), $about)),*]
    };
}

/// Each agent's name, its text, and what it is for.
static AGENTS: &[(&str, &str, &str)] = agents!(
    "socratic-interviewer" => "Scores a request and asks the questions of a round",
    "codebase-explorer" => "Joins a round where there is code, and quotes what it answers",
    "breadth-keeper" => "Joins a long interview, to keep every topic in play",
    "seed-closer" => "Joins once the request is nearly clear, to end the questions",
    "seed-architect" => "Writes the Seed of an interview",
    "seed-reviser" => "Turns the words of `revise` into changes to the Seed",
    "product-interviewer" => "Turns the questions of `pm` to the product",
    "product-writer" => "Writes the requirements of `pm`",
    "check-constructor" => "Writes the hidden checks before any work",
    "check-finder" => "Proposes a project's commands for `detect --ask`",
    "planner" => "Groups criteria into units",
    "code-executor" => "The worker on code",
    "analysis-agent" => "The worker on an analysis",
    "research-agent" => "The worker on research and documents",
    "arbiter" => "Rules on a disputed check",
    "test-arbiter" => "Rules on a change to the tests that nobody declared",
    "evaluator" => "Tells every reviewer and voter how the stages fit together",
    "semantic-evaluator" => "Stage 2: finds each criterion met or not",
    "consensus-reviewer" => "Stage 3: casts one vote",
    "advocate" => "Argues for the work in a deliberation",
    "devils-advocate" => "Argues against it",
    "judge" => "Rules after the deliberation",
    "commit-writer" => "Words the message of a commit as the project does",
    "qa-judge" => "Scores an artifact against a quality bar",
    "ontologist" => "Wonder: asks what a generation left unknown",
    "ontology-analyst" => "Reflect: proposes the next Seed",
    "hacker" => "Persona: finds a way around an obstacle",
    "researcher" => "Persona: finds the missing fact",
    "simplifier" => "Persona: removes moving parts",
    "architect" => "Persona: changes the structure",
    "contrarian" => "Persona: reverses the assumptions",
);

/// An agent's prompt as it would be used now.
#[derive(Debug, Serialize)]
pub struct AgentPrompt {
    pub name: &'static str,
    pub about: &'static str,
    /// The user's file that replaces ours.
    pub replaced_by: Option<PathBuf>,
    pub prompt: String,
}

/// Our prompts and agents, and those that the user has put in their place.
pub struct Prompts {
    /// The folder of the user's own agents.
    replacements: Option<PathBuf>,
    templates: OnceLock<Environment<'static>>,
}

impl Prompts {
    pub(crate) fn new(replacements: Option<PathBuf>) -> Self {
        Self { replacements, templates: OnceLock::new() }
    }

    pub fn agents(&self) -> Result<Vec<AgentPrompt>> {
        AGENTS.iter().map(|(name, ..)| self.agent(name)).collect()
    }

    pub fn agent(&self, name: &str) -> Result<AgentPrompt> {
        agent_prompt(name, self.replacements.as_deref()).map_err(Error::Input)
    }

    pub(crate) fn instructions(
        &self,
        prompt: Prompt,
        context: &impl Serialize,
        schema: &serde_json::Value,
    ) -> Result<String> {
        let (template, _) = prompt.template().split_once(INPUT).unwrap_or_default();
        let [own, shared] = [template, include_str!("../prompts/reply.md")]
            .map(|template| self.templates().render_str(template, Serde(context)));
        Ok(format!("{}\n\n{}\n{schema}", own?.trim(), shared?.trim()))
    }

    /// The input, and what became of any earlier call for the same answer.
    pub(crate) fn question(&self, prompt: Prompt, context: &impl Serialize) -> Result<String> {
        let again = include_str!("../prompts/again.md");
        Ok(self.input(prompt, context)? + &self.templates().render_str(again, Serde(context))?)
    }

    pub(crate) fn input(&self, prompt: Prompt, context: &impl Serialize) -> Result<String> {
        let template = prompt.template().rsplit(INPUT).next().unwrap_or_default();
        Ok(self.templates().render_str(template, Serde(context))?)
    }

    fn templates(&self) -> &Environment<'static> {
        self.templates.get_or_init(|| {
            let mut templates = Environment::new();
            templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
            let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
            templates.set_syntax(syntax.expect("the default delimiters"));
            templates.add_filter("data", fence);
            let replacements = self.replacements.clone();
            templates.add_function("agent", move |name: &str| {
                let unusable = |problem: Problem| {
                    minijinja::Error::new(ErrorKind::InvalidOperation, problem.to_string())
                };
                agent_prompt(name, replacements.as_deref())
                    .map(|agent| agent.prompt)
                    .map_err(unusable)
            });
            templates.set_loader(|name| {
                let included = INCLUDED.iter().find(|(known, _)| *known == name);
                Ok(included.map(|(_, template)| (*template).to_owned()))
            });
            templates
        })
    }
}

fn agent_prompt(name: &str, replacements: Option<&Path>) -> Result<AgentPrompt, Problem> {
    let &(name, own, about) =
        AGENTS.iter().find(|(known, ..)| *known == name).ok_or_else(|| {
            Problem::new(
                format!("there is no agent `{name}`"),
                "`ouroboros agents list` names them.",
            )
        })?;
    let replaced_by =
        replacements.map(|folder| folder.join(format!("{name}.md"))).filter(|path| path.exists());
    let prompt = match &replaced_by {
        Some(path) => fs_err::read(path)
            .map_err(|error| Problem::new(error.to_string(), "Mend the file, or remove it."))
            .and_then(|bytes| text::decode(&bytes).map_err(|p| p.in_file(path.display())))?,
        None => own.into(),
    };
    Ok(AgentPrompt { name, about, replaced_by, prompt: prompt.trim().into() })
}

/// The tag comes from the text's own hash, so the text cannot hold its closing tag.
fn fence(text: &str) -> String {
    let tag = &text::digest(text)[..12];
    format!("<data-{tag}>\n{text}\n</data-{tag}>")
}
