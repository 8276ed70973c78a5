use super::*;
use crate::probes::test_sources;
use crate::testing::changes;

/// Each file is a path, its old text and its new one.
fn same(files: &[[&str; 3]]) -> String {
    let changes = changes(files);
    let has_tests = |change: &&ChangedFile| {
        let has_inline = |text| !test_sources(&change.path, text).is_empty();
        change.path == "Makefile" || has_inline(change.old_text()) || has_inline(change.new_text())
    };
    let material: Vec<_> = changes.iter().filter(has_tests).collect();
    let product: Vec<_> = changes.iter().filter(|change| !is_test(&change.path)).collect();
    Vec::from_iter(changes_with_same_meaning(&material, &product)).join(" ")
}

/// Each row is the new text of the `test` file, and whether that means the same.
#[track_caller]
fn assert_readings(product: [&str; 3], [path, old]: [&str; 2], rows: &[(String, bool)]) {
    for (new, is_same) in rows {
        assert_ne!(new, old);
        assert_eq!(same(&[product, [path, old, new]]) == path, *is_same, "{new}");
    }
}

const CUT: &str = "def cut(text, width):\n    return text[:width]\n";
const TEST: &str = "from util import cut\n\n\ndef test_cut():\n    assert cut('abc', 2) == 'ab'\n";

#[test]
fn layout_means_the_same_and_nothing_else_does_while_the_product_keeps_its_names() {
    let with = |from, to| TEST.replace(from, to);
    assert_readings(
        ["util.py", CUT, &CUT.replace("[:width]", "[0:width]")],
        ["test_util.py", TEST],
        &[
            (with("cut('abc', 2) == 'ab'", "(\n  cut(\"abc\", 2,)\n  == \"ab\"\n)  # Why."), true),
            (with("test_cut", "test_that_it_cuts"), true),
            (with("def test_cut()", "from typing import Any\ndef test_cut() -> Any"), true),
            (with("'ab'", "'a'"), false),
            (with("'abc', 2", "2, 'abc'"), false),
            (with("==", "!="), false),
            (with("test_cut", "check_cut"), false),
            (with("def test", "@skip\ndef test"), false),
            (with("    assert", "    return\n    assert"), false),
            (with("\n\n\n", "\ncut = str\n"), false),
            (with("\n\n\n", "\nimport patches\n"), false),
            (with("from util", "from textwrap"), false),
            (with("import cut", "import other as cut"), false),
            (format!("def test_first():\n    util.cut = str\n{TEST}"), false),
        ],
    );
}

#[test]
fn indentation_is_layout_only_while_the_blocks_stay() {
    let old = "def test_all():\n    for x in xs:\n        run(x)\n        assert x\n";
    let rows =
        [(old.replace("    ", "\t"), true), (old.replace("        assert", "    assert"), false)];
    assert_readings(["util.py", CUT, CUT], ["test_util.py", old], &rows);
}

#[test]
fn a_test_may_follow_a_rename_and_no_more() {
    let with = |from, to| TEST.replace("cut", "shorten").replace(from, to);
    assert_readings(
        ["util.py", CUT, &CUT.replace("cut", "shorten")],
        ["test_util.py", TEST],
        &[
            (TEST.replace("cut", "shorten"), true),
            (with("'ab'\n", "'ab'\n\ndef test_more():\n    assert shorten('', 1) == ''\n"), true),
            (with("'ab'\n", "'ab'\n\ndef setup_function():\n    patch()\n"), false),
            (with("== 'ab'", "== 'abc'"), false),
            (with("'abc', 2", "2, 'abc'"), false),
            (with("shorten", "trim"), false),
            ("from util import shorten\n".into(), false),
        ],
    );
}

#[test]
fn a_copy_that_is_kept_for_the_tests_is_no_move() {
    let moved = TEST.replace("from util", "from legacy");
    let test = ["test_util.py", TEST, &moved];
    assert_eq!(same(&[["util.py", CUT, ""], ["legacy.py", "", CUT], test]), "test_util.py");
    assert_eq!(same(&[["legacy.py", "", CUT], test]), "");
    assert_eq!(same(&[["util.py", CUT, "def cut(): pass"], ["legacy.py", "", CUT], test]), "");
}

#[test]
fn a_call_may_take_the_form_that_the_product_now_demands() {
    for (header, call, is_same) in [
        ("cut(text, *, width)", "cut('abc', width=2)", true),
        ("cut(width, text)", "cut(2, 'abc')", true),
        ("cut(text, width, mark)", "cut('abc', 2, '')", true),
        ("cut(text, width, mark)", "cut('abc', 3, '')", false),
        ("cut(text, width, mark)", "cut('abc', 2, '', 1)", false),
        ("cut(text, width, legacy=False)", "cut('abc', 2, legacy=True)", false),
    ] {
        let product = CUT.replace("cut(text, width)", header);
        let rows = [(TEST.replace("cut('abc', 2)", call), is_same)];
        assert_readings(["util.py", CUT, &product], ["test_util.py", TEST], &rows);
    }
}

#[test]
fn tests_may_move_between_files_if_none_is_lost() {
    let other = "from util import cut\n\n\ndef test_empty():\n    assert cut('', 2) == ''\n";
    let both = format!("{TEST}{}", other.replace("from util import cut\n", ""));
    let split = [["test_all.py", &both, ""], ["test_a.py", "", TEST], ["test_b.py", "", other]];
    assert_eq!(same(&split), "test_a.py test_all.py test_b.py");
    assert_eq!(same(&split[..2]), "");

    let test = "#[test]\nfn adds() {\n    assert_eq!(add(1, 2), 3);\n}\n";
    let inline =
        format!("pub fn add() {{}}\n#[cfg(test)]\nmod tests {{\nuse super::*;\n{test}}}\n");
    let moved = format!("use calc::add;\n\n{test}");
    let files = [["src/lib.rs", &inline, "pub fn add() {}\n"], ["tests/add.rs", "", &moved]];
    assert_eq!(same(&files), "src/lib.rs tests/add.rs");
}

#[test]
fn each_language_follows_a_rename_but_not_a_new_expected_value() {
    for (product_path, product, path, test) in [
        (
            "calc.js",
            "function add(a, b) { return a + b; }\nmodule.exports = { add };\n",
            "calc.test.js",
            "const { add } = require('./calc');\ndescribe('add', () => {\n  it('can add', () => {\n    assert.equal(add(1, 2), 3);\n  });\n});\n",
        ),
        (
            "calc.go",
            "package calc\nfunc add(a, b int) int { return a + b }\n",
            "calc_test.go",
            "package calc\nfunc TestSum(t *testing.T) {\n\tif add(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n",
        ),
        (
            "calc.c",
            "int add(int a, int b) { return a + b; }\n",
            "tests/calc.c",
            "#include \"calc.h\"\nint main(void) {\n  assert(add(1, 2) == 3);\n}\n",
        ),
        (
            "",
            "",
            "src/lib.rs",
            "/// ```\n/// assert_eq!(calc::add(1, 2), 3);\n/// ```\npub fn add() {}\n",
        ),
        ("", "", "calc.py", "def add(a, b):\n    \"\"\"\n    >>> add(1, 2)\n    3\n    \"\"\"\n"),
    ] {
        let renamed = test.replace("add", "plus");
        let rows = [(renamed.replace('3', "4"), false), (renamed, true)];
        assert_readings(
            [product_path, product, &product.replace("add", "plus")],
            [path, test],
            &rows,
        );
    }
}

#[test]
fn a_script_may_follow_a_file_that_has_moved() {
    let (gone, added) = (["util.c", "int a;", ""], ["text.c", "", "int a;"]);
    let makefile = |new| ["Makefile", "test:\n\tcc util.c t.c && ./a.out\n", new];
    assert_eq!(same(&[gone, added, makefile("test:\n\tcc text.c t.c && ./a.out\n")]), "Makefile");
    assert_eq!(same(&[gone, added, makefile("test:\n\tcc text.c t.c || ./a.out\n")]), "");
}
