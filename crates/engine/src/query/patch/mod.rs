//! A run's diff, file by file, for people to read.
//!
//! A person decides by it whether to apply an untrusted worker's change. So whatever differs is
//! shown, given a marker or named in a label, and whatever is left out says so.

mod assembly;
mod changed_file;
mod hidden;
mod labels;
mod lines;
mod model;
mod secrets;
#[cfg(test)]
mod tests;
mod version;

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use ouroboros_core::candidate::Candidate;
use ouroboros_core::event::{Base, Start};
use ouroboros_core::id::{CommitId, SessionId};
use ouroboros_core::text;
use ouroboros_workspace::{ComparedFile, Comparison, Repository};

use self::assembly::{Extent, patches_of};
use self::changed_file::read_changed_files;
pub(super) use self::hidden::with_markers;
pub use self::model::{DiffLine, Label, LabelKind, LineKind, Patch, Piece, PieceKind};
use crate::names::{BRANCHES, branch};
use crate::{Error, Reader, Result};

/// The dashboard and the terminal UI ask again at every event of a run, and its commits change far
/// less often.
static RECENT: Mutex<VecDeque<(Work, Vec<Patch>)>> = Mutex::new(VecDeque::new());
const MOST_RECENT: usize = 4;

/// The part of a run's change that is asked for. By default it is all of it.
#[derive(Debug, Default)]
pub struct DiffScope {
    pub criterion: Option<usize>,
    /// Without the work of the earlier run that this one goes on from.
    pub is_only_new: bool,
    /// Files or folders, from the top of the repository or of the project.
    pub paths: Vec<String>,
}

#[derive(PartialEq)]
struct Work {
    run: SessionId,
    criterion: Option<usize>,
    /// The commits before and after each part of it.
    spans: Vec<[CommitId; 2]>,
}

impl Reader {
    /// What the run has changed so far, or what was done for one criterion. It is cut to what a
    /// page can hold, and its secrets are redacted.
    pub fn patches(&self, id: &str, criterion: Option<usize>) -> Result<Vec<Patch>> {
        let Some((repository, work)) = self.work(id, &DiffScope { criterion, ..<_>::default() })?
        else {
            return Ok(vec![]);
        };
        let mut recent = RECENT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, patches)) = recent.iter().find(|(known, _)| *known == work) {
            return Ok(patches.clone());
        }

        let mut command = format!("ouroboros diff {}", work.run);
        command.extend(criterion.map(|number| format!(" --criterion {number}")));
        let extent = Extent::Bounded { redactor: &self.redactor, command: &command };
        let patches = work.patches(&repository, &[], extent)?;
        recent.truncate(MOST_RECENT - 1);
        recent.push_front((work, patches.clone()));
        Ok(patches)
    }

    /// The same with nothing cut and nothing redacted.
    pub fn whole_patches(&self, id: &str, scope: &DiffScope) -> Result<Vec<Patch>> {
        let Some((repository, work)) = self.work(id, scope)? else { return Ok(vec![]) };
        work.patches(&repository, &scope.paths, Extent::Whole)
    }

    /// The changed files with their labels and counts, and without their lines.
    pub fn changed_files(&self, id: &str, scope: &DiffScope) -> Result<Vec<Patch>> {
        let Some((repository, work)) = self.work(id, scope)? else { return Ok(vec![]) };
        work.patches(&repository, &scope.paths, Extent::NoLines)
    }

    /// The bytes that `git apply` takes. A terminal would obey some of them.
    pub fn git_patch(&self, id: &str, scope: &DiffScope) -> Result<Vec<u8>> {
        let Some((repository, work)) = self.work(id, scope)? else { return Ok(vec![]) };
        let mut patch = Vec::new();
        for (comparison, files) in work.compared(&repository, &scope.paths)? {
            // With every file named, a large change would not fit on a command line.
            let paths: Vec<_> = match scope.paths.as_slice() {
                [] => vec![],
                _ => files.iter().flat_map(ComparedFile::paths).collect(),
            };
            patch.extend(comparison.patch(&paths)?);
        }
        Ok(patch)
    }

    /// It is `None` for a run that has no base yet.
    fn work(&self, id: &str, scope: &DiffScope) -> Result<Option<(Repository, Work)>> {
        let criterion = scope.criterion;
        let kept = self.kept_history(id)?;
        let run = &kept.session;
        let Some((start, base)) = kept.last::<Start>().zip(kept.last::<Base>()) else {
            return Ok(None);
        };
        let count = start.seed.criteria().count();
        if let Some(number) = criterion.filter(|number| !(1..=count).contains(number)) {
            let hint = format!("It has {count}, and `ouroboros report {run}` lists them.");
            return Err(Error::input(format!("{run} has no criterion {number}"), hint));
        }

        let repository = self.repository(start, base).map_err(|error| match error {
            Error::Workspace(ouroboros_workspace::Error::NoHistory(_)) => work_is_gone(run),
            other => other,
        })?;
        let from = if scope.is_only_new { self.earlier_work(run)? } else { base.commit.clone() };
        let spans = match (kept.last::<Candidate>(), criterion) {
            (Some(candidate), Some(number)) => (candidate.contributions.iter())
                .filter(|span| span.criteria.contains(&number))
                .map(|span| [span.from.clone(), span.to.clone()])
                .collect(),
            (Some(candidate), None) => vec![[from, candidate.commit.clone()]],
            (None, _) => {
                let name = format!("{BRANCHES}{}", branch(run, Some(base)));
                match repository.find_ref(&name)? {
                    Some(tip) if criterion.is_none() => vec![[from, tip.commit]],
                    None if !self.is_running(run) => return Err(work_is_gone(run)),
                    // A run is recorded just before its branch is made, and only its candidate says
                    // which work was for which criterion.
                    _ => vec![],
                }
            }
        };
        for commit in spans.iter().flatten() {
            if !repository.has_commit(commit)? {
                return Err(work_is_gone(run));
            }
        }
        Ok(Some((repository, Work { run: run.clone(), criterion, spans })))
    }

    /// The commit from which a follow-up has started.
    fn earlier_work(&self, run: &SessionId) -> Result<CommitId> {
        let hint = "Leave out `--new`: all of its work is new.";
        let missing = || Error::input(format!("{run} goes on from no earlier run"), hint);
        Ok(self.follow_up(run)?.ok_or_else(missing)?.start)
    }
}

impl Work {
    fn patches(
        &self,
        repository: &Repository,
        paths: &[String],
        extent: Extent<'_>,
    ) -> Result<Vec<Patch>> {
        let compared = self.compared(repository, paths)?;
        let mut changed = Vec::new();
        for (comparison, files) in &compared {
            changed.extend(read_changed_files(comparison, files, extent)?);
        }
        Ok(patches_of(&changed, extent))
    }

    /// Each span that changes any of `paths`, with those files. No path stands for all files.
    fn compared<'a>(
        &'a self,
        repository: &'a Repository,
        paths: &[String],
    ) -> Result<Vec<(Comparison<'a>, Vec<ComparedFile>)>> {
        let is_named_by = |file: &ComparedFile, asked: &String| {
            file.paths().any(|path| {
                let in_project = path.strip_prefix(repository.prefix());
                is_within(path, asked) || in_project.is_some_and(|path| is_within(path, asked))
            })
        };
        let mut compared = Vec::new();
        for [from, to] in &self.spans {
            let comparison = Comparison::of(repository, from, to)?;
            let mut files = comparison.files()?;
            files.retain(|file| paths.is_empty() || paths.iter().any(|p| is_named_by(file, p)));
            if !files.is_empty() {
                compared.push((comparison, files));
            }
        }

        let files = || compared.iter().flat_map(|(_, files)| files);
        let unmatched: Vec<_> =
            paths.iter().filter(|asked| !files().any(|file| is_named_by(file, asked))).collect();
        if !unmatched.is_empty() {
            let for_criterion = self.criterion.map(|number| format!(" for criterion {number}"));
            return Err(Error::input(
                format!(
                    "{} has changed nothing at {}{}",
                    self.run,
                    text::some_of(&unmatched),
                    for_criterion.unwrap_or_default()
                ),
                format!("`ouroboros diff {} --stat` lists the changed files.", self.run),
            ));
        }
        Ok(compared)
    }
}

/// Whether `path` is the file that was `asked` for, or lies in that folder.
fn is_within(path: &str, asked: &str) -> bool {
    let mut parts = path.split('/');
    let mut asked_parts = asked.split('/').filter(|part| !matches!(*part, "" | "."));
    !asked.starts_with('/') && asked_parts.all(|asked| parts.next() == Some(asked))
}

fn work_is_gone(run: &SessionId) -> Error {
    Error::input(
        format!("{run} has no diff to show, because its branch was removed"),
        "`ouroboros cleanup` removes branches. Run its Seed again to have the work back.",
    )
}
