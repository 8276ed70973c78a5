//! Other tools' specifications as Seeds, with no model. Structure decides what a passage is, since
//! headings may be in any language; English titles only add to that.

mod kiro;
mod openspec;
mod outline;
mod speckit;

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Value, json};

use self::outline::{Block, Outline, Part};
use crate::document::Problem;
use crate::seed::{MAX_BYTES, Seed};
use crate::{regex, text};

pub struct SpecFile {
    /// With `/` between its parts.
    pub path: String,
    pub text: String,
}

#[derive(Debug, Serialize)]
pub struct Imported {
    pub format: &'static str,
    pub seed: Seed,
    pub left_out: Vec<SkippedText>,
}

/// A passage that is not in the Seed. Without a line, a whole file.
#[derive(Debug, Serialize)]
pub struct SkippedText {
    pub file: String,
    pub line: Option<usize>,
    pub heading: String,
    pub text: String,
}

struct Sheet<'a> {
    path: &'a str,
    outline: Outline,
}

impl Sheet<'_> {
    fn is(&self, name: &str) -> bool {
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
        !beside.iter().any(|name| self.is(&format!("{name}.md")))
            && !regex!("(?:^|/)(?:checklists|contracts|steering)/[^/]+$").is_match(self.path)
    }
}

/// The Seed's parts, as a reader finds them.
#[derive(Default)]
struct Harvest {
    goal: Vec<String>,
    criteria: Vec<Value>,
    /// How often each was used.
    ids: HashMap<String, usize>,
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

type Reader = fn(&[Sheet<'_>], &mut Harvest);

pub fn import(files: &[SpecFile]) -> Result<Imported, Problem> {
    let mut readers: [(&str, Reader); 3] =
        [("openspec", openspec::read), ("spec-kit", speckit::read), ("kiro", kiro::read)];
    if !files.iter().any(|file| file.path.ends_with("spec.md"))
        && files.iter().any(|file| regex!(r"(?:requirements|bugfix)\.md$").is_match(&file.path))
    {
        readers.rotate_right(1);
    }
    for (format, read) in readers {
        let sheets: Vec<_> = files
            .iter()
            .map(|file| Sheet { path: &file.path, outline: Outline::parse(&file.text) })
            .collect();
        let mut harvest = Harvest::default();
        read(&sheets, &mut harvest);
        if !harvest.criteria.is_empty() {
            for sheet in sheets
                .iter()
                .filter(|sheet| sheet.is_spec() || sheet.is("design.md") || sheet.is("proposal.md"))
            {
                harvest.by_title(&sheet.outline, sheet.is_spec());
            }
            let title =
                sheets.iter().map(|sheet| sheet.outline.title()).find(|title| !title.is_empty());
            let seed = harvest.into_seed(format, title.unwrap_or(&files[0].path))?;
            return Ok(Imported {
                format,
                seed,
                left_out: sheets.iter().flat_map(left_out).collect(),
            });
        }
    }
    Err(Problem::new(
        "no requirement was recognised. These were looked for: Spec Kit's `FR-001` items and user stories, \
         OpenSpec's `### Requirement: name` with `####` scenarios, and Kiro's `### Requirement 1` with a numbered list",
        "A brief in any other form can start an interview: `ouroboros interview --file PATH`.",
    ))
}

fn left_out(sheet: &Sheet<'_>) -> Vec<SkippedText> {
    let passage = |line, heading: &str, text: &str| SkippedText {
        file: sheet.path.into(),
        line,
        heading: heading.into(),
        text: text.into(),
    };
    let parts = &sheet.outline.0;
    if !parts.iter().flat_map(|part| &part.blocks).any(|block| block.taken.get()) {
        return vec![passage(None, sheet.outline.title(), "")];
    }
    let of = |part: &Part| {
        part.untaken().map(|b| passage(Some(b.line), &part.title, &b.text)).collect::<Vec<_>>()
    };
    parts.iter().flat_map(of).collect()
}

impl Harvest {
    /// `context` is the story that it belongs to.
    fn criterion(&mut self, id: &str, description: &str, context: &str) -> &mut Value {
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

    fn field(&mut self, block: &Block) {
        if let Some((name, description)) = block.definition() {
            self.fields.push(json!({"name": name, "type": "concept", "description": description}));
            block.take();
        }
    }

    /// The sections that every format has in some form, which only their titles give away; and any stray requirement.
    fn by_title(&mut self, outline: &Outline, is_spec: bool) {
        let excluded =
            regex!(r"(?i)^\W*(?:non-?goals?|out of scope|非目标|非目標|范围外|対象外|범위 ?외)");
        let assumed = regex!(
            r"(?i)assumptions|假设|假設|前提|가정|supuestos|suposi|premissas|annahmen|hypothèses"
        );
        let limits = regex!(r"(?i)^\W*(?:constraints|约束|限制|制約|제약)");
        for part in &outline.0 {
            let mut label = part.title.as_str();
            for block in part.untaken() {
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
                    self.criterion(&format!("line {}", block.line), block.take(), &part.title);
                }
            }
        }
    }

    fn into_seed(mut self, format: &str, title: &str) -> Result<Seed, Problem> {
        self.goal.retain(|passage| !passage.is_empty());
        let goal = if self.goal.is_empty() { title.into() } else { self.goal.join("\n\n") };
        let texts = self
            .criteria
            .iter()
            .chain(&self.outcomes)
            .filter_map(|item| item["description"].as_str());
        for text in
            texts.chain(self.constraints.iter().chain(&self.assumptions).map(String::as_str))
        {
            let markers = regex!(r"\[NEEDS CLARIFICATION[:：]?\s*([^\]]*)\]").captures_iter(text);
            self.questions.extend(
                markers
                    .map(|found| if found[1].is_empty() { text.into() } else { found[1].into() }),
            );
        }
        let mut document = json!({
            "goal": goal,
            "constraints": self.constraints,
            "acceptance_criteria": self.criteria,
            "assumptions": self.assumptions,
            "ontology_schema": {"name": "Feature", "description": text::headline(title, 200), "fields": self.fields},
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
