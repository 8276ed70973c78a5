//! The names and call forms that a change to the product alters.

use std::collections::{BTreeMap, BTreeSet};

use ouroboros_core::regex;
use tree_sitter::Node;

use crate::material::ChangedFile;
use crate::outline::DefinitionKind;
use crate::parsed_file::{ParsedFile, words};
use crate::syntax::{self, parts};

#[derive(Default)]
pub(super) struct ProductChange {
    old: Names,
    new: Names,
    /// The words in the paths of all the changed files.
    path_words: BTreeSet<String>,
}

/// What one version of the changed files declares.
#[derive(Default)]
struct Names {
    /// How often each name is declared, as anything from a type to a parameter.
    declared: BTreeMap<String, usize>,
    /// The files that define each name at their top level.
    places: BTreeMap<String, BTreeSet<String>>,
    signatures: BTreeMap<String, Vec<Signature>>,
    /// How often each word is in the path of a file that the other version lacks.
    in_paths: BTreeMap<String, usize>,
}

/// What a caller must know of a function.
#[derive(PartialEq, Eq)]
struct Signature {
    /// The names of the parameters that have no default.
    required: Vec<String>,
    /// Its result, and whether it is a method, a property or asynchronous.
    rest: String,
}

impl ProductChange {
    pub(super) fn of(product: &[&ChangedFile], material: &[&ChangedFile]) -> Self {
        let mut change = Self::default();
        for file in product {
            change.old.read(&file.path, file.old_text());
            change.new.read(&file.path, file.new_text());
            change.path_words.extend(words(&file.path).map(String::from));
        }
        let paths: BTreeMap<_, _> =
            product.iter().chain(material).map(|file| (&file.path, file)).collect();
        for file in paths.into_values() {
            let side = match (&file.before, &file.after) {
                (Some(_), None) => &mut change.old,
                (None, Some(_)) => &mut change.new,
                _ => continue,
            };
            for word in words(&file.path) {
                *side.in_paths.entry(word.into()).or_default() += 1;
            }
        }
        change
    }

    /// Whether `old` may have been renamed `new`: the one is declared less often, and the other more.
    pub(super) fn may_rename(&self, old: &str, new: &str) -> bool {
        let (before, after) = (&self.old.declared, &self.new.declared);
        before.get(old) > after.get(old) && after.get(new) > before.get(new)
            || self.moves_path(old, new)
    }

    /// The same for a word in the path of a file.
    pub(super) fn moves_path(&self, old: &str, new: &str) -> bool {
        let (gone, added) = (&self.old.in_paths, &self.new.in_paths);
        gone.get(old) > added.get(old) && added.get(new) > gone.get(new)
    }

    /// Whether a definition or a module of this name is no longer where it was.
    pub(super) fn has_moved(&self, name: &str) -> bool {
        let has_left = |places: &BTreeSet<String>| {
            !self.new.places.get(name).is_some_and(|now| places.is_subset(now))
        };
        self.old.places.get(name).is_some_and(has_left)
            || self.old.in_paths.get(name) > self.new.in_paths.get(name)
    }

    /// Whether more files define this name than did. A test could then be run against a copy that
    /// is kept for it, while the one that is really used does something else.
    pub(super) fn has_copied(&self, name: &str) -> bool {
        self.old.places.contains_key(name) && self.defines_anew(name)
    }

    /// The same, even if the first definition is in a file that has not changed.
    pub(super) fn defines_anew(&self, name: &str) -> bool {
        let count = |names: &Names| names.places.get(name).map_or(0, BTreeSet::len);
        count(&self.new) > count(&self.old)
    }

    pub(super) fn is_in_changed_path(&self, word: &str) -> bool {
        self.path_words.contains(word) || self.new.in_paths.contains_key(word)
    }

    pub(super) fn is_function(&self, name: &str) -> bool {
        self.old.signatures.contains_key(name) || self.new.signatures.contains_key(name)
    }

    /// If the function `old` must be called in another way now that it is `new`, how many more
    /// inputs it needs. A new parameter that has a default changes no call.
    pub(super) fn new_call_form(&self, old: &str, new: &str) -> Option<usize> {
        let (old, new) = (self.old.signatures.get(old)?, self.new.signatures.get(new)?);
        let most = |all: &[Signature]| all.iter().map(|one| one.required.len()).max().unwrap_or(0);
        (!old.iter().all(|one| new.contains(one))).then(|| most(new).saturating_sub(most(old)))
    }
}

impl Names {
    fn read(&mut self, path: &str, text: &str) {
        let Some(file) = ParsedFile::of(path, text) else { return };
        for name in file.nodes().filter(|node| is_declared(*node) && !file.is_in_import(*node)) {
            if !file.is_in_inline_test(name) {
                *self.declared.entry(file.text(name).into()).or_default() += 1;
            }
        }
        for definition in file.outline.definitions.iter().filter(|one| one.parent.is_none()) {
            if matches!(definition.kind, DefinitionKind::Item | DefinitionKind::Group) {
                self.places.entry(definition.name.clone()).or_default().insert(path.into());
            }
        }
        for function in file.product_functions() {
            // A constructor is called by the name of its class.
            let name = match file.name_of(function) {
                Some("__init__" | "constructor") => {
                    file.definitions_around(function).next().map(|class| &*class.name)
                }
                name => name,
            };
            if let Some(name) = name {
                self.signatures
                    .entry(name.into())
                    .or_default()
                    .push(Signature::of(function, &file));
            }
        }
    }
}

/// Whether `node` is a name in the place where it is declared.
fn is_declared(node: Node<'_>) -> bool {
    let Some(outer) = syntax::is_identifier(node).then(|| node.parent()).flatten() else {
        return false;
    };
    let is_field = |field| outer.child_by_field_name(field) == Some(node);
    match outer.kind() {
        "keyword_argument" | "struct_expression" | "qualified_type" => false,
        kind if kind.starts_with("scoped_") => false,
        "parameters" | "typed_parameter" | "package_clause" | "enum_body" => true,
        "assignment" => is_field("left"),
        // These are the fields that a class gives itself, as in `self.total = 0`.
        "attribute" | "member_expression" => {
            let assigns =
                |statement: Node<'_>| statement.child_by_field_name("left") == Some(outer);
            !is_field("object") && outer.parent().is_some_and(assigns)
        }
        "pair" => is_field("key"),
        "required_parameter" | "optional_parameter" => is_field("pattern"),
        _ => is_field("name") || is_field("declarator"),
    }
}

impl Signature {
    fn of(function: Node<'_>, file: &ParsedFile<'_>) -> Self {
        let body = function.child_by_field_name("body");
        let list = function
            .child_by_field_name("parameters")
            .or_else(|| syntax::descendants(function).find(|node| node.kind() == "parameter_list"));
        let mut required = Vec::new();
        for parameter in list.map(parts).unwrap_or_default() {
            let is_optional = regex!(r"=|^\*\*?\w|^\.\.\.|^\w+\?").is_match(file.text(parameter));
            // Go gives one type to several names.
            let names = parameter.children_by_field_name("name", &mut parameter.walk()).count();
            let first = words(file.text(parameter)).next().unwrap_or("*");
            required.extend(std::iter::repeat_n(
                first.to_owned(),
                if is_optional { 0 } else { names.max(1) },
            ));
        }

        let decorated = function.parent().filter(|outer| outer.kind() == "decorated_definition");
        let name = file.name_of(function);
        let header = syntax::tokens_outside(decorated.unwrap_or(function), |node| {
            Some(node) == body || Some(node) == list
        });
        Self { required, rest: file.joined(header.filter(|token| Some(file.text(*token)) != name)) }
    }
}
