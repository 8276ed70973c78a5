//! Answers about git objects, which never change. Asking git again would cost a process each time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Result;

/// Past this it starts afresh, which is simpler than choosing what to forget.
const MOST_BYTES: usize = 4 << 20;

#[derive(Debug)]
pub(crate) struct Memo<T>(Arc<Mutex<KnownAnswers<T>>>);

#[derive(Debug)]
struct KnownAnswers<T> {
    by_key: HashMap<String, T>,
    bytes: usize,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(KnownAnswers { by_key: HashMap::new(), bytes: 0 })))
    }
}

impl<T> Clone for Memo<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Clone> Memo<T> {
    /// `key` must be an object's id, not a name that could move.
    pub(crate) fn get(
        &self,
        key: &str,
        size: fn(&T) -> usize,
        ask: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if let Some(known) = self.lock().by_key.get(key) {
            return Ok(known.clone());
        }
        let answer = ask()?;
        self.put(key, answer.clone(), size(&answer));
        Ok(answer)
    }

    pub(crate) fn put(&self, key: &str, answer: T, size: usize) {
        let mut known = self.lock();
        if known.bytes > MOST_BYTES {
            *known = KnownAnswers { by_key: HashMap::new(), bytes: 0 };
        }
        known.bytes += key.len() + size;
        known.by_key.insert(key.into(), answer);
    }

    fn lock(&self) -> MutexGuard<'_, KnownAnswers<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
