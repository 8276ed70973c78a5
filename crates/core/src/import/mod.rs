//! Other tools' specifications as Seeds, with no model. Structure decides what a passage is, since
//! headings may be in any language; English titles only add to that.

mod kiro;
mod openspec;
mod outline;
mod speckit;

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Value, json};

use self::outline::{Block, Outline, OutlineSection};
use crate::document::Problem;
use crate::seed::{MAX_BYTES, Seed};
use crate::{regex, text};

pub struct SpecFile {
    /// It has `/` between its parts.
    pub path: String,
    pub text: String,
}

#[derive(Debug, Serialize)]
pub struct Imported {
    pub format: &'static str,
    pub seed: Seed,
    pub left_out: Vec<SkippedText>,
}

/// A passage that is not in the Seed. If it has no line, it is a whole file.
#[derive(Debug, Serialize)]
pub struct SkippedText {
    pub file: String,
    pub line: Option<usize>,
    pub heading: String,
    pub text: String,
}

struct ParsedFile<'a> {
    path: &'a str,
    outline: Outline,
}

impl ParsedFile<'_> {
    fn is_named(&self, name: &str) -> bool {
        self.path.rsplit('/').next().is_some_and(|own| own.eq_ignore_ascii_case(name))
    }

    /// Whether it may hold requirements, and is not one of the files that lie beside those.
    fn is_spec(&self) -> bool {
        let beside = [
            "proposal",
            "design",
            "tasks",
            "plan",
            "constitution",
            "research",
            "data-model",
            "quickstart",
            "readme",
        ];
        !beside.iter().any(|name| self.is_named(&format!("{name}.md")))
            && !regex!("(?:^|/)(?:checklists|contracts|steering)/[^/]+$").is_match(self.path)
    }
}

/// The Seed's parts, as a reader finds them.
#[derive(Default)]
struct SeedDraft {
    goal: Vec<String>,
    criteria: Vec<Value>,
    /// How often each id has been used.
    ids: HashMap<String, usize>,
    /// The size of the criteria so far.
    bytes: usize,
    edge_cases: usize,
    constraints: Vec<String>,
    assumptions: Vec<String>,
    questions: Vec<String>,
    answers: Vec<Value>,
    facts: Vec<Value>,
    fields: Vec<Value>,
    principles: Vec<Value>,
    outcomes: Vec<Value>,
}

type FormatReader = fn(&[ParsedFile<'_>], &mut SeedDraft);

/// Tries each format in turn. The first whose reader finds a criterion is the one.
pub fn import(files: &[SpecFile]) -> Result<Imported, Problem> {
    let mut readers: [(&str, FormatReader); 3] =
        [("openspec", openspec::read), ("spec-kit", speckit::read), ("kiro", kiro::read)];
    let has_spec = files.iter().any(|file| file.path.ends_with("spec.md"));
    let kiros_name = regex!(r"(?:requirements|bugfix)\.md$");
    if !has_spec && files.iter().any(|file| kiros_name.is_match(&file.path)) {
        // The files' names point to Kiro, so that is tried first.
        readers.rotate_right(1);
    }

    for (format, read) in readers {
        // Each reader gets outlines of its own, since it marks the blocks that it takes.
        let parsed: Vec<_> = files
            .iter()
            .map(|file| ParsedFile { path: &file.path, outline: Outline::parse(&file.text) })
            .collect();
        let mut draft = SeedDraft::default();
        read(&parsed, &mut draft);
        if draft.criteria.is_empty() {
            continue;
        }

        for file in &parsed {
            if file.is_spec() || file.is_named("design.md") || file.is_named("proposal.md") {
                draft.read_by_title(&file.outline, file.is_spec());
            }
        }
        let title = parsed.iter().map(|file| file.outline.title()).find(|title| !title.is_empty());
        let seed = draft.into_seed(format, title.unwrap_or(&files[0].path))?;
        return Ok(Imported { format, seed, left_out: parsed.iter().flat_map(left_out).collect() });
    }
    Err(Problem::new(
        "no requirement was recognised. These were looked for: Spec Kit's `FR-001` items and user \
         stories, OpenSpec's `### Requirement: name` with `####` scenarios, and Kiro's \
         `### Requirement 1` with a numbered list",
        "A brief in any other form can start an interview: `ouroboros interview --file PATH`.",
    ))
}

fn left_out(file: &ParsedFile<'_>) -> Vec<SkippedText> {
    let passage = |line, heading: &str, text: &str| SkippedText {
        file: file.path.into(),
        line,
        heading: heading.into(),
        text: text.into(),
    };
    let sections = &file.outline.sections;
    if !sections.iter().flat_map(|section| &section.blocks).any(|block| block.taken.get()) {
        return vec![passage(None, file.outline.title(), "")];
    }
    let of = |section: &OutlineSection| {
        section
            .untaken()
            .map(|b| passage(Some(b.line), &section.title, &b.text))
            .collect::<Vec<_>>()
    };
    sections.iter().flat_map(of).collect()
}

impl SeedDraft {
    /// `context` is the story that it belongs to.
    fn add_criterion(&mut self, id: &str, description: &str, context: &str) -> &mut Value {
        let count = self.ids.entry(id.into()).and_modify(|count| *count += 1).or_insert(1);
        let id = if *count == 1 { id.into() } else { format!("{id} ({count})") };
        // A story is repeated for each of its criteria. Past the limit the Seed is refused anyway.
        let (description, context) =
            if self.bytes > MAX_BYTES { ("…", "") } else { (description, context) };
        self.bytes += description.len() + context.len();
        let mut criterion = json!({"id": id, "description": description});
        if !context.is_empty() {
            criterion["context"] = context.into();
        }
        self.criteria.push(criterion);
        let last = self.criteria.len() - 1;
        &mut self.criteria[last]
    }

    fn add_field(&mut self, block: &Block) {
        if let Some((name, description)) = block.definition() {
            self.fields.push(json!({"name": name, "type": "concept", "description": description}));
            block.take();
        }
    }

    /// Reads what every format has in some form and only a title gives away: non-goals, assumptions
    /// and constraints. It also takes any stray item that says SHALL or MUST.
    fn read_by_title(&mut self, outline: &Outline, is_spec: bool) {
        let excluded =
            regex!(r"(?i)^\W*(?:non-?goals?|out of scope|非目标|非目標|范围外|対象外|범위 ?외)");
        let assumed = regex!(
            r"(?i)assumptions|假设|假設|前提|가정|supuestos|suposi|premissas|annahmen|hypothèses"
        );
        let limits = regex!(r"(?i)^\W*(?:constraints|约束|限制|制約|제약)");
        for section in &outline.sections {
            let mut label = section.title.as_str();
            for block in section.untaken() {
                if let Some((term, "")) = block.definition().filter(|_| !block.is_item()) {
                    label = term;
                } else if excluded.is_match(label) {
                    let label = label.trim_end_matches([':', '：']);
                    self.constraints.push(format!("{label}: {}", block.take()));
                } else if is_spec && assumed.is_match(label) {
                    self.assumptions.push(block.take().into());
                } else if is_spec && limits.is_match(label) {
                    self.constraints.push(block.take().into());
                } else if is_spec && block.is_item() && block.is_normative() {
                    self.add_criterion(
                        &format!("line {}", block.line),
                        block.take(),
                        &section.title,
                    );
                }
            }
        }
    }

    /// The question of each `[NEEDS CLARIFICATION: …]`, or its whole passage if it states none.
    fn marked_questions(&self) -> Vec<String> {
        let items = self.criteria.iter().chain(&self.outcomes);
        let descriptions = items.filter_map(|item| item["description"].as_str());
        let sentences = self.constraints.iter().chain(&self.assumptions).map(String::as_str);

        let mut questions = Vec::new();
        for text in descriptions.chain(sentences) {
            for found in regex!(r"\[NEEDS CLARIFICATION[:：]?\s*([^\]]*)\]").captures_iter(text) {
                questions.push(if found[1].is_empty() { text.into() } else { found[1].into() });
            }
        }
        questions
    }

    fn into_seed(mut self, format: &str, title: &str) -> Result<Seed, Problem> {
        self.goal.retain(|passage| !passage.is_empty());
        let goal = if self.goal.is_empty() { title.into() } else { self.goal.join("\n\n") };
        self.questions.extend(self.marked_questions());

        let mut document = json!({
            "goal": goal,
            "constraints": self.constraints,
            "acceptance_criteria": self.criteria,
            "assumptions": self.assumptions,
            "ontology_schema": {
                "name": "Feature",
                "description": text::headline(title, 200),
                "fields": self.fields,
            },
            "evaluation_principles": self.principles,
            "exit_conditions": self.outcomes,
            "metadata": {"imported_from": format},
        });
        let lists = [
            ("requester_answers", json!(self.answers)),
            ("repo_facts", json!(self.facts)),
            ("open_questions", json!(self.questions)),
        ];
        for (key, list) in lists.into_iter().filter(|(_, list)| *list != json!([])) {
            document[key] = list;
        }
        let mut seed = Seed::parse(document.to_string().as_bytes())
            .map_err(|p| Problem { line: None, ..p })?;
        seed.metadata.seed_id = Some(seed.id());
        Ok(seed)
    }
}

#[cfg(test)]
mod tests;
