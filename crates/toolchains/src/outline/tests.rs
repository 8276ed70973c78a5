use super::*;

/// Each definition as `outer.name kind first-last`, with lines that count from 1.
fn definitions(path: &str, source: &str) -> Vec<String> {
    let outline = Outline::of(path, source).unwrap();
    let describe = |Definition { name, kind, lines, parent, .. }: &Definition| {
        let outer = parent.map(|parent| format!("{}.", outline.definitions[parent].name));
        format!("{}{name} {kind:?} {}-{}", outer.unwrap_or_default(), lines.start + 1, lines.end)
    };
    outline.definitions.iter().map(describe).collect()
}

#[test]
fn definitions_have_their_leading_lines_and_their_nesting() {
    let table: [(&str, &str, &[&str]); 7] = [
        (
            "a.py",
            "LIMIT = 3  # why\nclass A:\n    # Note.\n    @cached\n    def f(self):\n        x = 1\n\n\
             def test_f():\n    pass\n",
            &["LIMIT Item 1-1", "A Group 2-6", "A.f Item 3-6", "test_f Test 8-9"],
        ),
        (
            "a.js",
            "const fs = require('fs')\n/** Sends. */\n\nres.send = function () {\n}\n\
             describe('send', () => {\n  it.only('works', () => {})\n})\n",
            &["send Item 2-5", "send TestGroup 6-8", "send.works Test 7-7"],
        ),
        (
            "a.ts",
            "// Note.\nexport class A<T> {\n  @bound\n  f(): void {}\n  g = () => 1\n}\ntype B = 1\n",
            &["A Group 1-6", "A.f Item 3-4", "A.g Item 5-5", "B Item 7-7"],
        ),
        (
            "a.rs",
            "mod b;\nimpl<T> Show for A<T> {\n    /// Note.\n    #[inline]\n    fn f() {}\n}\n\
             #[cfg(test)]\nmod tests {\n    #[tokio::test]\n    async fn g() {}\n}\n",
            &["A Group 2-6", "A.f Item 3-5", "tests TestGroup 7-11", "tests.g Test 9-10"],
        ),
        (
            "a.go",
            "package a\n// A is.\ntype A struct{}\nfunc (a *A) F() {\n\tvar x int\n}\nfunc TestF() {}\n",
            &["A Item 2-3", "F Item 4-6", "TestF Test 7-7"],
        ),
        (
            "a.c",
            "#define N 3\ntypedef struct b { int x; } b_t;\n/* Note. */\nstatic char *\nf(void) {\n}\n",
            &["N Item 1-1", "b_t Item 2-2", "f Item 3-6"],
        ),
        ("broken.py", "def f():\n    pass\n)))\n", &["f Item 1-2"]),
    ];
    for (path, source, expected) in table {
        assert_eq!(definitions(path, source), expected, "{path}");
    }
}

#[test]
fn imports_are_found() {
    for (path, source, expected) in [
        ("a.py", "import a\nx = 1\nfrom b import (\n    c)\n", [0..1, 2..4]),
        ("a.js", "import a from 'a'\nlet x\nvar b = require('b')\n", [0..1, 2..3]),
        ("a.go", "package a\n\nimport (\n\t\"b\"\n)\n", [0..1, 2..5]),
        ("a.rs", "use a;\nmod b {\n    use super::*;\n}\n", [0..1, 2..3]),
        ("a.c", "#include <a.h>\n#include \"b.h\"\n", [0..1, 1..2]),
    ] {
        assert_eq!(Outline::of(path, source).unwrap().imports, expected, "{path}");
    }
}

#[test]
fn deep_nesting_is_read_or_refused() {
    for path in ["a.py", "a.js", "a.rs", "a.go", "a.c"] {
        let source = format!("x = {}1{}", "(".repeat(20_000), ")".repeat(20_000));
        assert!(Outline::of(path, &source).is_some(), "{path}");
    }
    let blocks: Vec<_> = (0..600).map(|depth| format!("{}if 'a':", " ".repeat(depth))).collect();
    assert_eq!(Outline::of("a.py", &blocks.join("\n")), None);
    assert_eq!(Outline::of("a.md", "# Title"), None);
}

#[test]
fn a_defined_name_is_told_from_its_line() {
    for (path, line, expected) in [
        ("a.py", "    async def fetch(self):", Some("fetch")),
        ("a.py", "define(x)", None),
        ("a.go", "func (c *Context) Bind(x any) {", Some("Bind")),
        ("a.rs", "pub(crate) const fn size() {", Some("size")),
        ("a.ts", "export default function (a) {", None),
        ("a.md", "class notes", None),
    ] {
        assert_eq!(likely_defined_name(path)(line), expected, "{line}");
    }
}
