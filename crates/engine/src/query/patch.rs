//! A run's diff, file by file, for people to read.

use ouroboros_core::candidate::Candidate;
use ouroboros_core::event::{Base, Start};
use ouroboros_core::text;
use serde::Serialize;

use crate::names::branch;
use crate::{Reader, Result};

/// Of one file's diff.
const SHOWN_BYTES: usize = 200_000;

#[derive(Debug, Serialize)]
pub struct Patch {
    pub path: String,
    pub added: usize,
    pub removed: usize,
    /// Its hunks, or a line that says why there are none.
    pub text: String,
}

impl Reader {
    /// What the run has changed so far, or what was done for one criterion.
    pub fn patches(&self, id: &str, criterion: Option<usize>) -> Result<Vec<Patch>> {
        let kept = self.kept_history(id)?;
        let Some((start, base)) = kept.last::<Start>().zip(kept.last::<Base>()) else {
            return Ok(vec![]);
        };
        let repository = self.repository(start, base)?;
        let spans = match (kept.last::<Candidate>(), criterion) {
            (Some(candidate), Some(number)) => (candidate.contributions.iter())
                .filter(|span| span.criteria.contains(&number))
                .map(|span| [span.from.clone(), span.to.clone()])
                .collect(),
            (Some(candidate), None) => vec![[base.commit.clone(), candidate.commit.clone()]],
            (None, Some(_)) => vec![],
            (None, None) => {
                vec![[base.commit.clone(), repository.resolve(&branch(&kept.session, Some(base)))?]]
            }
        };
        let mut patches = Vec::new();
        for [from, to] in spans {
            let diff = self.redactor.redact(&repository.whole_diff(&from, &to)?);
            patches.extend(format!("\n{diff}").split("\ndiff --git ").skip(1).map(Patch::of));
        }
        Ok(patches)
    }
}

impl Patch {
    fn of(section: &str) -> Self {
        let (names, rest) = section.split_once('\n').unwrap_or((section, ""));
        // With no renames, the line is one name twice.
        let path = names[..names.floor_char_boundary(names.len() / 2)].into();
        let hunks = match rest.find("\n@@").map(|at| &rest[at + 1..]) {
            Some(hunks) if hunks.contains('\0') => "A binary file",
            Some(hunks) => hunks,
            None => "No lines changed",
        };
        let count = |sign| hunks.lines().filter(|line| line.starts_with(sign)).count();
        let shown: Vec<_> =
            hunks.lines().map(|line| text::clip(line, 1_000).replace('\n', " ")).collect();
        let text = text::clip(&shown.join("\n"), SHOWN_BYTES).into();
        Self { path, added: count('+'), removed: count('-'), text }
    }
}
