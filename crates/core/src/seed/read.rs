//! Reads every spelling of a Seed into the one normal form.

use super::{Criterion, ExitCondition, Field, Kept, Metadata, Ontology, Principle, Seed};
use crate::document::{Node, Problem, Value};
use crate::plan::Plan;
use crate::text;

pub const MAX_BYTES: usize = 1_000_000;
const MOST_CRITERIA: usize = 10_000;

const TASK_TYPES: [&str; 7] =
    ["code", "research", "analysis", "artifact", "document", "documentation", "presentation"];
const SEED_KEYS: [&str; 10] = [
    "goal",
    "task_type",
    "brownfield_context",
    "constraints",
    "acceptance_criteria",
    "assumptions",
    "ontology_schema",
    "evaluation_principles",
    "exit_conditions",
    "metadata",
];
/// These are kept as they are written, and read only where they are used.
const KEPT_KEYS: [&str; 4] = ["requester_answers", "repo_facts", "open_questions", "sourced_scope"];
/// The keys that say what a criterion is.
const NAMING_KEYS: [&str; 5] = ["id", "description", "criterion", "content", "semantic_ac_key"];
/// The keys that say how a criterion is decided. At the top of a Seed they are a mistake.
const DECIDING_KEYS: [&str; 7] = [
    "verify_command",
    "expected_artifacts",
    "output_assertion",
    "verify_exemption_reason",
    "depends_on",
    "preserves",
    "may_change",
];
const METADATA_KEYS: [&str; 5] =
    ["seed_id", "ambiguity_score", "gate_forced", "interview_id", "parent_seed_id"];
/// Ways of saying "it exits with 0", which no program prints.
const NOT_OUTPUT: [&str; 12] = [
    "exit 0",
    "exit code 0",
    "exit status 0",
    "return 0",
    "returns 0",
    "success",
    "succeeds",
    "passed",
    "passes",
    "ok exit",
    "no error",
    "no errors",
];
const SMALLEST_SEED_HINT: &str = "A Seed needs `goal: …` and a list under `acceptance_criteria:`.";

impl Seed {
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        if bytes.len() > MAX_BYTES {
            let cause = format!("a Seed may hold at most {MAX_BYTES} bytes");
            return Err(Problem::new(cause, "Split the work into several Seeds."));
        }
        let root = Node::parse(&text::decode(bytes)?)?;
        if !matches!(root.value, Value::Map(_)) {
            return Err(Problem::at(root.line, "this file holds no Seed", SMALLEST_SEED_HINT));
        }
        let kept = unknown_keys(&root, "a Seed", &SEED_KEYS)?;
        refuse_mistyped_inner_keys(&root)?;
        let goal = optional(&root, "goal")?
            .ok_or_else(|| Problem::at(root.line, "the Seed has no goal", SMALLEST_SEED_HINT))?;
        Ok(Self {
            task_type: task_type(&root)?,
            brownfield_context: match root.get("brownfield_context") {
                Some(node) => unknown_keys(node, "`brownfield_context`", &[])?,
                None => Kept::from_iter([("project_type".into(), "greenfield".into())]),
            },
            constraints: texts(&root, "constraints")?,
            acceptance_criteria: criteria(&root)?,
            assumptions: texts(&root, "assumptions")?,
            ontology_schema: ontology(root.get("ontology_schema"), &goal)?,
            evaluation_principles: each(&root, "evaluation_principles", principle)?,
            exit_conditions: each(&root, "exit_conditions", exit_condition)?,
            metadata: root.get("metadata").map(metadata).transpose()?.unwrap_or_default(),
            goal,
            kept,
        })
    }
}

fn task_type(root: &Node) -> Result<String, Problem> {
    let Some(node) = root.get("task_type") else { return Ok("code".into()) };
    let name = node.text("`task_type`")?.trim().to_lowercase();
    if TASK_TYPES.contains(&name.as_str()) {
        return Ok(name);
    }
    let hint = format!("Use one of: {}.", TASK_TYPES.join(", "));
    Err(Problem::at(node.line, format!("`{name}` is not a task type"), hint))
}

fn criteria(root: &Node) -> Result<Vec<Criterion>, Problem> {
    let nodes = root.get("acceptance_criteria").map_or(&[][..], Node::items);
    if nodes.is_empty() {
        return Err(Problem::at(
            root.line,
            "the Seed has no acceptance criteria",
            SMALLEST_SEED_HINT,
        ));
    } else if let Some(extra) = nodes.get(MOST_CRITERIA) {
        let cause = format!("a Seed may have at most {MOST_CRITERIA} criteria");
        return Err(Problem::at(extra.line, cause, "Split the work into several Seeds."));
    }
    let criteria = nodes.iter().map(criterion).collect::<Result<Vec<_>, _>>()?;
    let mut ids = std::collections::HashSet::new();
    for (criterion, node) in criteria.iter().zip(nodes) {
        if let Some(id) = criterion.id.as_ref().filter(|id| !ids.insert(*id)) {
            let cause = format!("two criteria have the id `{id}`");
            return Err(Problem::at(node.line, cause, "Give each its own id."));
        }
    }
    Plan::in_seed_order(&criteria).map_err(|fault| {
        let node = &nodes[fault.criterion() - 1];
        let hint = "`depends_on` lists the numbers of other criteria, from 1, with no cycle.";
        Problem::at(node.get("depends_on").unwrap_or(node).line, fault.to_string(), hint)
    })?;
    Ok(criteria)
}

fn criterion(node: &Node) -> Result<Criterion, Problem> {
    let fault = |cause: &str, hint: &str| Problem::at(node.line, cause, hint);
    let mut criterion = match &node.value {
        Value::Null => Criterion::default(),
        Value::Scalar { text, .. } => {
            Criterion { description: text.trim().into(), ..Criterion::default() }
        }
        _ => criterion_mapping(node)?,
    };
    if criterion.description.is_empty() {
        return Err(fault(
            "this criterion has no description",
            "Add `description: …`. A sentence that holds `: ` must be put in quotes.",
        ));
    }
    if criterion.output_assertion.is_some() && criterion.verify_command.is_none() {
        return Err(fault(
            "`output_assertion` has no `verify_command` whose output it could match",
            "Add the command, or remove the assertion.",
        ));
    }
    if criterion.verify_exemption_reason.is_some() && criterion.verify_command.is_some() {
        return Err(fault(
            "this criterion has both a `verify_command` and a reason to have none",
            "Remove `verify_exemption_reason` or the command.",
        ));
    }
    if criterion.semantic_ac_key.is_empty() {
        criterion.semantic_ac_key = criterion.semantic_key();
    }
    Ok(criterion)
}

fn criterion_mapping(node: &Node) -> Result<Criterion, Problem> {
    let unless_none = |key| Ok(optional(node, key)?.filter(|text| !is_none(text)));
    let numbers = |list: &Node| list.items().iter().map(|n| n.count("a dependency")).collect();
    Ok(Criterion {
        kept: unknown_keys(node, "a criterion", &[&NAMING_KEYS[..], &DECIDING_KEYS].concat())?,
        id: optional(node, "id")?,
        description: first_of(node, &["description", "criterion", "content"])?.unwrap_or_default(),
        semantic_ac_key: optional(node, "semantic_ac_key")?.unwrap_or_default(),
        verify_command: unless_none("verify_command")?,
        expected_artifacts: paths(node, "expected_artifacts", artifact_fault)?,
        output_assertion: unless_none("output_assertion")?
            .filter(|text| !NOT_OUTPUT.contains(&text.to_lowercase().as_str())),
        verify_exemption_reason: unless_none("verify_exemption_reason")?,
        depends_on: node.get("depends_on").map(numbers).transpose()?,
        preserves: flag(node, "preserves", false)?,
        may_change: paths(node, "may_change", |path| {
            outside(path).or_else(|| globset::Glob::new(path).err().map(|_| "is not a valid glob"))
        })?,
    })
}

fn paths(
    parent: &Node,
    key: &str,
    fault: impl Fn(&str) -> Option<&'static str>,
) -> Result<Vec<String>, Problem> {
    let mut paths = Vec::new();
    for node in parent.get(key).map_or(&[][..], Node::items) {
        for path in node.text("a path")?.split(", ").map(str::trim).filter(|path| !is_none(path)) {
            if let Some(fault) = fault(path) {
                let hint = "Write a path from the project's folder, with `/` between its parts.";
                return Err(Problem::at(node.line, format!("`{path}` in `{key}` {fault}"), hint));
            }
            paths.push(path.to_owned());
        }
    }
    Ok(paths)
}

/// Why `path` cannot name a file of the project.
pub fn artifact_fault(path: &str) -> Option<&'static str> {
    let odd = |c: char| c.is_control() || r#",<>:"|?*"#.contains(c);
    outside(path)
        .or_else(|| path.contains(odd).then_some("is not a literal path"))
        .or_else(|| path.split('/').any(|part| part.len() > 255).then_some("is too long"))
}

fn outside(path: &str) -> Option<&'static str> {
    let leaves = path.starts_with(['/', '~']) || path.split('/').any(|part| part == "..");
    let backslash = path.contains('\\').then_some("holds a backslash");
    leaves.then_some("is outside the project").or(backslash)
}

fn ontology(node: Option<&Node>, goal: &str) -> Result<Ontology, Problem> {
    let Some(node) = node else {
        return Ok(Ontology { name: "Task".into(), description: goal.into(), fields: vec![] });
    };
    unknown_keys(node, "`ontology_schema`", &["name", "description", "fields"])?;
    Ok(Ontology {
        name: optional(node, "name")?.unwrap_or_else(|| "Task".into()),
        description: optional(node, "description")?.unwrap_or_else(|| goal.into()),
        fields: each(node, "fields", |_, field| {
            let name = optional(field, "name")?.ok_or_else(|| {
                Problem::at(field.line, "this ontology field has no name", "Add `name: …`.")
            })?;
            Ok(Field {
                name,
                kind: first_of(field, &["type", "field_type"])?.unwrap_or_else(|| "string".into()),
                description: optional(field, "description")?.unwrap_or_default(),
                required: flag(field, "required", true)?,
            })
        })?,
    })
}

fn principle(number: usize, node: &Node) -> Result<Principle, Problem> {
    let (name, description) = named(node, format!("principle_{number}"))?;
    let weight = node.get("weight").map_or(Ok(1.0), |weight| weight.fraction("`weight`"))?;
    Ok(Principle { name, description, weight })
}

fn exit_condition(number: usize, node: &Node) -> Result<ExitCondition, Problem> {
    let (name, description) = named(node, format!("condition_{number}"))?;
    let criteria = first_of(node, &["criteria", "evaluation_criteria"])?;
    Ok(ExitCondition { name, criteria: criteria.unwrap_or(description.clone()), description })
}

/// The name and description of an item that may be written as a bare sentence.
fn named(node: &Node, unnamed: String) -> Result<(String, String), Problem> {
    match (optional(node, "name")?, optional(node, "description")?) {
        (None, None) => Ok((unnamed, node.text("an item without a name")?.trim().into())),
        (name, description) => Ok((name.unwrap_or(unnamed), description.unwrap_or_default())),
    }
}

fn metadata(node: &Node) -> Result<Metadata, Problem> {
    let score = node.get("ambiguity_score").map(|score| score.fraction("`ambiguity_score`"));
    Ok(Metadata {
        kept: unknown_keys(node, "`metadata`", &METADATA_KEYS)?,
        seed_id: optional(node, "seed_id")?,
        ambiguity_score: score.transpose()?,
        gate_forced: flag(node, "gate_forced", false)?,
        interview_id: optional(node, "interview_id")?,
        parent_seed_id: optional(node, "parent_seed_id")?,
    })
}

fn refuse_mistyped_inner_keys(root: &Node) -> Result<(), Problem> {
    let places: [(&[&str], &[&str]); 8] = [
        (
            &["ontology_schema", "fields"],
            &["name", "type", "field_type", "description", "required"],
        ),
        (&["evaluation_principles"], &["name", "description", "weight"]),
        (&["exit_conditions"], &["name", "description", "criteria", "evaluation_criteria"]),
        (&["requester_answers"], &["question", "answer"]),
        (&["repo_facts"], &["question", "answer", "evidence"]),
        (&["metadata"], &["project_dir", "working_directory", "created_at"]),
        (
            &["brownfield_context"],
            &[
                "project_type",
                "target_dir",
                "context_references",
                "existing_patterns",
                "existing_dependencies",
            ],
        ),
        (&["brownfield_context", "context_references"], &["path", "role", "summary"]),
    ];
    for (path, known) in places {
        let items =
            path.iter().try_fold(root, |node, key| node.get(key)).map_or(&[][..], Node::items);
        for item in items.iter().filter(|item| matches!(item.value, Value::Map(_))) {
            unknown_keys(item, &format!("`{}`", path.join(".")), known)?;
        }
    }
    Ok(())
}

/// Returns the keys that are not `known`, to be kept. But a typing mistake for a known key is
/// refused, since it would silently drop a requirement.
fn unknown_keys(node: &Node, name: &str, known: &[&str]) -> Result<Kept, Problem> {
    let is_top_level = known == SEED_KEYS;
    let also_known = if is_top_level { &KEPT_KEYS[..] } else { &[] };

    let mut kept = Kept::new();
    for entry in node.entries(name)?.iter().filter(|entry| !known.contains(&entry.key.as_str())) {
        let meant = match entry.key.as_str() {
            "criteria" | "acceptance" => Some("acceptance_criteria"),
            "verify" | "command" | "verify_cmd" => Some("verify_command"),
            "expected_output" => Some("output_assertion"),
            "artifacts" => Some("expected_artifacts"),
            "context" | "comment" => None,
            key if KEPT_KEYS.contains(&key) => None,
            key => text::nearest(key, known.iter().chain(also_known).copied()),
        };
        if let Some(meant) =
            meant.filter(|meant| known.contains(meant) || also_known.contains(meant))
        {
            let cause = format!("`{}` is not a key of {name}", entry.key);
            return Err(Problem::at(entry.line, cause, format!("Did you mean `{meant}`?")));
        }
        if is_top_level && DECIDING_KEYS.contains(&entry.key.as_str()) {
            let cause = format!("`{}` belongs to a criterion, not to the whole Seed", entry.key);
            return Err(Problem::at(entry.line, cause, "Indent it under its criterion."));
        }
        kept.insert(entry.key.clone(), entry.node.to_json());
    }
    Ok(kept)
}

fn optional(node: &Node, key: &str) -> Result<Option<String>, Problem> {
    let text = node.get(key).map(|value| value.text(&format!("`{key}`"))).transpose()?;
    Ok(text.map(str::trim).filter(|text| !text.is_empty()).map(String::from))
}

fn first_of(node: &Node, keys: &[&str]) -> Result<Option<String>, Problem> {
    keys.iter().find_map(|key| optional(node, key).transpose()).transpose()
}

fn flag(node: &Node, key: &str, default: bool) -> Result<bool, Problem> {
    node.get(key).map_or(Ok(default), |value| value.flag(&format!("`{key}`")))
}

fn texts(node: &Node, key: &str) -> Result<Vec<String>, Problem> {
    each(node, key, |_, item| Ok(item.text(&format!("an item of `{key}`"))?.trim().into()))
}

fn each<T>(
    node: &Node,
    key: &str,
    read: impl Fn(usize, &Node) -> Result<T, Problem>,
) -> Result<Vec<T>, Problem> {
    let items = node.get(key).map_or(&[][..], Node::items);
    (1..).zip(items.iter().filter(|item| !item.is_null())).map(|(n, item)| read(n, item)).collect()
}

fn is_none(text: &str) -> bool {
    text.is_empty() || text == "NONE"
}
