//! How ready a Seed is to run, decided without a model and without reading its language.

use serde::{Deserialize, Serialize};

use super::{Criterion, Seed, artifact_fault};
use crate::document::Node;
use crate::{ambiguity, regex, shell, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Grade {
    A,
    B,
    C,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub code: String,
    /// The best that a Seed with this finding can have.
    pub grade: Grade,
    /// The top-level key that it is about.
    pub field: String,
    pub criterion: Option<usize>,
    pub line: Option<usize>,
    pub message: String,
    #[serde(rename = "way_on")]
    pub hint: String,
}

impl Finding {
    pub fn new(code: &str, grade: Grade, field: &str, message: String, hint: &str) -> Self {
        let (code, field, hint) = (code.into(), field.into(), hint.into());
        Self { code, grade, field, criterion: None, line: None, message, hint }
    }

    /// Sets the line from the file that the Seed was read from.
    pub fn locate(&mut self, file: &Node) {
        let entries = file.entries("").unwrap_or_default();
        let entry = entries.iter().find(|entry| entry.key == self.field);
        let item = entry.zip(self.criterion).and_then(|(entry, n)| entry.node.items().get(n - 1));
        self.line = item.map(|item| item.line).or(entry.map(|entry| entry.line));
    }
}

impl Grade {
    pub fn of(findings: &[Finding]) -> Self {
        findings.iter().map(|finding| finding.grade).max().unwrap_or(Self::A)
    }
}

/// `exists` says whether the project has a path.
pub fn review(seed: &Seed, exists: &dyn Fn(&str) -> bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(score) = seed.metadata.ambiguity_score.filter(|score| *score > ambiguity::GATE) {
        let message = format!("the ambiguity is {score}, above {}", ambiguity::GATE);
        let hint = "Answer the open questions with `ouroboros interview --resume ID`.";
        findings.push(Finding::new("high_ambiguity", Grade::C, "metadata", message, hint));
    }
    let references = seed.brownfield_context.get("context_references").and_then(|r| r.as_array());
    for path in references.into_iter().flatten().filter_map(|reference| reference["path"].as_str())
    {
        if !exists(path) {
            let (message, hint) =
                (format!("{path} does not exist"), "Correct the path, or remove it.");
            findings.push(Finding::new(
                "missing_path",
                Grade::B,
                "brownfield_context",
                message,
                hint,
            ));
        }
    }
    for question in seed.texts("open_questions") {
        let message = format!("this is still open: {}", text::headline(question, 200));
        let hint = "Settle it in a criterion, a constraint or an assumption, and remove it.";
        findings.push(Finding::new("open_question", Grade::B, "open_questions", message, hint));
    }
    let criteria = seed.acceptance_criteria.iter();
    let named = criteria.flat_map(|c| c.expected_artifacts.iter().chain([&c.description]));
    let told: Vec<_> =
        named.chain(&seed.constraints).chain([&seed.goal]).map(String::as_str).collect();
    let told = told.join("\n");
    for (number, criterion) in seed.criteria() {
        for (code, fault, hint) in faults(criterion, &told, exists) {
            let message = format!("criterion {number} {fault}");
            let finding = Finding::new(code, Grade::B, "acceptance_criteria", message, hint);
            findings.push(Finding { criterion: Some(number), ..finding });
        }
    }
    findings
}

/// Each fault's code, what it is, and the way on. `told` is all that a worker will read.
fn faults(
    criterion: &Criterion,
    told: &str,
    exists: &dyn Fn(&str) -> bool,
) -> Vec<(&'static str, String, &'static str)> {
    let mut faults = Vec::new();
    for path in
        criterion.may_change.iter().filter(|p| !p.contains(['*', '?', '[', '{']) && !exists(p))
    {
        faults.push((
            "missing_path",
            format!("may change {path}, which does not exist"),
            "Correct the path.",
        ));
    }
    let Some(command) = &criterion.verify_command else {
        if criterion.verify_exemption_reason.is_none()
            && criterion.expected_artifacts.is_empty()
            && criterion.example().is_none()
        {
            let hint = "Add a `verify_command` or an `example`. \
                        Otherwise the check author has only its words to go by.";
            faults.push(("no_own_check", "has no check of its own".into(), hint));
        }
        return faults;
    };
    if criterion.output_assertion.is_none() && cannot_fail(command) {
        let hint = "Let the command's exit status say whether the criterion is met.";
        faults.push(("cannot_fail", "has a command that cannot fail".into(), hint));
    }
    if shell::has_no_break_space(command) {
        let fault = "has a command with no-break spaces (U+00A0)".into();
        faults.push(("no_break_space", fault, "Replace them with plain ones."));
    }
    let is_untold = |path: &&str| !told.contains(path.rsplit('/').next().unwrap_or(path));
    for path in scripts(command).filter(is_untold).filter(|path| !exists(path)) {
        let fault =
            format!("runs {path}, which does not exist, and which no worker is told to make");
        faults.push((
            "missing_path",
            fault,
            "Correct the path, or list it under `expected_artifacts`.",
        ));
    }
    faults
}

/// The source files that a command names, unless it makes them or looks for them elsewhere.
fn scripts(command: &str) -> impl Iterator<Item = &str> {
    let is_plain = !regex!(r"\bcd\s|<<|>\s*[^&/\s]|(?:^|\s)!\s").is_match(command);
    let is_source = regex!(r"^[\w./-]+\.(?:py|sh|[cm]?[jt]sx?|rb|go|php|pl|bats)$");
    let words = command.split(|c: char| c.is_whitespace() || ";|&()".contains(c));
    let paths =
        words.filter_map(|word| word.split("::").next()).map(|w| w.trim_start_matches("./"));
    paths.filter(move |path| is_plain && is_source.is_match(path) && artifact_fault(path).is_none())
}

/// Whether a shell command's last word on its exit status is always "success".
pub fn cannot_fail(command: &str) -> bool {
    let unquoted = shell::without_quoted_text(command.trim());
    let can_leave_early = regex!(r"\bset\s+-\w*e|\b(?:exit|return)\s+[^0\s]|\bexec\s|<<");
    let ends_well = regex!(r"(?:^|\|\||;|\n)\s*(?:true|:|exit 0|(?:echo|printf)\b[^|&;\n]*)\s*;?$");
    ends_well.is_match(&unquoted) && !can_leave_early.is_match(&unquoted)
}
