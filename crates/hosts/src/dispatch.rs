//! What a line typed in a chat means as a command line.

use ouroboros_core::regex;

use crate::Skill;

/// The skills whose commands can run for hours.
const LONG_RUNNING: [&str; 6] = ["auto", "run", "revise", "rebase", "evolve", "ralph"];

/// The arguments of `ouroboros` that a typed `ooo …` means. There are none if the text is not
/// ours, or if only the chat's model can do what it asks.
///
/// A chat waits for the command, so with `detach` long work goes to the background.
pub fn dispatch(typed: &str, detach: bool) -> Option<Vec<String>> {
    let line = regex!(r"(?is)^(?:/?ooo(?:\s+|$)|/ouroboros:)([\w-]*)(?:\s+(.*))?$");
    let found = line.captures(typed.trim())?;
    let word = &found[1];
    let rest = found.get(2).map_or("", |rest| rest.as_str());
    let name = if word.is_empty() { "help" } else { Skill::named(word)?.name };
    let (first, after_first) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));

    let (command, arguments): (&[&str], _) = match name {
        "interview" | "pm" if first.starts_with("interview_") => {
            (&["interview", "--round", "--in-chat", "--resume"], id_and_answer(first, after_first))
        }
        "revise" if first.contains("orch_") || first.starts_with("auto_") => {
            (&[name], [vec![first.into()], as_sentence(after_first.trim())].concat())
        }
        // Without an id, only the chat knows which run is meant.
        "interview" | "pm" | "rebase" | "apply" | "pr" if first.is_empty() => return None,
        "welcome" | "tutorial" | "update" | "ooo" | "revise" => return None,
        "interview" | "pm" => (&[name, "--round", "--in-chat"], as_sentence(rest)),
        "auto" | "qa" | "unstuck" => (&[name], as_sentence(rest)),
        "status" if first.is_empty() => (&["status", "executions"], as_words(rest)),
        "status" if word == "drift" => (&["status", "drift"], as_words(rest)),
        "status" => (&["job", "status"], as_words(rest)),
        "cancel" => (&["cancel", "execution"], as_words(rest)),
        "resume-session" => (&["resume"], as_words(rest)),
        _ => (&[name], as_words(rest)),
    };

    let mut all: Vec<String> = command.iter().map(ToString::to_string).collect();
    if detach && LONG_RUNNING.contains(&name) {
        all.push("--detach".into());
    }
    all.extend(arguments);
    Some(all)
}

fn id_and_answer(id: &str, answer: &str) -> Vec<String> {
    match answer.trim() {
        "" => vec![id.into()],
        answer => vec![id.into(), format!("--answer={answer}")],
    }
}

/// Splits as a shell would, or at white space if a quote is left open.
fn as_words(text: &str) -> Vec<String> {
    shlex::split(text).unwrap_or_else(|| text.split_whitespace().map(String::from).collect())
}

/// A sentence such as `Ann's "to-do" app` is one argument, whatever quotes it holds. Text that is
/// written as a command line, such as `"a to-do app" --skip-run`, is split.
fn as_sentence(text: &str) -> Vec<String> {
    let words = as_words(text);
    let is_quoted = text.starts_with(['"', '\'']);
    match words.as_slice() {
        [] => vec![],
        [only] if is_quoted => vec!["--".into(), only.clone()],
        [_, flag, ..] if is_quoted && flag.starts_with("--") => words,
        _ if text.starts_with("--") => words,
        _ => vec!["--".into(), text.into()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_text_becomes_arguments_or_is_passed_on() {
        for (typed, expected) in [
            (
                "ooo socratic Ann's \"to-do\"; app",
                "interview|--round|--in-chat|--|Ann's \"to-do\"; app",
            ),
            (
                "OOO interview interview_1 -5,\nor so",
                "interview|--round|--in-chat|--resume|interview_1|--answer=-5,\nor so",
            ),
            ("/ouroboros:auto \"a b\" --skip-run", "auto|--detach|a b|--skip-run"),
            ("/ooo execute 'my seed.yaml'", "run|--detach|my seed.yaml"),
            ("ooo drift orch_1", "status|drift|orch_1"),
            ("ooo revise orch_1 call it Ann's", "revise|--detach|orch_1|--|call it Ann's"),
            ("ooo revise orch_1 --from-pr", "revise|--detach|orch_1|--from-pr"),
            ("ooo revise call it b", ""),
            ("ooo apply orch_1 --commit", "apply|orch_1|--commit"),
            ("ooo", "help"),
            ("ooo tutorial", ""),
            ("ooo that is nice", ""),
            ("oooh run", ""),
            ("run ooo run", ""),
        ] {
            assert_eq!(dispatch(typed, true).unwrap_or_default().join("|"), expected, "{typed}");
        }
    }
}
