//! Identifiers. Each is stored and printed as text, but one kind cannot be passed for another.

use std::borrow::Borrow;
use std::ffi::OsStr;
use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

macro_rules! text_id {
    ($(#[$about:meta])* $name:ident) => {
        $(#[$about])*
        #[derive(
            Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
        )]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(text: impl Into<String>) -> Self {
                Self(text.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<OsStr> for $name {
            fn as_ref(&self) -> &OsStr {
                self.0.as_ref()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }
    };
}

text_id! {
    /// The hash of a git commit.
    CommitId
}

text_id! {
    /// The hash of a git tree: files with no history. Equal files have equal ids, so it is by
    /// the tree that the result of a check is remembered.
    TreeId
}

text_id! {
    /// One check of a contract, such as `2.1`: the criterion's number, then the check's.
    CheckId
}

text_id! {
    /// The whole id of a session in the journal: a run, one generation of it, an interview or a
    /// job. What a user types may be only the start of one, and is plain text until it is found.
    SessionId
}

/// Whatever git can list the files of: a tree, or a commit, which stands for its tree.
pub trait TreeOrCommit: Deref<Target = str> {}

impl TreeOrCommit for CommitId {}
impl TreeOrCommit for TreeId {}

impl CheckId {
    pub fn of(criterion: usize, position: usize) -> Self {
        Self(format!("{criterion}.{position}"))
    }

    /// The number of the criterion that it decides.
    pub fn criterion(&self) -> usize {
        self.numbers().unwrap_or_default().0
    }

    /// Its number among the checks of that criterion, from 1.
    pub fn position(&self) -> usize {
        self.numbers().unwrap_or_default().1
    }

    fn numbers(&self) -> Option<(usize, usize)> {
        let (criterion, position) = self.0.split_once('.')?;
        Some((criterion.parse().ok()?, position.parse().ok()?))
    }
}
