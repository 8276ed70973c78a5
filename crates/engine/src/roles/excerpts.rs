//! Excerpts of the code, from an index that is made once for a tree.

use std::sync::{Arc, Mutex, PoisonError};

use ouroboros_core::id::TreeId;
use ouroboros_excerpt::{CodeIndex, Query};
use ouroboros_workspace::TreeFiles;

use crate::Result;

/// The base and the candidate.
const MOST_INDEXES: usize = 2;

/// What a prompt is to show of the code.
#[derive(Clone, Default)]
pub(crate) struct ExcerptRequest {
    pub(crate) topic: String,
    pub(crate) bytes: usize,
    /// Whether each line has its number, so that it can be cited.
    pub(crate) numbers_lines: bool,
    /// Files that the prompt shows anyway.
    pub(crate) leaves_out: Vec<String>,
}

impl ExcerptRequest {
    pub(crate) fn new(topic: String, bytes: usize) -> Self {
        Self { topic, bytes, ..Self::default() }
    }
}

/// The indexes that were last used, the latest last.
#[derive(Clone, Default)]
pub(crate) struct CodeIndexes(Arc<Mutex<Vec<IndexedTree>>>);

struct IndexedTree {
    /// Two projects in one repository have the same tree, and other files of it.
    identity: (TreeId, String, usize),
    index: Arc<CodeIndex>,
}

impl CodeIndexes {
    /// This reads every file of a tree that it has not seen, so it belongs in the background.
    pub(crate) fn excerpt(
        &self,
        files: &TreeFiles<'_>,
        request: &ExcerptRequest,
    ) -> Result<String> {
        let ExcerptRequest { topic, bytes, numbers_lines, leaves_out } = request;
        let query = Query { topic, budget: *bytes, numbers_lines: *numbers_lines, leaves_out };
        Ok(self.index_of(files)?.excerpt(files, &query)?)
    }

    /// The lock is held throughout, so that seats which ask at once share one index.
    fn index_of(&self, files: &TreeFiles<'_>) -> Result<Arc<CodeIndex>> {
        let identity = (files.id.clone(), files.repository.prefix().into(), files.paths().count());
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let index = match known.iter().position(|tree| tree.identity == identity) {
            Some(at) => known.remove(at).index,
            None => Arc::new(CodeIndex::of(files)?),
        };
        known.push(IndexedTree { identity, index: index.clone() });
        if known.len() > MOST_INDEXES {
            known.remove(0);
        }
        Ok(index)
    }
}
