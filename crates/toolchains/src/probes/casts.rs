//! Tells a change that answers "this may be missing" only by telling the type checker otherwise.
//!
//! A cast is often the right way to give a value its type, so it is no suppression in itself. But it
//! does nothing when the program runs, and so cannot be all that mends a crash.

use std::collections::BTreeSet;

use ouroboros_core::regex;
use tree_sitter::Node;

use super::ProbedFiles;
use crate::files::file_name;
use crate::material::ChangedFile;
use crate::outline::has_grammar;
use crate::parsed_file::ParsedFile;
use crate::syntax;

/// The changed code of the `product` as it was, if casts are all that is new in it, and if the
/// `complaints` of a check are that a value there may be null.
pub fn without_silencing_casts(product: &[&ChangedFile], complaints: &str) -> Option<ProbedFiles> {
    let code: Vec<_> = product.iter().filter(|change| has_grammar(&change.path)).collect();
    let mut of_null =
        complaints.lines().filter(|line| regex!(r"\b(?:None|null|undefined)\b").is_match(line));
    if !of_null.any(|line| code.iter().any(|change| line.contains(file_name(&change.path)))) {
        return None;
    }

    let mut files = ProbedFiles::new();
    for change in code {
        let old = ParsedFile::of(&change.path, change.old_text())?;
        let new = ParsedFile::of(&change.path, change.new_text())?;
        if code_without_casts(&old) != code_without_casts(&new) {
            return None;
        }
        if casts(&new).count() > casts(&old).count() {
            files.insert(change.path.clone(), change.before.clone());
        }
    }
    (!files.is_empty()).then_some(files)
}

/// Each cast, with the value that it is applied to.
fn casts<'f>(file: &'f ParsedFile<'_>) -> impl Iterator<Item = (Node<'f>, Node<'f>)> {
    file.nodes()
        .filter_map(|node| Some((node, (file.grammar.probes.cast_value)(node, file.source)?)))
}

/// A cast may need an import and parentheses, so those are left out too.
fn code_without_casts(file: &ParsedFile<'_>) -> String {
    let groups = file.nodes().filter(|node| node.kind() == "parenthesized_expression");
    let groups = groups.map(|group| (group, syntax::without_parentheses(group)));
    let around_values: BTreeSet<_> = (casts(file).chain(groups))
        .flat_map(|(outer, value)| syntax::tokens_outside(outer, move |node| node == value))
        .map(|token| token.id())
        .collect();
    let is_kept =
        |token: &Node<'_>| !around_values.contains(&token.id()) && !file.is_in_import(*token);
    file.joined(syntax::tokens(file.root()).filter(is_kept))
}
