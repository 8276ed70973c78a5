//! Reads shell scripts far enough to say which commands they run, and quotes words for them.

use ouroboros_core::regex;
use tree_sitter::Node;

use crate::conventions::{interpreter, is_launcher};
use crate::files::{extension, file_name};
use crate::syntax::{self, children, descendants};

/// Stands in a word for a variable or a substitution, whose value only the running shell knows.
pub(crate) const EXPANSION: &str = "$";
pub(crate) const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];
/// How far scripts inside scripts, as in `bash -c '…'`, are followed.
const MOST_NESTING: usize = 8;

/// Makes `text` one word for bash.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// `command`, to be run in `folder`. In the root it stays as it is.
pub(crate) fn in_folder(folder: &str, command: &str) -> String {
    if folder.is_empty() {
        return command.to_owned();
    }
    format!("cd {} && {command}", path_word(folder))
}

/// A relative `path` as one word that no program takes for an option. A plain one stays as it is.
pub(crate) fn path_word(path: &str) -> String {
    let is_plain = regex!(r"^\w[\w./-]*$").is_match(path);
    if is_plain { path.to_owned() } else { quote(&format!("./{path}")) }
}

/// The folder that `command` begins by going into, as `cd api && pytest` does. Otherwise it is the
/// root, which is empty.
pub fn starting_folder(command: &str) -> &str {
    let Some(found) = first_cd().captures(command) else { return "" };
    let folder = found.extract::<1>().1[0].trim_start_matches("./").trim_end_matches('/');
    let is_inside = folder.split('/').all(|part| !matches!(part, "" | "." | ".."));
    if is_inside { folder } else { "" }
}

/// The part of `command` that goes into its [`starting_folder`], and the rest.
pub(crate) fn split_after_starting_folder(command: &str) -> (&str, &str) {
    command.split_at(first_cd().find(command).map_or(0, |found| found.end()))
}

fn first_cd() -> &'static regex::Regex {
    regex!(r#"^[\s(]*cd\s+(?:([\w@./-]+)|'([^']+)'|"([^"$]+)")\s*(?:&&|;|\n) *"#)
}

/// Whether `text` is a program with its arguments and nothing else, so that more can follow.
pub(crate) fn is_one_command(text: &str) -> bool {
    !text.contains(['\n', ';', '&', '|', '<', '>', '(', ')', '#'])
}

pub(crate) fn is_script(path: &str, text: &str) -> bool {
    matches!(extension(path), "sh" | "bash") || regex!(r"\A#!.*sh\b").is_match(text)
}

/// What a piece of shell text runs and names.
pub(crate) struct Script {
    /// Every simple command, wherever it is: in a pipe, a function, a substitution or `bash -c`.
    pub(crate) commands: Vec<SimpleCommand>,
    /// Every word without its quotes, including those of redirections, loops and assignments.
    pub(crate) words: Vec<String>,
    /// Whether it is only commands, one after another, with no test, branch or loop of its own.
    pub(crate) is_plain_sequence: bool,
}

/// One program with its arguments.
pub(crate) struct SimpleCommand {
    /// Its words without their quotes, and without the assignments before them.
    words: Vec<String>,
    /// Whether its input is redirected from a file or from text.
    reads_redirected_input: bool,
    /// Whether only its success can matter: it is in no pipe, substitution or negation, and its
    /// output is kept in no file.
    pub(crate) stands_alone: bool,
}

/// The file that a command runs, as opposed to those that it is given.
pub(crate) struct ScriptCall<'a> {
    pub(crate) script: &'a str,
    /// Whether the script is given something to work on, or is asked about itself.
    pub(crate) has_input: bool,
}

impl Script {
    pub(crate) fn parse(text: &str) -> Self {
        let mut script = Self { commands: Vec::new(), words: Vec::new(), is_plain_sequence: true };
        if script.read(text, 0) == Parsed::Wholly {
            return script;
        }

        // After an error the parser may take all the rest for one string. The file may still run,
        // since the grammar is not bash's own, so each piece that could be a command is read too.
        script.is_plain_sequence = false;
        let read_so_far = script.commands.len();
        for piece in text.split(['\n', ';', '|', '&']) {
            script.read(&piece.replace(['"', '\''], ""), 0);
        }
        for command in &mut script.commands[read_so_far..] {
            command.stands_alone = false;
        }
        script
    }

    fn read(&mut self, source: &str, nesting: usize) -> Parsed {
        let tree = syntax::parse(&tree_sitter_bash::LANGUAGE.into(), source);
        for node in descendants(tree.root_node()) {
            match node.kind() {
                "command" => self.read_command(node, source, nesting),
                "word" | "string" | "raw_string" | "concatenation" | "heredoc_body" => {
                    self.words.push(unquoted(node, source));
                }
                "test_command" | "if_statement" | "case_statement" | "for_statement"
                | "while_statement" | "||" => self.is_plain_sequence = false,
                _ => {}
            }
        }
        if tree.root_node().has_error() { Parsed::Partly } else { Parsed::Wholly }
    }

    fn read_command(&mut self, node: Node<'_>, source: &str, nesting: usize) {
        let redirects = redirects_of(node);
        let command = SimpleCommand::new(node, &redirects, source);

        let inner_script = command.inline_script().or_else(|| {
            let body = redirects.iter().flat_map(|redirect| children(*redirect));
            let body = body.into_iter().find(|part| part.kind() == "heredoc_body")?;
            command.is_shell_without_script().then(|| unquoted(body, source))
        });
        match inner_script {
            Some(inner_script) if nesting < MOST_NESTING => {
                let read_so_far = self.commands.len();
                self.read(&inner_script, nesting + 1);
                for inner in &mut self.commands[read_so_far..] {
                    inner.stands_alone &= command.stands_alone;
                }
            }
            _ => self.commands.push(command),
        }
    }
}

#[derive(PartialEq, Eq)]
enum Parsed {
    Wholly,
    Partly,
}

impl SimpleCommand {
    fn new(node: Node<'_>, redirects: &[Node<'_>], source: &str) -> Self {
        let mut words: Vec<_> = node.child_by_field_name("name").into_iter().collect();
        words.extend(node.children_by_field_name("argument", &mut node.walk()));
        // The grammar takes the `b` of `run >a b` for a second destination, but it is an argument.
        for redirect in redirects {
            let mut cursor = redirect.walk();
            words.extend(redirect.children_by_field_name("destination", &mut cursor).skip(1));
        }

        let redirects: Vec<_> = redirects.iter().map(|node| syntax::text(*node, source)).collect();
        let keeps_output = redirects.iter().any(|redirect| {
            regex!(r"^(?:1|&)?>>?\s*[^&\s]").is_match(redirect) && !redirect.contains("/dev/null")
        });
        let reads_redirected_input = redirects
            .iter()
            .any(|redirect| redirect.starts_with('<') && !redirect.contains("/dev/null"));
        let is_consumed = std::iter::successors(node.parent(), Node::parent).any(|ancestor| {
            matches!(
                ancestor.kind(),
                "pipeline" | "command_substitution" | "process_substitution" | "negated_command"
            )
        });

        Self {
            words: words.into_iter().map(|word| unquoted(word, source)).collect(),
            reads_redirected_input,
            stands_alone: !is_consumed && !keeps_output,
        }
    }

    /// The program and its arguments, after whatever only launches it, such as `timeout 5`.
    pub(crate) fn program_and_arguments(&self) -> Option<(&str, &[String])> {
        // A variable in this place is mostly an interpreter, as in `$PYTHON check.py`.
        let is_prelude = |word: &str| {
            word == EXPANSION
                || is_launcher(file_name(word))
                || regex!(r"^(?:-.*|\w+=.*|[\d.]*\d[smh]?)$").is_match(word)
        };
        let start = self.words.iter().position(|word| !is_prelude(word))?;
        Some((&self.words[start], &self.words[start + 1..]))
    }

    /// The file that is run, which is the program itself unless that is an interpreter.
    pub(crate) fn script_call(&self) -> Option<ScriptCall<'_>> {
        let (program, arguments) = self.program_and_arguments()?;
        let mut rest = arguments.iter().map(String::as_str);

        let mut script = program;
        if let Some(interpreter) = interpreter(program) {
            script = loop {
                let word = rest.next()?;
                if interpreter.options_without_script.contains(&word) {
                    return None;
                } else if interpreter.options_with_value.contains(&word) {
                    rest.next();
                } else if !word.starts_with('-') {
                    break word;
                }
            };
        }

        let is_input =
            |word: &str| !word.starts_with('-') || matches!(word, "--help" | "--version");
        Some(ScriptCall { script, has_input: self.reads_redirected_input || rest.any(is_input) })
    }

    /// The shell text that `eval` or `sh -c` is given.
    fn inline_script(&self) -> Option<String> {
        let (program, arguments) = self.program_and_arguments()?;
        if program == "eval" {
            return Some(arguments.join(" "));
        }
        if !SHELLS.contains(&file_name(program)) {
            return None;
        }
        let option = arguments.iter().position(|word| regex!(r"^-[a-z]*c$").is_match(word))?;
        // After the name of a script, `-c` is that script's own option.
        let follows_script = arguments[..option].iter().any(|word| word.contains(['.', '/']));
        arguments.get(option + 1).filter(|_| !follows_script).cloned()
    }

    fn is_shell_without_script(&self) -> bool {
        let program = self.program_and_arguments().map(|(program, _)| file_name(program));
        program.is_some_and(|program| SHELLS.contains(&program)) && self.script_call().is_none()
    }
}

/// The redirections that apply to a command.
///
/// The grammar hangs those of the last command in `a && b <in` on the whole list.
fn redirects_of(command: Node<'_>) -> Vec<Node<'_>> {
    let mut holders = vec![command];
    let mut current = command;
    while let Some(parent) = current.parent() {
        match parent.kind() {
            "redirected_statement" => holders.push(parent),
            "list" | "pipeline" | "negated_command" if current.next_sibling().is_none() => {}
            _ => break,
        }
        current = parent;
    }
    let parts = holders.into_iter().flat_map(children);
    parts.filter(|part| part.kind().ends_with("_redirect")).collect()
}

/// A word as the shell passes it on, but with [`EXPANSION`] for each part that is not known.
fn unquoted(word: Node<'_>, source: &str) -> String {
    let text = syntax::text(word, source);
    match word.kind() {
        "command_name" | "concatenation" | "string" => {
            let mut value = String::new();
            let mut read_up_to = word.start_byte();
            for part in children(word) {
                // A line break in a string belongs to no part of it.
                value.push_str(source.get(read_up_to..part.start_byte()).unwrap_or_default());
                value.push_str(&unquoted(part, source));
                read_up_to = part.end_byte();
            }
            value
        }
        "\"" => text.replace('"', ""),
        "raw_string" | "ansi_c_string" => {
            text.trim_start_matches('$').trim_matches('\'').to_owned()
        }
        "word" => regex!(r"(?s)\\(.)").replace_all(text, "$1").into_owned(),
        "string_content" => regex!(r#"\\(["$`\\])"#).replace_all(text, "$1").into_owned(),
        "simple_expansion"
        | "expansion"
        | "command_substitution"
        | "process_substitution"
        | "arithmetic_expansion" => EXPANSION.to_owned(),
        _ => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each file that is run, with `<` if it has input and `|` if it does not stand alone.
    fn script_calls(text: &str) -> Vec<String> {
        let sketch = |command: &SimpleCommand| {
            let ScriptCall { script, has_input } = command.script_call()?;
            let input = if has_input { "<" } else { "" };
            let consumed = if command.stands_alone { "" } else { "|" };
            Some(format!("{script}{input}{consumed}"))
        };
        Script::parse(text).commands.iter().filter_map(sketch).collect()
    }

    #[test]
    fn the_files_that_are_run_are_found_through_quotes_and_nesting() {
        for (text, expected) in [
            ("A=1 timeout 5s bash -euo pipefail ./a.sh -v 2>&1", &["./a.sh"][..]),
            (r#"sh "my check.sh"; sh my\ other.sh"#, &["my check.sh", "my other.sh"]),
            ("echo 'a; sh b.sh' # sh c.sh", &["echo<"]),
            ("true && python3.12 -W error a.py <in", &["true", "a.py<"]),
            ("sh a.sh >out; sh b.sh >/dev/null; sh c.sh 2>log x", &["a.sh|", "b.sh", "c.sh<"]),
            ("sh a.sh | sh b.sh; ! sh c.sh", &["a.sh|", "b.sh|", "c.sh|"]),
            (r#"[ "$(sh a.sh)" = `./b` ]"#, &["a.sh|", "./b|"]),
            (r#"bash -ec 'sh a.sh && sh -c "./b x"'"#, &["a.sh", "./b<"]),
            ("bash -c \"true\n./a\" | ./b", &["true|", "./a|", "./b|"]),
            ("sh a.sh -c fast", &["a.sh<"]),
            ("bash <<EOF\n./a\nEOF\ncat <<EOF\n./b\nEOF\n", &["./a", "cat<"]),
            (r#". "$(dirname "$0")/lib.sh""#, &["$/lib.sh", "dirname<|"]),
            ("f() { uv run a.py; }; $PYTHON b.py --help", &["a.py", "b.py<"]),
            ("python3 -m a b.py; sh -n c.sh; node --check d.js", &[]),
        ] {
            assert_eq!(script_calls(text), expected, "{text}");
        }
    }

    #[test]
    fn a_command_starts_in_the_folder_that_it_first_goes_into() {
        for (command, folder) in [
            (in_folder("web/app", "npm test"), "web/app"),
            (in_folder("my app", "npm test"), "my app"),
            ("(cd ./api/; pytest)".into(), "api"),
            ("pytest; cd api && pytest".into(), ""),
            ("cd ../other && pytest".into(), ""),
            ("cd /usr && ls".into(), ""),
        ] {
            assert_eq!(starting_folder(&command), folder, "{command}");
        }
    }

    #[test]
    fn text_that_only_partly_parses_still_yields_its_calls() {
        for text in ["echo \"unclosed\nsh a.sh", "if then ./x; fi fi; sh a.sh", "case (( \nsh a.sh"]
        {
            assert!(script_calls(text).iter().any(|call| call.starts_with("a.sh")), "{text}");
        }
    }
}
