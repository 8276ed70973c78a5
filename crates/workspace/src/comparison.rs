//! What differs between two commits, with nothing but their objects having a say.
//!
//! Attributes, diff drivers, `.gitmodules` and settings can each make git leave out a change or
//! show another. So git is run in an empty repository that has none of them, and that only borrows
//! the objects.

use ouroboros_core::id::CommitId;
use ouroboros_core::regex;

use crate::blobs::BlobReader;
use crate::git::Git;
use crate::repository::entry;
use crate::{Repository, Result, TempFolder, TreeEntry, name};

/// The variables through which settings and attributes reach git in any repository.
const OUTSIDE_INFLUENCES: [&str; 4] =
    ["GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS", "GIT_DIFF_OPTS", "GIT_ATTR_SOURCE"];
const SHA256_DIGITS: usize = 64;

pub struct Comparison<'a> {
    repository: &'a Repository,
    empty_repository: TempFolder,
    commits: [&'a CommitId; 2],
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ComparedFile {
    pub path: String,
    pub renamed_from: Option<String>,
    pub before: Option<TreeEntry>,
    pub after: Option<TreeEntry>,
}

/// Changed lines with a few unchanged ones around them. Their text is in the two files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hunk {
    /// How many lines of the old file stand before it.
    pub old_start: usize,
    /// How many lines of the new file stand before it.
    pub new_start: usize,
    pub lines: Vec<LineChange>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LineChange {
    Kept,
    Removed,
    Added,
}

impl ComparedFile {
    /// Its path, and the one that it had if it was renamed.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.path.as_str()).chain(self.renamed_from.as_deref())
    }
}

impl<'a> Comparison<'a> {
    pub fn of(repository: &'a Repository, from: &'a CommitId, to: &'a CommitId) -> Result<Self> {
        let comparison =
            Self { repository, empty_repository: TempFolder::new()?, commits: [from, to] };
        let format = if from.len() == SHA256_DIGITS { "sha256" } else { "sha1" };
        comparison.git("init --quiet --bare --template= --object-format").args([format]).run()?;
        Ok(comparison)
    }

    /// Every file that differs, in the order of their paths.
    pub fn files(&self) -> Result<Vec<ComparedFile>> {
        let listing = self.git("diff-tree -r --raw -z --find-renames").args(self.commits);
        let mut records = listing.records()?.into_iter();
        let next_file = || {
            let about = records.next()?;
            let fields: Vec<_> = about.trim_start_matches(':').split(' ').collect();
            let [old_mode, new_mode, old, new, status] = fields[..] else { return None };
            let renamed_from = if status.starts_with('R') { records.next() } else { None };
            let (before, after) = (entry(old_mode, old), entry(new_mode, new));
            Some(ComparedFile { path: records.next()?, renamed_from, before, after })
        };
        Ok(std::iter::from_fn(next_file).collect())
    }

    /// The size in bytes of each of these files or links.
    pub fn sizes(&self, entries: &[&TreeEntry]) -> Result<Vec<usize>> {
        let objects: String = entries.iter().flat_map(|entry| [&entry.object, "\n"]).collect();
        let sizes = self.git("cat-file --batch-check=%(objectsize)").input(objects).text()?;
        // An object that is missing has no size, and reading it fails.
        Ok(sizes.lines().map(|size| size.parse().unwrap_or_default()).collect())
    }

    /// The bytes of each of these files or links.
    pub fn contents(&self, entries: &[&TreeEntry]) -> Result<Vec<Vec<u8>>> {
        let objects: Vec<_> = entries.iter().map(|entry| entry.object.as_str()).collect();
        let mut contents = Vec::new();
        let reader = BlobReader::start_with(|words| self.git(words))?;
        reader.read_each(&objects, |_, content| contents.push(content))?;
        Ok(contents)
    }

    /// The hunks between each old and new file, whatever bytes they hold. An absent file is empty.
    pub fn hunks(&self, pairs: &[[Option<&TreeEntry>; 2]]) -> Result<Vec<Vec<Hunk>>> {
        // The files are named by their positions, so no name has to be read from git's headers.
        let tree_of_side = |side: usize| {
            let listing = pairs.iter().enumerate().filter_map(|(position, pair)| {
                Some(format!("100644 blob {}\t{position}\n", pair[side]?.object))
            });
            self.git("mktree").input(listing.collect::<String>()).text()
        };
        let trees = [tree_of_side(0)?, tree_of_side(1)?];
        let patch = self.git("diff-tree --patch --text --no-renames").args(trees).bytes()?;
        Ok(read_hunks(&String::from_utf8_lossy(&patch), pairs.len()))
    }

    /// What `git apply` takes, for these paths, or for all if there are none.
    pub fn patch(&self, paths: &[&str]) -> Result<Vec<u8>> {
        let diff = self.git("diff-tree -r --patch --binary --find-renames").args(self.commits);
        diff.args(["--"]).args(paths.iter().map(|path| name::to_path(path))).bytes()
    }

    fn git(&self, words: &str) -> Git {
        let folder = self.empty_repository.path();
        let git = Git::with_settings(folder, &["core.attributesFile=/dev/null"], words)
            .without_env(&OUTSIDE_INFLUENCES)
            .env("GIT_DIR", folder)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_ATTR_NOSYSTEM", "1");
        self.repository.lend_objects(git)
    }
}

/// Reads a patch of files that are named by their positions. Every line of a file has a sign
/// before it there, so none can pass for a header.
fn read_hunks(patch: &str, file_count: usize) -> Vec<Vec<Hunk>> {
    let mut files = vec![Vec::new(); file_count];
    for section in patch.split("\ndiff --git ") {
        let name = regex!(r"b/(\d+)\n").captures(section);
        let position = name.and_then(|name| name[1].parse::<usize>().ok());
        if let Some(hunks) = position.and_then(|position| files.get_mut(position)) {
            hunks.extend(section.split("\n@@ ").skip(1).filter_map(read_hunk));
        }
    }
    files
}

fn read_hunk(hunk: &str) -> Option<Hunk> {
    let mut lines = hunk.split('\n');
    let mut ranges = lines.next()?.split(' ');
    let mut next_start = || {
        let range = ranges.next()?.get(1..)?;
        let (first, count) = range.split_once(',').unwrap_or((range, "1"));
        // Git gives the number of a range's first line, but of the line before an empty range.
        first.parse::<usize>().ok()?.checked_sub((count != "0").into())
    };
    let (old_start, new_start) = (next_start()?, next_start()?);
    let change = |line: &str| match line.as_bytes().first() {
        Some(b' ') => Some(LineChange::Kept),
        Some(b'-') => Some(LineChange::Removed),
        Some(b'+') => Some(LineChange::Added),
        _ => None,
    };
    Some(Hunk { old_start, new_start, lines: lines.filter_map(change).collect() })
}

#[cfg(test)]
mod tests {
    use super::LineChange::{Added, Kept, Removed};
    use super::*;

    #[test]
    fn a_line_that_spells_a_header_is_only_a_line() {
        let patch = "diff --git a/2 b/2\n--- a/2\n+++ b/2\n@@ -4,2 +4,3 @@ b/0\n same\n--- a/0\n\
            +diff --git a/0 b/0\n+@@ -1 +1 @@\n\\ No newline at end of file\n\
            diff --git a/1 b/1\n--- /dev/null\n+++ b/1\n@@ -0,0 +1 @@\n+new\n";
        let edited = Hunk { old_start: 3, new_start: 3, lines: vec![Kept, Removed, Added, Added] };
        let new = Hunk { old_start: 0, new_start: 0, lines: vec![Added] };
        assert_eq!(read_hunks(patch, 3), [vec![], vec![new], vec![edited]]);
    }
}
