//! Answers about git objects, which never change. Asking git again would cost a process each time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Result;

/// Past this it starts afresh, which is simpler than choosing what to forget.
const MOST_BYTES: usize = 4 << 20;

#[derive(Debug)]
pub(crate) struct Memo<T>(Arc<Mutex<(HashMap<String, T>, usize)>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Arc::default())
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
        if let Some(known) = self.lock().0.get(key) {
            return Ok(known.clone());
        }
        let answer = ask()?;
        self.put(key, answer.clone(), size(&answer));
        Ok(answer)
    }

    pub(crate) fn put(&self, key: &str, answer: T, size: usize) {
        let (known, bytes) = &mut *self.lock();
        if *bytes > MOST_BYTES {
            (*known, *bytes) = Default::default();
        }
        *bytes += key.len() + size;
        known.insert(key.into(), answer);
    }

    fn lock(&self) -> MutexGuard<'_, (HashMap<String, T>, usize)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
