//! The part of a project that bears on a topic, for a model that cannot open files.
//!
//! `index` ranks every file by its `terms`. Only the files on the `shortlist` are parsed and cut
//! into `passage`s, which `ranking` orders. `selection` shares out the budget, and `layout` writes
//! the text.

mod bm25;
mod index;
mod layout;
mod passage;
mod ranking;
mod readable;
mod selection;
mod shortlist;
mod terms;
mod topic;

use ouroboros_toolchains::ProjectFiles;
use ouroboros_workspace::{Result, TreeFiles};

pub use self::index::CodeIndex;
use self::layout::Layout;
use self::passage::SourceFile;
use self::readable::readable_text;
use self::shortlist::shortlist;
use self::topic::Topic;

const EMPTY_FOLDER: &str = "The folder is empty.";

/// What an excerpt is to be about, and its form.
#[derive(Debug, Clone, Copy)]
pub struct Query<'a> {
    /// A request, criteria, the answers so far or a diff. Its first line counts most.
    pub topic: &'a str,
    /// The most bytes that the excerpt may have.
    pub budget: usize,
    /// Whether each line is written as `12| text`, so that it can be cited.
    pub numbers_lines: bool,
    /// The files whose text is not to be shown. They may still be in the list of files.
    pub leaves_out: &'a [String],
}

impl CodeIndex {
    /// A list of files, and then the definitions that bear most on the topic, with tests beside
    /// them. `files` is the tree that was indexed.
    pub fn excerpt(&self, files: &TreeFiles<'_>, query: &Query<'_>) -> Result<String> {
        if files.paths().next().is_none() {
            return Ok(EMPTY_FOLDER[..EMPTY_FOLDER.len().min(query.budget)].to_owned());
        }
        let topic = Topic::read(query.topic, self);
        let mut ranked = self.rank(&topic);
        ranked.retain(|candidate| files.has(&candidate.file.path));

        let relevant_first = ranked.iter().map(|candidate| candidate.file.path.as_str());
        let list = layout::file_list(files, relevant_first, query.budget);
        ranked.retain(|candidate| !query.leaves_out.contains(&candidate.file.path));

        let mut texts = Vec::new();
        for candidate in shortlist(&ranked, query.budget) {
            let content = ProjectFiles::bytes(files, &candidate.file.path)?;
            // The index of a huge project has not seen the content of every file.
            texts.extend(readable_text(&content).map(|text| (candidate, text)));
        }
        let sources: Vec<_> = (texts.iter())
            .map(|(candidate, text)| SourceFile::cut(*candidate, text, query.budget))
            .collect();

        let empty = Layout::new(list, &sources, query);
        Ok(selection::fill(empty, &sources, &topic).finish())
    }
}
