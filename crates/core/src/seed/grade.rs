//! How ready a Seed is to run, decided without a model and without reading its language.

use serde::Serialize;

use super::Seed;
use crate::{ambiguity, regex};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Grade {
    A,
    B,
    C,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub code: &'static str,
    pub criterion: Option<usize>,
    pub message: String,
    pub way_on: &'static str,
}

pub fn grade(seed: &Seed) -> (Grade, Vec<Finding>) {
    let mut findings = Vec::new();
    let vague = seed.metadata.ambiguity_score.filter(|score| *score > ambiguity::GATE);
    if let Some(score) = vague {
        findings.push(Finding {
            code: "high_ambiguity",
            criterion: None,
            message: format!("the ambiguity is {score}, above {}", ambiguity::GATE),
            way_on: "Answer the open questions with `ouroboros interview --resume ID`.",
        });
    }
    for (number, criterion) in seed.criteria() {
        let (code, message, way_on) = match &criterion.verify_command {
            None if criterion.verify_exemption_reason.is_none() => (
                "no_own_check",
                "has no check of its own",
                "Add a `verify_command`, or let the check author write one during the run.",
            ),
            Some(command) if criterion.output_assertion.is_none() && cannot_fail(command) => (
                "cannot_fail",
                "has a command that cannot fail",
                "Let the command's exit status say whether the criterion is met.",
            ),
            _ => continue,
        };
        let message = format!("criterion {number} {message}");
        findings.push(Finding { code, criterion: Some(number), message, way_on });
    }
    let grade = match (vague, findings.is_empty()) {
        (Some(_), _) => Grade::C,
        (None, false) => Grade::B,
        (None, true) => Grade::A,
    };
    (grade, findings)
}

/// Whether a shell command's last word on its exit status is always "success".
pub fn cannot_fail(command: &str) -> bool {
    let unquoted = regex!(r#"'[^']*'|"(?:[^"\\]|\\.)*""#).replace_all(command.trim(), "_");
    let can_leave_early = regex!(r"\bset\s+-\w*e|\b(?:exit|return)\s+[^0\s]|\bexec\s|<<");
    let ends_well = regex!(r"(?:^|\|\||;|\n)\s*(?:true|:|exit 0|(?:echo|printf)\b[^|&;\n]*)\s*;?$");
    ends_well.is_match(&unquoted) && !can_leave_early.is_match(&unquoted)
}
