//! Highlights for languages whose grammar the program lacks, from how their families write
//! comments and strings.

use std::sync::OnceLock;

use regex::Regex;

use super::{Highlights, TokenKind};
use crate::files::{extension, file_name};

// A token that is never closed still matches. Otherwise the rest of the text would be searched for
// its end again after every other token.
const QUOTED: &str = r#""(?:[^"\\\n]|\\.)*"?|(?-u:\B)'(?:[^'\\\n]|\\.)*'?"#;
const TRIPLE_QUOTED: &str = r#"(?s:""".*?(?:"""|$)|'''.*?(?:'''|$))"#;
const CONSTANT: &str = r"(?-u:\b(?:\d[\w.]*|true|false|null|nil|True|False|None)\b)";
const HASH_COMMENT: &str = r"(?m:(?:^|[ \t])#.*)";

struct Family {
    /// Extensions, and the whole names of files that have none.
    names: &'static str,
    comment: &'static str,
    keywords: &'static str,
    compiled: OnceLock<Regex>,
}

static FAMILIES: [Family; 8] = [
    Family::new(
        "c h cc cpp cxx hh hpp cs java kt kts scala groovy gradle swift dart php zig proto rs go \
         js cjs mjs jsx ts cts mts tsx",
        r"//.*|(?s:/\*.*?(?:\*/|$))",
        "abstract|async|await|break|case|catch|class|const|continue|default|do|else|enum|export|\
         extends|final|finally|fn|for|foreach|fun|func|function|if|impl|implements|import|\
         interface|let|match|namespace|new|override|package|private|protected|pub|public|return|\
         static|struct|switch|template|this|throw|throws|try|use|using|val|var|void|when|while",
    ),
    Family::new(
        "rb rake gemspec Gemfile Rakefile py pyi pl pm ex exs sh bash zsh ps1",
        HASH_COMMENT,
        "begin|case|class|def|defmodule|do|done|elif|else|elsif|end|ensure|esac|fi|for|from|\
         function|if|import|in|module|my|raise|require|rescue|return|self|sub|then|unless|until|\
         when|while|yield",
    ),
    Family::new("yaml yml toml ini cfg cmake mk Makefile justfile tf", HASH_COMMENT, ""),
    Family::new(
        "Dockerfile Containerfile",
        r"(?m:^[ \t]*#.*)",
        "ADD|ARG|CMD|COPY|ENTRYPOINT|ENV|EXPOSE|FROM|LABEL|RUN|USER|VOLUME|WORKDIR",
    ),
    Family::new("json jsonc", r"//.*|(?s:/\*.*?(?:\*/|$))", ""),
    Family::new("css scss less", r"(?s:/\*.*?(?:\*/|$))", "important|import|media|keyframes"),
    Family::new("html htm xml svg vue csproj", r"(?s:<!--.*?(?:-->|$))", ""),
    Family::new(
        "sql",
        r"--.*|(?s:/\*.*?(?:\*/|$))",
        "(?i:alter|and|as|by|create|delete|drop|from|grant|group|index|insert|into|join|key|not|\
         on|or|order|primary|select|set|table|update|values|where)",
    ),
];

impl Family {
    const fn new(names: &'static str, comment: &'static str, keywords: &'static str) -> Self {
        Self { names, comment, keywords, compiled: OnceLock::new() }
    }

    fn of(path: &str) -> Option<&'static Self> {
        let is_its = |name: &str| name == extension(path) || name == file_name(path);
        FAMILIES.iter().find(|family| family.names.split(' ').any(is_its))
    }

    /// Its groups are a comment, a string, a constant and, if the family has any, a keyword.
    fn pattern(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            let Self { comment, keywords, .. } = self;
            let mut pattern = format!("({comment})|({TRIPLE_QUOTED}|{QUOTED})|({CONSTANT})");
            if !keywords.is_empty() {
                pattern.extend([r"|((?-u:\b(?:", keywords, r")\b))"]);
            }
            Regex::new(&pattern).expect("a valid pattern")
        })
    }
}

pub(super) fn knows(path: &str) -> bool {
    Family::of(path).is_some()
}

pub(super) fn highlight(path: &str, source: &str) -> Highlights {
    let mut highlights = Highlights::default();
    let Some(family) = Family::of(path) else { return highlights };
    let kinds = [TokenKind::Comment, TokenKind::String, TokenKind::Constant, TokenKind::Keyword];
    for groups in family.pattern().captures_iter(source) {
        for (group, kind) in groups.iter().skip(1).zip(kinds) {
            if let Some(token) = group {
                highlights.begin(token.start(), kind);
                highlights.begin(token.end(), TokenKind::Plain);
            }
        }
    }
    highlights
}
