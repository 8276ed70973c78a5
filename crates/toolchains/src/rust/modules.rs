//! Tests inside a new module are compiled only if some file declares that module.

use std::collections::BTreeMap;

use crate::conventions::is_test;
use crate::files::{extension, file_name};
use crate::material::ChangedFile;
use crate::syntax;

/// Gives the base each new module, holding only its tests, and a declaration of it for tests.
pub(super) fn declare_new_modules(
    changes: &[ChangedFile],
    transplanted: &BTreeMap<String, String>,
) -> BTreeMap<String, String> {
    let is_source =
        |change: &&ChangedFile| extension(&change.path) == "rs" && !is_test(&change.path);
    let sources: Vec<_> = changes.iter().filter(is_source).collect();
    let has_new_file = |module: &str| {
        sources.iter().any(|change| change.is_new() && module_name(&change.path) == module)
    };

    let mut edits = BTreeMap::new();
    for change in &sources {
        let held = transplanted.get(&change.path).map_or(change.old_text(), String::as_str);
        let declared = declared_modules(held);
        let mut undeclared = declared_modules(change.new_text());
        undeclared.retain(|module| !declared.contains(module) && has_new_file(module));

        // A new module must exist even if it has no tests, or its declaration would not compile.
        let is_new_module = change.is_new() && !is_program(&change.path);
        if is_new_module || !undeclared.is_empty() {
            let mut text = held.to_owned();
            for module in undeclared {
                text.extend(["\n#[cfg(test)]\nmod ", module, ";\n"]);
            }
            edits.insert(change.path.clone(), text);
        }
    }
    edits
}

/// The modules that a file declares and that live in files of their own.
fn declared_modules(source: &str) -> Vec<&str> {
    let tree = syntax::parse(&tree_sitter_rust::LANGUAGE.into(), source);
    syntax::children(tree.root_node())
        .into_iter()
        .filter(|item| item.kind() == "mod_item" && item.child_by_field_name("body").is_none())
        .filter_map(|item| item.child_by_field_name("name"))
        .map(|name| syntax::text(name, source))
        .collect()
}

fn module_name(path: &str) -> &str {
    file_name(path.trim_end_matches("/mod.rs").trim_end_matches(".rs"))
}

/// Whether Cargo builds a file as a program, which would not compile without its `main`.
fn is_program(path: &str) -> bool {
    module_name(path) == "main" || path.contains("bin/") || path == "build.rs"
}
