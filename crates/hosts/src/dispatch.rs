//! What a line typed in a chat means as a command line.

use ouroboros_core::regex;

use crate::Skill;

/// The arguments of `ouroboros` for `ooo …`; nothing, if the text is not ours or takes a model.
/// A chat waits for the command, so with `detach` long work goes to the background.
pub fn dispatch(typed: &str, detach: bool) -> Option<Vec<String>> {
    let found = regex!(r"(?is)^(?:/?ooo(?:\s+|$)|/ouroboros:)([\w-]*)(?:\s+(.*))?$")
        .captures(typed.trim())?;
    let (word, rest) = (&found[1], found.get(2).map_or("", |rest| rest.as_str()));
    let name = if word.is_empty() { "help" } else { Skill::named(word)?.name };
    let words =
        shlex::split(rest).unwrap_or_else(|| rest.split_whitespace().map(String::from).collect());
    // A sentence is one argument, whatever quotes it holds, unless it is written as a command line.
    let sentence = || match words.as_slice() {
        [] => vec![],
        [only] if rest.starts_with(['"', '\'']) => vec!["--".into(), only.clone()],
        [_, flag, ..] if rest.starts_with(['"', '\'']) && flag.starts_with("--") => words.clone(),
        _ if rest.starts_with("--") => words.clone(),
        _ => vec!["--".into(), rest.into()],
    };
    let (command, arguments): (&[&str], _) =
        match (name, rest.split_once(char::is_whitespace).unwrap_or((rest, ""))) {
            ("interview" | "pm", (id, answer)) if id.starts_with("interview_") => {
                let answer = Some(format!("--answer={}", answer.trim()))
                    .filter(|_| !answer.trim().is_empty());
                (
                    &["interview", "--round", "--in-chat", "--resume"],
                    [id.into()].into_iter().chain(answer).collect(),
                )
            }
            ("interview" | "pm", ("", _)) | ("welcome" | "tutorial" | "update" | "ooo", _) => {
                return None;
            }
            ("interview" | "pm", _) => (&[name, "--round", "--in-chat"], sentence()),
            ("auto" | "qa" | "unstuck", _) => (&[name], sentence()),
            ("help", _) => (&["help"], words),
            ("status", ("", _)) => (&["status", "executions"], words),
            ("status", _) if word == "drift" => (&["status", "drift"], words),
            ("status", _) => (&["job", "status"], words),
            ("cancel", _) => (&["cancel", "execution"], words),
            ("resume-session", _) => (&["resume"], words),
            _ => (&[name], words),
        };
    let is_long = detach && ["auto", "run", "evolve", "ralph"].contains(&name);
    Some(
        command
            .iter()
            .copied()
            .chain(is_long.then_some("--detach"))
            .map(String::from)
            .chain(arguments)
            .collect(),
    )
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
