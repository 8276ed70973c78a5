//! Takes secrets out of what programs and models print, before it is stored or shown.

use crate::regex;

/// Shorter values would match ordinary words.
const SHORTEST: usize = 8;

#[derive(Clone, Default)]
pub struct Redactor {
    secrets: Vec<String>,
}

impl Redactor {
    pub fn new(secrets: impl IntoIterator<Item = String>) -> Self {
        let mut secrets: Vec<_> = secrets.into_iter().filter(|s| s.len() >= SHORTEST).collect();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self { secrets }
    }

    /// Takes out only the user's own secrets. A made-up key in a check must stay as it is.
    pub fn redact_known(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"))
    }

    pub fn redact(&self, text: &str) -> String {
        let known = self.redact_known(text);
        let shaped = regex!(concat!(
            r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----",
            r"|(?-u:\b(?:sk-[\w-]{20,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|xox[abprs]-[\w-]{10,}",
            r"|AKIA[0-9A-Z]{16}|AIza[\w-]{35}))",
        ));
        let text = shaped.replace_all(&known, "[redacted]");
        regex!(r#"(://[^\s/:@"]+:)[^\s/@"]+@"#).replace_all(&text, "$1[redacted]@").into_owned()
    }
}

/// Whether a variable's name says that its value is a secret.
pub fn is_secret_name(name: &str) -> bool {
    regex!(r"(?i)(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PAT)(?:_|$)").is_match(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_and_recognisable_secrets_go_and_the_rest_stays() {
        let redactor = Redactor::new(["hunter2hunter2".to_owned(), "yes".to_owned()]);
        let key = format!("sk-{}", "a".repeat(24));
        for (text, expected) in [
            ("yes: hunter2hunter2", "yes: [redacted]"),
            (&format!("bad key {key}."), "bad key [redacted]."),
            ("postgres://app:pw@db/x", "postgres://app:[redacted]@db/x"),
            ("task-list-with-a-very-long-name", "task-list-with-a-very-long-name"),
        ] {
            assert_eq!(redactor.redact(text), expected);
        }
    }
}
