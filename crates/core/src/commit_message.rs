//! A commit's message in the manner of a project's log, where no model words it.

use crate::{regex, text};

const LINE_WIDTH: usize = 72;
const TRAILER: &str = "Ouroboros-Run";

/// What a commit is about.
#[derive(Debug, Clone, Copy)]
pub struct CommitTopic<'a> {
    /// A sentence or two on what it does.
    pub summary: &'a str,
    /// What else is true after it.
    pub details: &'a [String],
    /// The project's latest messages, newest first.
    pub log: &'a [String],
    /// The same for the files that it changes.
    pub log_of_files: &'a [String],
}

impl CommitTopic<'_> {
    /// The message, without its trailer.
    pub fn message(self) -> String {
        let summary = text::squeeze(self.summary);
        let prefix = self.prefix(&summary);
        let words = shortened(&summary, LINE_WIDTH.saturating_sub(prefix.len() + 1));

        let after_prefix = |subject: &str| regex!(r"^\S+: ").replace(subject, "").into_owned();
        let is_lower_case = self.most_subjects(|s| after_prefix(s).starts_with(char::is_lowercase));
        let stop = if self.most_subjects(|subject| subject.ends_with('.')) { "." } else { "" };
        let mut paragraphs = vec![format!("{prefix}{}{stop}", cased(words, is_lower_case))];

        let filled = |text: &str, first: &str, rest: &str| {
            let options = textwrap::Options::new(LINE_WIDTH).break_words(false);
            textwrap::fill(text, options.initial_indent(first).subsequent_indent(rest))
        };
        if words != summary.trim_end_matches('.') {
            paragraphs.push(filled(&summary, "", ""));
        }
        let bodies = self.log.iter().filter(|message| message.trim().contains('\n')).count();
        if !self.details.is_empty() && bodies * 4 >= self.log.len() {
            let items = self.details.iter().map(|item| filled(&text::squeeze(item), "- ", "  "));
            paragraphs.push(items.collect::<Vec<_>>().join("\n"));
        }
        paragraphs.join("\n\n")
    }

    /// A type of Conventional Commits, or the area that these files were last changed under.
    fn prefix(self, summary: &str) -> String {
        let conventional = regex!(
            r"^(?:feat|fix|docs|chore|refactor|test|perf|build|ci|style|revert)(?:\(.+\))?!?: "
        );
        if self.most_subjects(|subject| conventional.is_match(subject)) {
            let kinds = [
                ("fix", regex!(r"(?i)\b(?:fix(?:es)?|bug|crash(?:es)?|no longer)\b")),
                ("refactor", regex!(r"(?i)^(?:refactor|rename|move|extract|simplify)\b")),
                ("docs", regex!(r"(?i)^(?:document|describe)\b")),
                ("test", regex!(r"(?i)^(?:add|write) (?:\w+ )?tests?\b")),
            ];
            let kind = kinds.into_iter().find(|(_, words)| words.is_match(summary));
            return format!("{}: ", kind.map_or("feat", |(kind, _)| kind));
        }

        // A prefix with a number is a ticket's, and ours would be another.
        let area = regex!(r"^[^\s\d:]+: ");
        let latest = self.log_of_files.iter().find_map(|message| area.find(message));
        let latest = latest.filter(|_| self.most_subjects(|subject| area.is_match(subject)));
        latest.map(|found| found.as_str().into()).unwrap_or_default()
    }

    fn most_subjects(self, have: impl Fn(&str) -> bool) -> bool {
        let subjects = self.log.iter().filter_map(|message| message.lines().next());
        subjects.filter(|subject| have(subject)).count() * 2 > self.log.len()
    }
}

/// The first sentence, or as many of its clauses as fit, or as many of its words.
fn shortened(summary: &str, width: usize) -> &str {
    let end = regex!(r"[.!?](?: |$)|。").find(summary).map_or(summary.len(), |stop| stop.start());
    let sentence = &summary[..end];
    let Some((limit, _)) = sentence.char_indices().nth(width) else { return sentence };

    let is_usable = |at: &usize| {
        (limit / 3..=limit).contains(at) && sentence[..*at].matches('`').count().is_multiple_of(2)
    };
    let last = |joint: &text::Regex| {
        joint.find_iter(sentence).map(|found| found.start()).filter(is_usable).last()
    };
    let clause = regex!(
        r"[,;:] (?:\w+ that )?| \(| (?:so that|so|and|but|when|while|which|that|with|without|by) "
    );
    &sentence[..last(clause).or_else(|| last(regex!(" "))).unwrap_or(limit)]
}

/// A first word that may be a name, such as `HTTP` or `todo.sh`, stays as it is.
fn cased(words: &str, is_lower_case: bool) -> String {
    match regex!(r"^(\pL\p{Ll}*)( .*)?$").captures(words) {
        Some(found) if is_lower_case => found[1].to_lowercase() + &words[found[1].len()..],
        Some(_) => text::capitalised(words),
        None => words.into(),
    }
}

/// Adds the line that names the run. It joins any other trailers, or git would not read those.
pub fn with_trailer(message: &str, run: &str) -> String {
    let message = text::printable(message.trim());
    let last_paragraph = message.rsplit_once("\n\n").map(|(_, last)| last);
    let has_trailers = last_paragraph
        .is_some_and(|last| last.lines().all(|line| regex!(r"^[\w-]+: \S").is_match(line)));
    format!("{message}\n{}{TRAILER}: {run}\n", if has_trailers { "" } else { "\n" })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(summary: &str, log: &[&str]) -> String {
        let log: Vec<_> = log.iter().map(ToString::to_string).collect();
        let details = ["Dots are kept".to_owned()];
        CommitTopic { summary, details: &details, log: &log, log_of_files: &log[1..] }.message()
    }

    #[test]
    fn the_subject_is_written_as_most_of_the_log_is() {
        for (summary, log, expected) in [
            ("make slugs.", ["Add a", "Drop b", "fix: c"], "Make slugs"),
            ("Make slugs", ["feat(a): add a", "chore: b", "Oops"], "feat: make slugs"),
            ("Fix the crash", ["feat: Add a", "chore: Bump b", "c"], "fix: Fix the crash"),
            ("Make slugs", ["net/http: add a", "text: drop b", "c"], "text: make slugs"),
            ("Make slugs", ["AB-1: Add a.", "AB-2: Drop b.", "c"], "Make slugs."),
            ("todo.sh adds items", ["Add a", "Drop b", "c"], "todo.sh adds items"),
            ("HTTP is cached", ["add a", "drop b", "c"], "HTTP is cached"),
        ] {
            assert_eq!(message(summary, &log), expected);
        }
    }

    #[test]
    fn a_long_summary_is_cut_between_clauses_and_stands_whole_in_the_body() {
        let summary = "Let the parser read durations in days, so that a week need not be written \
                       as so many hours";
        let written = message(summary, &["Add a\n\nBecause.", "Drop b"]);
        assert!(written.starts_with("Let the parser read durations in days\n\n"), "{written}");
        assert!(text::squeeze(&written).contains(summary) && written.ends_with("- Dots are kept"));
        assert!(written.lines().all(|line| line.len() <= LINE_WIDTH), "{written}");
    }

    #[test]
    fn the_trailer_joins_other_trailers_and_never_the_subject() {
        assert_eq!(with_trailer("fix: a", "r"), "fix: a\n\nOuroboros-Run: r\n");
        assert_eq!(with_trailer("A\n\nRefs: 1\n", "r"), "A\n\nRefs: 1\nOuroboros-Run: r\n");
    }
}
