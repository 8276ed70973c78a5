//! The key under which a step's result is recorded.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use ouroboros_core::text;
use serde::Serialize;

/// Names one step of a session, whose result is a `T`. Its text is part of the stored format.
pub struct StepKey<T> {
    text: Cow<'static, str>,
    input_hash: Option<String>,
    result: PhantomData<fn() -> T>,
}

impl<T> StepKey<T> {
    pub const fn fixed(text: &'static str) -> Self {
        Self { text: Cow::Borrowed(text), input_hash: None, result: PhantomData }
    }

    pub fn new(text: String) -> Self {
        Self { text: Cow::Owned(text), input_hash: None, result: PhantomData }
    }

    /// Adds what the step is given, for a key that says only where in the workflow it stands.
    ///
    /// The hash is recorded with the result, and a resume compares it. So `input` must hold what
    /// makes it this step and no other, and nothing that an upgrade or a setting may change, such
    /// as the wording of a prompt.
    #[must_use]
    pub fn with_input(self, input: &impl Serialize) -> Self {
        Self { input_hash: Some(text::fingerprint(input)[..16].into()), ..self }
    }

    /// The key of a step that is part of this one.
    pub fn child<Other>(&self, name: impl fmt::Display) -> StepKey<Other> {
        StepKey::new(format!("{}/{name}", self.text))
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn input_hash(&self) -> Option<&str> {
        self.input_hash.as_deref()
    }
}

impl<T> fmt::Display for StepKey<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(formatter)
    }
}
