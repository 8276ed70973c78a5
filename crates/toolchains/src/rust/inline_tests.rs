//! Rust keeps tests in the same file as the code. This takes such a file apart.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use ouroboros_core::regex;
use tree_sitter::Node;

use crate::files::extension;
use crate::material::{ChangedFile, MaterialKind, SharedFile, only_adds_lines};
use crate::outline::Outline;
use crate::syntax::{self, children, descendants};

/// Takes apart `change`, which is one of `all_changes`.
pub(super) fn split(change: &ChangedFile, all_changes: &[ChangedFile]) -> SharedFile {
    let mut old = TestParts::of(change.old_text());
    let mut new = TestParts::of(change.new_text());

    // A doc test that went to another file with its function is neither lost here nor an addition
    // there. It is the old test, and it stays where it now is, just as the function does.
    let (old_tests, new_tests) = (old.doc_test_contents(), new.doc_test_contents());
    let others = all_changes.iter().filter(|c| c.path != change.path && extension(&c.path) == "rs");
    let mut moved = BTreeSet::new();
    for other in others {
        let (from, to) = (other.old_text(), other.new_text());
        moved.extend(new_tests.difference(&old_tests).filter(|test| is_only_in(test, from, to)));
        moved.extend(old_tests.difference(&new_tests).filter(|test| is_only_in(test, to, from)));
    }
    old.forget_doc_tests(&moved);
    new.forget_doc_tests(&moved);

    SharedFile {
        kind: MaterialKind::Test,
        new_code_old_material: combine(&new, &old),
        old_code_new_material: with_stand_ins(combine(&old, &new), &change.path, &new),
        only_adds: only_adds_lines(&old.all_text(), &new.all_text()),
    }
}

/// `combined`, with an empty module for each doc test of `material` that has found no place in it. The
/// module has the name of the item that the test is for, so that the test keeps that too.
fn with_stand_ins(mut combined: String, path: &str, material: &TestParts<'_>) -> String {
    let homeless = |test: &&Range<usize>| {
        let text = &material.source[(*test).clone()];
        text.trim_start().starts_with("///") && !combined.contains(text)
    };
    let homeless: Vec<_> = material.doc_tests.iter().filter(homeless).collect();
    let outline =
        homeless.first().and_then(|_| Outline::of(path, material.source)).unwrap_or_default();
    for (number, test) in homeless.into_iter().enumerate() {
        let line = material.source[..test.start].matches('\n').count();
        if let Some(item) = outline.definitions.iter().rfind(|item| item.lines.contains(&line)) {
            let (text, name) = (&material.source[test.clone()], &item.name);
            let module = format!("mod new_example_{number} {{\n{text}\nmod {name} {{}}\n}}\n");
            combined.extend(["\n#[allow(warnings)]\n", &module]);
        }
    }
    combined
}

/// Each test item of a file as it is, and each doc test as the body of a function.
pub(super) fn sources(text: &str) -> Vec<String> {
    let parts = TestParts::of(text);
    let as_function = |block: &str| {
        let code = regex!(r"(?m)^\s*//[/!] ?(?:# )?").replace_all(block, "");
        // A word on the fence, such as `ignore`, decides whether it is run.
        let code = regex!(r"(?m)^\s*(?:```|~~~)(.*)$").replace_all(&code, r#"fence!("$1");"#);
        format!("#[test]\nfn example() {{\n{code}}}\n")
    };
    let items = parts.texts(&parts.top_level).into_iter().chain(parts.texts(&parts.nested));
    items
        .map(String::from)
        .chain(parts.texts(&parts.doc_tests).into_iter().map(as_function))
        .collect()
}

/// Whether `source` has a doc test with this content, and its other version does not.
fn is_only_in(content: &str, source: &str, other_version: &str) -> bool {
    // Few files hold all of its lines, and the others need not be parsed.
    let has = |source: &str| {
        content.lines().all(|line| source.contains(line))
            && TestParts::of(source).doc_test_contents().contains(content)
    };
    has(source) && !has(other_version)
}

/// The code of one version of a file with the tests of another.
fn combine(code: &TestParts<'_>, material: &TestParts<'_>) -> String {
    let mut replacements: Vec<(Range<usize>, &str)> = Vec::new();

    // The order of a file's own items means nothing, so those of `material` can go at its end.
    let mut appended = String::new();
    let items = material.texts(&material.top_level);
    if code.texts(&code.top_level) != items {
        replacements.extend(code.top_level.iter().map(|range| (range.clone(), "")));
        appended.extend(items.into_iter().flat_map(|item| ["\n", item, "\n"]));
    }

    // The rest means something only in its place, so it can only be swapped or taken out.
    for (ours, theirs) in [(&code.nested, &material.nested), (&code.doc_tests, &material.doc_tests)]
    {
        let theirs = material.texts(theirs);
        let mut extra = ours.clone();
        extra.retain(|range| !theirs.contains(&&code.source[range.clone()]));
        let mut missing = theirs;
        missing.retain(|text| !code.source.contains(text));

        // If as many came as went, they were edited. Otherwise the extra ones have no counterpart.
        if extra.len() == missing.len() {
            replacements.extend(extra.into_iter().zip(missing));
        } else {
            replacements.extend(extra.into_iter().map(|range| (range, "")));
        }
    }

    replacements.sort_by_key(|(range, _)| Reverse(range.start));
    let mut combined = code.source.to_owned();
    for (range, text) in replacements {
        combined.replace_range(range, text);
    }
    combined + &appended
}

/// Where the test material of one file is. No two of the ranges overlap.
struct TestParts<'a> {
    source: &'a str,
    /// Items of the file itself, such as `#[cfg(test)] mod tests { … }`.
    top_level: Vec<Range<usize>>,
    /// Items, fields and statements inside other items.
    nested: Vec<Range<usize>>,
    /// Fenced code in doc comments.
    doc_tests: Vec<Range<usize>>,
}

impl<'a> TestParts<'a> {
    fn of(source: &'a str) -> Self {
        let tree = syntax::parse(&tree_sitter_rust::LANGUAGE.into(), source);
        let root = tree.root_node();

        let mut parts = Self { source, top_level: vec![], nested: vec![], doc_tests: vec![] };
        let mut doc_comments = Vec::new();
        let mut pending = vec![root];
        while let Some(parent) = pending.pop() {
            let items = test_items_among_children(parent, source);
            for child in children(parent) {
                if items.iter().any(|item| item.contains(&child.start_byte())) {
                    continue;
                }
                if child.child_by_field_name("doc").is_some() {
                    doc_comments.push(child);
                } else {
                    pending.push(child);
                }
            }
            if parent == root { parts.top_level.extend(items) } else { parts.nested.extend(items) }
        }

        parts.nested.sort_by_key(|range| range.start);
        doc_comments.sort_by_key(Node::start_byte);
        parts.doc_tests = fenced_blocks(&doc_comments, source);
        parts
    }

    fn texts(&self, ranges: &[Range<usize>]) -> Vec<&'a str> {
        ranges.iter().map(|range| &self.source[range.clone()]).collect()
    }

    fn all_text(&self) -> String {
        let ranges = [&self.top_level[..], &self.nested, &self.doc_tests].concat();
        self.texts(&ranges).join("\n")
    }

    fn doc_test_contents(&self) -> BTreeSet<String> {
        self.texts(&self.doc_tests).into_iter().map(without_indentation).collect()
    }

    /// From here on, the doc tests with these contents count as part of the code.
    fn forget_doc_tests(&mut self, contents: &BTreeSet<&String>) {
        let source = self.source;
        self.doc_tests.retain(|at| !contents.contains(&without_indentation(&source[at.clone()])));
    }
}

/// A function that moves into or out of a module or an `impl` is indented anew.
fn without_indentation(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join("\n")
}

/// The children of `parent` that exist only for tests, each with its attributes and doc comments.
fn test_items_among_children(parent: Node<'_>, source: &str) -> Vec<Range<usize>> {
    let siblings = children(parent);
    let mut items = Vec::new();
    // Where the attributes and doc comments before the next item begin.
    let mut start = None;
    let mut is_for_tests = false;

    let mut index = 0;
    while let Some(&node) = siblings.get(index) {
        if let Some(attribute) = attribute_at(&siblings[index..]) {
            start.get_or_insert(node.start_byte());
            is_for_tests |= marks_test(attribute, source);
            index += attribute.len();
        } else if is_comment(node) {
            // A doc comment that was left without its item would not compile.
            if node.child_by_field_name("outer").is_some() {
                start.get_or_insert(node.start_byte());
            }
            index += 1;
        } else {
            let item_start = start.take();
            let is_test_item = std::mem::take(&mut is_for_tests);
            if is_test_item || holds_own_test_attribute(node, source) {
                index += item_length(parent, &siblings[index..]);
                let before = &source[..item_start.unwrap_or(node.start_byte())];
                let with_indentation = before.trim_end_matches([' ', '\t']).len();
                let previous_end = items.last().map_or(0, |item: &Range<usize>| item.end);
                items.push(with_indentation.max(previous_end)..siblings[index - 1].end_byte());
            } else {
                index += 1;
            }
        }
    }
    items
}

/// The nodes of the attribute with which `nodes` begin, if they do. Inside a macro call nothing
/// is parsed, so there an attribute is a `#` and a group in brackets.
fn attribute_at<'a, 'tree>(nodes: &'a [Node<'tree>]) -> Option<&'a [Node<'tree>]> {
    match nodes {
        [first, ..] if first.kind() == "attribute_item" => Some(&nodes[..1]),
        [first, second, ..] if first.kind() == "#" && second.kind() == "token_tree" => {
            Some(&nodes[..2])
        }
        _ => None,
    }
}

/// The grammar puts the attributes of these few nodes inside them, and all others before them.
fn holds_own_test_attribute(node: Node<'_>, source: &str) -> bool {
    matches!(node.kind(), "match_arm" | "field_initializer" | "shorthand_field_initializer")
        && children(node)
            .into_iter()
            .any(|child| child.kind() == "attribute_item" && marks_test(&[child], source))
}

/// Whether an attribute makes a test of its item, or compiles it only for tests.
fn marks_test(attribute: &[Node<'_>], source: &str) -> bool {
    let mut tokens = String::new();
    for node in attribute.iter().flat_map(|node| descendants(*node)) {
        let is_prose = node.kind() == "string_content"
            || is_comment(node)
            || node.child_count() == 0 && node.parent().is_some_and(is_comment);
        if node.child_count() == 0 && !is_prose {
            tokens.push_str(syntax::text(node, source));
        }
    }

    let test_attribute = regex!(concat!(
        r"^#\[(?:\w*::)*(?:test|rstest|test_case)\b",
        r"|^#\[cfg\(test\b",
        // Only a direct operand counts: `all(unix, test)`, but not `all(unix, not(test))`.
        r"|^#\[cfg\(all\((?:(?:[^()]|\([^()]*\))*,)?test\b",
    ));
    test_attribute.is_match(&tokens)
}

/// How many of `nodes` make up the item with which they begin. A field takes its comma along.
fn item_length(parent: Node<'_>, nodes: &[Node<'_>]) -> usize {
    let mut length = if matches!(parent.kind(), "token_tree" | "token_repetition" | "ERROR") {
        // Among bare tokens an item ends with its semicolon or its block.
        let is_block = |node: &Node<'_>| node.child(0).is_some_and(|open| open.kind() == "{");
        let last = nodes.iter().position(|node| node.kind() == ";" || is_block(node));
        last.map_or(1, |last| last + 1)
    } else if nodes[0].kind() == "visibility_modifier" {
        // A field of a tuple struct has no node of its own.
        nodes.len().min(2)
    } else {
        1
    };
    if nodes.get(length).is_some_and(|next| next.kind() == ",") {
        length += 1;
    }
    length
}

fn is_comment(node: Node<'_>) -> bool {
    matches!(node.kind(), "line_comment" | "block_comment")
}

/// The fenced blocks in `doc_comments`, as whole lines. A `/** … */` with a fence counts whole.
fn fenced_blocks(doc_comments: &[Node<'_>], source: &str) -> Vec<Range<usize>> {
    let mut blocks = Vec::new();
    let mut open: Option<Range<usize>> = None;
    for comment in doc_comments {
        let text = syntax::text(*comment, source);
        let before = source[..comment.start_byte()].trim_end_matches([' ', '\t']);
        let line = before.len()..comment.end_byte();

        // Rustdoc ends a block that was left open where the comment ends.
        let is_block_comment = comment.kind() == "block_comment";
        blocks.extend(open.take_if(|block| block.end != line.start || is_block_comment));
        if is_block_comment {
            blocks.extend(text.contains("```").then_some(comment.byte_range()));
            continue;
        }

        let is_fence = regex!(r"^//[/!]\s*(?:```|~~~)").is_match(text);
        match open.take() {
            Some(block) if is_fence => blocks.push(block.start..line.end),
            Some(block) => open = Some(block.start..line.end),
            None => open = is_fence.then_some(line),
        }
    }
    blocks.extend(open);
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_tests_of(code: &str, material: &str) -> String {
        combine(&TestParts::of(code), &TestParts::of(material))
    }

    /// In each source, what is between `«` and `»` is the test material.
    #[test]
    fn test_material_is_found_wherever_it_is_and_nowhere_else() {
        for marked in [
            "fn f() {}\n«/// Tests.\n#[allow(x)]\n#[cfg(test)]\nmod tests {}»\nfn g() {}",
            "«#[tokio::test] async fn t() {}»« #[rstest] fn u() {}»",
            "«#[cfg(all(unix, not(miri), test))] use a::{b, c};»",
            "«#[cfg( /* only */ test )] const A: S = S { a: 1 };»",
            "#[cfg(all(unix, not(test)))] fn f() {} #[cfg(any(test, unix))] fn g() {}",
            r#"#[cfg(all(feature = "a,test"))] fn f() {} #[testable] fn g() {}"#,
            "/* a /* nested */ #[test] fn t() {} */ fn f() {}",
            "«#[test] fn t() { /* /* */ } */ }» fn f() {}",
            r#####"«#[test] fn t() { r####"}"###}"####; '}'; b'{'; }» fn f<'a>(_: &'a u8) {}"#####,
            "const S: &str = r\"\n#[test] fn t() {}\n/// ```\n/// a\n/// ```\n\";",
            "struct S {« #[cfg(test)] a: Map<u8, u8>,» b: u8 }",
            "struct T(«#[cfg(test)] pub u8,» u8);",
            "fn f() -> u8 {« #[cfg(test)] return 2;» 1 }",
            "fn f() { S {« #[cfg(test)] a: 1,» b }; match x {« #[cfg(test)] 1 => 2,» _ => 3 } }",
            "proptest! {« #[test] fn t(x in 0..1) { a; }» fn helper() {} }",
            "fn broken() { let = ; }\n«#[cfg(test)] mod tests {}»",
            "impl S {\n /// Adds.\n« /// ```\n /// a();\n /// ```\n» /// More.\n fn a() {}\n}",
            "«//! ~~~\n//! left_open();\n»\n/// Prose.\nfn f() {}",
            "«/** ```\na();\n``` */» fn a() {}",
        ] {
            let source = marked.replace(['«', '»'], "");
            let code = regex!("«[^»]*»").replace_all(marked, "");
            assert_eq!(with_tests_of(&source, ""), code, "{marked}");
            assert_eq!(with_tests_of(&source, &source), source, "{marked}");
        }
    }

    #[test]
    fn old_tests_go_back_without_the_old_code() {
        let tests = |body: &str| format!("#[cfg(test)]\nmod tests {{ {body} }}");
        let old = format!("fn old() {{}}\n{}\n", tests("#[test] fn t() {}"));
        let new = format!("{}\nfn new() {{}}\n", tests("#[test] #[ignore] fn t() {}"));
        let expected = format!("\nfn new() {{}}\n\n{}\n", tests("#[test] fn t() {}"));
        assert_eq!(with_tests_of(&new, &old), expected);
    }

    #[test]
    fn an_edited_doc_test_goes_back_in_its_place() {
        let file = |expected, body| {
            format!(
                "/// ```\n/// assert_eq!(f(), {expected});\n/// ```\nfn f() -> u8 {{ {body} }}\n"
            )
        };
        assert_eq!(with_tests_of(&file(1, "new"), &file(2, "old")), file(2, "new"));
    }
}
