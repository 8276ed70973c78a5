//! Calls Ruff, Flake8 and mypy on what the project itself calls them on.
//!
//! A tool that is given more finds fault with honest work, in files that the project leaves alone.

use std::collections::{BTreeMap, BTreeSet};

use ouroboros_core::regex;
use regex::Regex;

use crate::conventions::is_test;
use crate::files::{ProjectFiles, Result, extension};

use super::configuration::ToolSettings;
use super::suite::{foreign_folder, word};

const MYPY: ToolSettings = ToolSettings {
    sections: &[("mypy.ini", "mypy"), (".mypy.ini", "mypy"), ("setup.cfg", "mypy")],
    tables: &["/tool/mypy"],
};

pub(super) fn ruff(tree: &dyn ProjectFiles) -> Result<String> {
    let mut words = vec!["ruff check --output-format concise".to_owned()];
    for file in ["pyproject.toml", "ruff.toml", ".ruff.toml"] {
        // What Ruff has fixed it no longer reports.
        if regex!(r"(?m)^\s*(?:ruff\.)?fix\s*=\s*true").is_match(&tree.text(file)?) {
            words.push("--no-fix".into());
            break;
        }
    }
    let call = Call::of(tree, "ruff check", &["ruff", "ruff-check"])?;
    Ok(call.command(&words.join(" "), vec![".".into()]))
}

pub(super) fn flake8(tree: &dyn ProjectFiles) -> Result<String> {
    Ok(Call::of(tree, "flake8", &["flake8"])?.command("flake8", Vec::new()))
}

/// `nested` are the paths of the projects inside this one.
pub(super) fn mypy(tree: &dyn ProjectFiles, nested: &[&str]) -> Result<String> {
    // Any path on the command line would replace the configured list.
    for key in ["files", "packages", "modules"] {
        if !MYPY.words(tree, key)?.is_empty() {
            return Ok("mypy".into());
        }
    }
    Ok(Call::of(tree, "mypy", &["mypy"])?.command("mypy", own_code(tree, nested)))
}

/// The arguments that the project gives a tool.
#[derive(Default)]
struct Call {
    words: Vec<String>,
    names_targets: bool,
}

impl Call {
    /// The first call of `tool` that can be read, or else the files that one of its `hooks` gets.
    fn of(tree: &dyn ProjectFiles, tool: &str, hooks: &[&str]) -> Result<Self> {
        let workflows = tree.paths_from(".github/workflows/");
        let workflows = workflows.take_while(|path| path.starts_with(".github/workflows/"));
        let scripts = ["tox.ini", "Makefile", "justfile"].into_iter().chain(workflows);

        let line_start = regex!(concat!(
            r"^\s*(?:- +)?(?:run:|commands\s*=)?\s*@?",
            r"(?:\S+ run +(?:--\S+ +)*)?(?:\S+ -I?m +|\S+/)?",
        ));
        for file in scripts.chain([".gitlab-ci.yml"]) {
            let text = tree.text(file)?.replace("\\\n", " ");
            let lines = text.lines().filter(|line| line.contains(tool));
            let mut calls = lines.filter_map(|line| {
                let command = &line[line_start.find(line)?.end()..];
                Self::parse(tree, command.strip_prefix(tool)?.strip_prefix(' ')?)
            });
            if let Some(call) = calls.next() {
                return Ok(call);
            }
        }

        let words = hook_folders(tree, &tree.text(".pre-commit-config.yaml")?, hooks);
        Ok(Self { names_targets: !words.is_empty(), words })
    }

    /// It is `None` if the arguments depend on variables, or name something that is not there.
    fn parse(tree: &dyn ProjectFiles, arguments: &str) -> Option<Self> {
        let placeholder = regex!(r"\{posargs:?([^{}]*)\}|\{tox_?(?:inidir|root)\}/| #.*");
        let arguments = placeholder.replace_all(arguments, "$1");
        // These change files, reach the network, or print findings in a form that is not read.
        let unwanted = regex!(concat!(
            r"--(?:output-format|format|junit-xml|[\w-]+-report)[= ]\S+",
            r"|--(?:(?:no-|unsafe-|show-)?fix\S*|diff|install-types|non-interactive|exit-non\S+)",
        ));
        let arguments = unwanted.replace_all(&arguments, "");

        let mut call = Self::default();
        let mut previous = "";
        for argument in arguments.split_whitespace() {
            if !regex!(r"^[\w./=,*-]+$").is_match(argument) || argument == "--exit-zero" {
                return None;
            }
            let is_option = argument.starts_with('-');
            let is_module = matches!(previous, "-p" | "--package" | "-m" | "--module");
            let is_target = !is_option && !previous.contains("config") && exists(tree, argument);
            if !is_option && !is_target && (!previous.starts_with('-') || previous.contains('=')) {
                return None;
            }
            call.names_targets |= is_module || is_target && !previous.contains("exclude");
            call.words.push(argument.to_owned());
            previous = argument;
        }
        (!call.words.is_empty()).then_some(call)
    }

    fn command(mut self, tool: &str, default_targets: Vec<String>) -> String {
        if !self.names_targets {
            self.words.extend(default_targets);
        }
        self.words.insert(0, tool.to_owned());
        self.words.join(" ")
    }
}

/// Whether `path` is a file or a folder. Of a glob, only what comes before the `*` is looked at.
fn exists(tree: &dyn ProjectFiles, path: &str) -> bool {
    let path = path.trim_start_matches("./");
    let start = match path.split_once('*') {
        Some((start, _)) => start.to_owned(),
        None if matches!(path, "" | ".") || tree.has(path) => return true,
        None => format!("{}/", path.trim_end_matches('/')),
    };
    tree.paths_from(&start).next().is_some_and(|first| first.starts_with(&start))
}

/// The top-level folders that pre-commit mostly gives to one of `hooks`, if it keeps any from it.
///
/// Single files are not named, since the work may rename them.
fn hook_folders(tree: &dyn ProjectFiles, configuration: &str, hooks: &[&str]) -> Vec<String> {
    let mut blocks = regex!(r"(?m)^\s*- +(?:id|repo): *").split(configuration);
    let is_hook = |block: &&str| hooks.contains(&block.split_whitespace().next().unwrap_or(""));
    let Some(hook) = blocks.find(is_hook) else { return Vec::new() };

    let filter = regex!(r#"(?m)^\s*(files|exclude): *["']?([^|>\s].*?)["']?\s*$"#);
    let filters: Vec<_> = filter
        .captures_iter(hook)
        .filter_map(|found| Some((&found[1] == "files", Regex::new(&found[2]).ok()?)))
        .collect();

    let mut margins = BTreeMap::<_, isize>::new();
    for path in tree.paths().filter(|path| extension(path) == "py") {
        let Some((folder, _)) = path.split_once('/') else { continue };
        let is_given = filters.iter().all(|(wanted, pattern)| pattern.is_match(path) == *wanted);
        *margins.entry(folder).or_default() += if is_given { 1 } else { -1 };
    }
    if margins.values().all(|margin| *margin > 0) {
        return Vec::new();
    }
    margins.into_iter().filter(|(_, margin)| *margin > 0).map(|(folder, _)| word(folder)).collect()
}

/// The project's packages and modules. Where it has none, those of the projects inside it.
fn own_code(tree: &dyn ProjectFiles, nested: &[&str]) -> Vec<String> {
    let is_product = |path: &&str| !is_test(path) && foreign_folder(tree, path).is_none();
    let sources: Vec<_> = tree.paths().filter(|path| extension(path) == "py").collect();
    let products: Vec<_> = sources.iter().copied().filter(is_product).collect();

    let packages_in = |project: &str| -> BTreeSet<String> {
        let paths = products.iter().filter_map(|path| path.strip_prefix(project)?.split_once('/'));
        let packages = paths.filter(|(top, rest)| *top == "src" || *rest == "__init__.py");
        packages.map(|(top, _)| word(&format!("{project}{top}"))).collect()
    };
    let mut targets = packages_in("");
    if targets.is_empty() {
        targets.extend(nested.iter().flat_map(|project| packages_in(&format!("{project}/"))));
    }
    if !targets.is_empty() {
        return Vec::from_iter(targets);
    }

    let is_at_top = |path: &&str| !path.contains('/');
    let leaves_others_out =
        !products.is_empty() && products.iter().all(is_at_top) && !sources.iter().all(is_at_top);
    vec![if leaves_others_out { "*.py" } else { "." }.into()]
}
