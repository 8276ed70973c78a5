//! Cuts the tests of a file into pieces, each of which can be looked for in another version.

use std::collections::BTreeSet;
use std::rc::Rc;

use ouroboros_core::regex;
use tree_sitter::Node;

use super::product_change::ProductChange;
use super::tokens::{self, Token};
use crate::outline::{Definition, DefinitionKind};
use crate::parsed_file::{ParsedFile, words};
use crate::probes::test_sources;
use crate::syntax;

#[derive(Default)]
pub(super) struct TestFile {
    pub(super) pieces: Vec<Piece>,
    /// The text of each import.
    imports: Vec<String>,
    /// Every name outside those.
    used_names: BTreeSet<String>,
}

/// A test, a helper or a table; or else the code of a file or a group that is outside all those.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Piece {
    kind: PieceKind,
    /// The names of tests and groups are left out, since they say nothing of what is tested.
    pub(super) tokens: Rc<[Token]>,
    /// The rest of each group that it is in, such as a `beforeEach`, and then that of its file.
    pub(super) surroundings: Vec<Rc<[Token]>>,
}

#[derive(Debug, PartialEq, Eq)]
enum PieceKind {
    Test,
    Helper(String),
    /// Whatever else is in a file, a class, a suite or a module.
    Rest,
}

impl TestFile {
    /// It is `None` if the file cannot be parsed.
    pub(super) fn of(path: &str, text: &str, product: &ProductChange) -> Option<Self> {
        let mut tests = Self::default();
        for source in test_sources(path, text) {
            let file = ParsedFile::of(path, &source).filter(|file| !file.root().has_error())?;
            tests.imports.extend(file.outline.imports.iter().map(|lines| file.lines(lines)));
            let names = file
                .nodes()
                .filter(|node| syntax::is_identifier(*node) && !file.is_in_import(*node));
            tests.used_names.extend(names.map(|name| file.text(name).to_owned()));
            tests.pieces.extend(pieces_of(&file, product)?);
        }
        Some(tests)
    }

    pub(super) fn imports_any(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.imports.iter().flat_map(|import| words(import)).any(is_wanted)
    }

    /// Whether what the tests of `old` use still comes from where it did, or from where it has gone.
    pub(super) fn imports_like(&self, old: &Self, product: &ProductChange) -> bool {
        let old_imports: Vec<BTreeSet<_>> =
            old.imports.iter().map(|import| words(import).collect()).collect();
        let was_imported = |word: &str| old_imports.iter().any(|known| known.contains(word));
        let is_known = |word: &str| {
            let is_syntax = regex!(r"^(?:from|import|use|const|require|crate|super|self|type)$");
            was_imported(word)
                || self.uses(word)
                || product.is_in_changed_path(word)
                || is_syntax.is_match(word)
        };
        let has_new_alias = |import: &str| {
            regex!(r"\w+(?: as |: )(\w+)").captures_iter(import).any(|alias| {
                old.uses(&alias[1]) && !old.imports.iter().any(|known| known.contains(&alias[0]))
            })
        };

        self.imports.iter().all(|import| {
            let own: BTreeSet<_> = words(import).collect();
            let mut old_names =
                own.iter().filter(|word| was_imported(word) && old.uses(word)).peekable();
            if has_new_alias(import) {
                false
            } else if old_imports.iter().any(|known| own.is_subset(known)) {
                true
            } else if old_names.peek().is_some() && !import.starts_with("import (") {
                !old_names.any(|name| product.defines_anew(name))
                    && own.iter().all(|word| is_known(word))
            } else {
                // An import of which nothing is used could only be there for what it does.
                own.iter().any(|word| self.uses(word))
                    || old.imports_any(|name| product.has_moved(name))
            }
        })
    }

    fn uses(&self, name: &str) -> bool {
        self.used_names.contains(name)
    }
}

impl Piece {
    pub(super) fn is_test(&self) -> bool {
        self.kind == PieceKind::Test
    }

    pub(super) fn uses(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        tokens::has_name(&self.tokens, &is_wanted)
    }

    /// For a piece that was added to `file`. A helper must be one that only new tests call: a runner
    /// calls others by itself, as it does `setUp`.
    pub(super) fn leaves_old_tests_alone<'a>(
        &self,
        file: &TestFile,
        mut old_files: impl Iterator<Item = &'a TestFile>,
    ) -> bool {
        match &self.kind {
            // What is around an old test is compared along with that test.
            PieceKind::Test | PieceKind::Rest => true,
            PieceKind::Helper(name) => {
                let mut others = file.pieces.iter().filter(|piece| *piece != self);
                others.any(|piece| piece.uses(|word| word == name))
                    && !old_files.any(|old| old.uses(name))
                    && !self.uses(|word| word == "autouse")
            }
        }
    }
}

fn pieces_of(file: &ParsedFile<'_>, product: &ProductChange) -> Option<Vec<Piece>> {
    let definitions = &file.outline.definitions;
    let is_group = |at: usize| {
        matches!(definitions[at].kind, DefinitionKind::Group | DefinitionKind::TestGroup)
    };
    let groups_around =
        |at: usize| std::iter::successors(definitions[at].parent, |at| definitions[*at].parent);

    // For each line, the definition whose piece it is. A definition inside a test is part of that.
    let mut owners = vec![None; file.source.lines().count() + 1];
    let outermost: Vec<_> =
        (0..definitions.len()).filter(|at| groups_around(*at).all(is_group)).collect();
    for &at in &outermost {
        let lines = &definitions[at].lines;
        owners.get_mut(lines.clone())?.fill(Some(at));
    }

    let mut rest_of_file = Vec::new();
    let mut of_definitions = vec![Vec::new(); definitions.len()];
    for node in tokens::meaningful(file).filter(|node| !file.is_in_import(*node)) {
        match owners[node.start_position().row] {
            Some(at) if is_own_name(node, &definitions[at], file) => {}
            Some(at) => of_definitions[at].push(node),
            None => rest_of_file.push(node),
        }
    }

    // A group that has nothing of its own is only a place.
    let only_groups =
        regex!(r"^(?:# \[ cfg \( test \) \] mod \{ \}|describe \( , (?:=>|function) \{ \} \))$");
    for nodes in &mut of_definitions {
        if only_groups.is_match(&file.joined(nodes.iter().copied())) {
            nodes.clear();
        }
    }

    let read = |nodes: &Vec<Node<'_>>| tokens::read(nodes, file, product).map(Rc::<[Token]>::from);
    let rest_of_file = read(&rest_of_file)?;
    let of_definitions = of_definitions.iter().map(read).collect::<Option<Vec<_>>>()?;

    let mut pieces =
        vec![Piece { kind: PieceKind::Rest, tokens: rest_of_file.clone(), surroundings: vec![] }];
    for at in outermost {
        let around = groups_around(at).map(|group| &of_definitions[group]).chain([&rest_of_file]);
        let kind = match definitions[at].kind {
            DefinitionKind::Test => PieceKind::Test,
            DefinitionKind::Item => PieceKind::Helper(definitions[at].name.clone()),
            DefinitionKind::Group | DefinitionKind::TestGroup => PieceKind::Rest,
        };
        let surroundings = around.filter(|rest| !rest.is_empty()).cloned().collect();
        pieces.push(Piece { kind, tokens: of_definitions[at].clone(), surroundings });
    }
    pieces.retain(|piece| !piece.tokens.is_empty());
    Some(pieces)
}

fn is_own_name(token: Node<'_>, definition: &Definition, file: &ParsedFile<'_>) -> bool {
    definition.kind != DefinitionKind::Item
        && token.start_position().row == definition.header_line
        && (syntax::is_identifier(token) || syntax::is_string(token))
        && file.text(token).trim_matches(['"', '\'', '`']) == definition.name
}
