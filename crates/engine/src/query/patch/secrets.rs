//! Redaction that keeps each line of a file in its place.

use std::collections::HashSet;

use ouroboros_core::redact::Redactor;
use ouroboros_core::regex;

/// What a [`Redactor`] puts in place of a secret.
pub(super) const REDACTED: &str = "[redacted]";

/// The secrets of one text, which may span lines.
pub(super) struct Secrets<'a> {
    redactor: &'a Redactor,
    /// The lines that are left when the user's own secrets are taken out of the whole text.
    left_by_known: HashSet<String>,
    /// The same when all that looks like a secret is.
    left_by_shape: HashSet<String>,
}

impl<'a> Secrets<'a> {
    /// It is `None` if the text has none.
    pub(super) fn find(redactor: &'a Redactor, bytes: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(bytes);
        let redacted = redactor.redact(&text);
        let lines = |text: &str| text.lines().map(String::from).collect();
        (redacted != text).then(|| Self {
            redactor,
            left_by_known: lines(&redactor.redact_known(&text)),
            left_by_shape: lines(&redacted),
        })
    }

    /// One line of that text without its secrets, if it has any.
    pub(super) fn redact(&self, line: &[u8]) -> Option<String> {
        let line = String::from_utf8_lossy(line);
        let known = self.redactor.redact_known(&line);
        let mut redacted = self.redactor.redact(&line);
        if !self.left_by_known.contains(&known) {
            redacted = REDACTED.into();
        } else if !self.left_by_shape.contains(&redacted) {
            // The line is inside a private key. Only what could be the key goes, or else a worker
            // could hide its code between two comments that spell a key's first and last line.
            let encoded = regex!(r"[A-Za-z0-9+/=]{20,}|^[A-Za-z0-9+/]+=*$");
            redacted = encoded.replace_all(&redacted, REDACTED).into_owned();
        }
        (redacted != line).then_some(redacted)
    }
}
