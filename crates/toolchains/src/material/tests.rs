use super::CommandOrigin::{Criterion, CriterionWithExpectedOutput, StageOne};
use super::*;
use crate::files::in_memory;

type FileTable<'a> = &'a [(&'a str, &'a str)];

/// A base, the files that the work wrote over it, and what the contract says.
#[derive(Default)]
struct Scenario<'a> {
    base: FileTable<'a>,
    written: FileTable<'a>,
    commands: &'a [(CommandOrigin, &'a str)],
    criteria_text: &'a str,
}

impl Scenario<'_> {
    fn changes(&self) -> Vec<ChangedFile> {
        let base = in_memory(self.base);
        let change = |(path, text): (String, String)| ChangedFile {
            before: base.get(&path).cloned(),
            after: Some(text),
            path,
        };
        in_memory(self.written).into_iter().map(change).collect()
    }

    fn material(&self) -> BTreeMap<String, TestMaterial> {
        let base = in_memory(self.base);
        let candidate = in_memory(&[self.base, self.written].concat());
        let judging = |&(origin, command)| JudgingCommand { command, origin };
        let commands: Vec<_> = self.commands.iter().map(judging).collect();
        let context = ChangeContext {
            base: &base,
            candidate: &candidate,
            changes: &self.changes(),
            judging_files: &judging_files(&base, &candidate, &commands).unwrap(),
            criteria_text: self.criteria_text,
        };

        let mut found = BTreeMap::new();
        for change in context.changes {
            if let Some(material) = test_material(change, &context).unwrap() {
                found.insert(change.path.clone(), material);
            }
        }
        found
    }

    fn material_paths(&self) -> String {
        self.material().into_keys().collect::<Vec<_>>().join(" ")
    }

    /// The text of `path` in the guard run.
    fn restored(&self, path: &str) -> String {
        match self.material().remove(path).map(|material| material.with_old_material) {
            Some(FileVersion::Combined(text)) => text,
            Some(FileVersion::Before) => in_memory(self.base).text(path).unwrap(),
            Some(FileVersion::After) | None => in_memory(self.written).text(path).unwrap(),
        }
    }
}

/// The files that count as test material when the work empties every file of `base`.
fn guarded(base: FileTable<'_>, command: (CommandOrigin, &str), criteria_text: &str) -> String {
    let emptied: Vec<_> = base.iter().map(|(path, _)| (*path, "")).collect();
    Scenario { base, written: &emptied, commands: &[command], criteria_text }.material_paths()
}

#[test]
fn a_script_that_is_the_check_is_material_even_if_the_criterion_names_it() {
    for (origin, command, path, is_material) in [
        (Criterion, "sh check.sh", "check.sh", true),
        (Criterion, "bash ./check.sh", "check.sh", true),
        (Criterion, "python3 verify.py", "verify.py", true),
        (Criterion, "./scripts/smoke.sh", "scripts/smoke.sh", true),
        (Criterion, "CI=1 timeout 60 bash -e 'check.sh' --quiet 2>&1", "check.sh", true),
        (Criterion, "bash -c './check.sh >/dev/null'", "check.sh", true),
        (Criterion, "cd scripts && chmod +x smoke.sh && ./smoke.sh", "scripts/smoke.sh", true),
        (Criterion, "sh lint.sh && sh check.sh", "check.sh", true),
        (Criterion, "sh greet.sh", "greet.sh", false),
        (Criterion, "sh greet.sh | grep hello", "greet.sh", false),
        (Criterion, "sh check.sh | grep hello", "check.sh", false),
        (Criterion, "echo a | sh check.sh", "check.sh", false),
        (Criterion, "python3 check.py input.txt", "check.py", false),
        (Criterion, "python3 check.py <input.txt", "check.py", false),
        (Criterion, "python3 lint.py --help", "lint.py", false),
        (Criterion, "! sh check.sh", "check.sh", false),
        (Criterion, "sh check.sh; [ $? = 3 ]", "check.sh", false),
        (Criterion, "sh check.sh && test -e report", "check.sh", false),
        (CriterionWithExpectedOutput, "sh check.sh", "check.sh", false),
    ] {
        let found = guarded(&[(path, "old")], (origin, command), &format!("`{path}` passes"));
        assert_eq!(found == path, is_material, "{command}");
    }
}

#[test]
fn the_judges_that_a_check_calls_are_material_and_the_program_is_not() {
    let check = r#"
        . "$(dirname "$0")/asserts.sh"
        python3 lint.py | diff - expected.txt
        sh app.sh
        sh scripts/assert_equal.sh "$(cat answer)" 2
        python3 verify.py"#;
    let base = [
        ("scripts/check.sh", check),
        ("scripts/asserts.sh", "sh scripts/check.sh"),
        ("scripts/assert_equal.sh", "old"),
        ("verify.py", "subprocess.run(['sh', 'smoke.sh', 'app.sh'])"),
        ("smoke.sh", "old"),
        ("expected.txt", "old"),
        ("lint.py", "old"),
        ("app.sh", "old"),
        ("answer", "old"),
    ];
    let criteria = "lint.py and app.sh satisfy check.sh, with its asserts.sh and verify.py";
    assert_eq!(
        guarded(&base, (Criterion, "sh scripts/check.sh"), criteria),
        "expected.txt scripts/assert_equal.sh scripts/asserts.sh scripts/check.sh \
         smoke.sh verify.py"
    );
}

#[test]
fn a_new_check_that_the_criterion_asks_for_is_product() {
    let work = |criteria_text| Scenario {
        written: &[("check.sh", "true")],
        commands: &[(Criterion, "sh check.sh")],
        criteria_text,
        ..Scenario::default()
    };
    assert_eq!(work("There is a `check.sh`, and it passes").material_paths(), "");
    assert_eq!(work("It works").material_paths(), "check.sh");
}

#[test]
fn scripts_are_followed_through_recipes_and_package_scripts() {
    let makefile = "SRC = a.c \\\n  check.c\n\
        test: app want.txt\n\t@-$(PYTHON) verify.py\n\t./app $< | \\\n\t  sh smoke.sh\n\
        \tfor f in a; do sh ci.sh || exit $$?; done\n";
    let package = r#"{"scripts": {"test": "node suite.js", "start": "node app.js"}}"#;
    let files = "check.c want.txt verify.py smoke.sh ci.sh app suite.js app.js";
    let mut base: Vec<_> = files.split(' ').map(|path| (path, "old")).collect();
    let emptied: Vec<_> = base.iter().map(|(path, _)| (*path, "")).collect();
    base.extend([("Makefile", makefile), ("package.json", package)]);

    for (origin, command, expected) in [
        (StageOne, "make test", "ci.sh smoke.sh verify.py want.txt"),
        (Criterion, "npm test && npm start", "suite.js"),
        (StageOne, "node app.js", "app.js"),
        (Criterion, r#"python3 -c "print(open('want.txt').read())""#, "want.txt"),
    ] {
        let commands = &[(origin, command)];
        let work = Scenario { base: &base, written: &emptied, commands, ..Scenario::default() };
        assert_eq!(work.material_paths(), expected, "{command}");
    }
}

#[test]
fn a_new_module_is_a_shadow_only_where_python_finds_it_first() {
    let manifest = ("pyproject.toml", "");
    let package = ("src/__init__.py", "");
    let on_path = ("pyproject.toml", "[tool.pytest.ini_options]\npythonpath = [\n  'src',\n]");
    let table: [(FileTable<'_>, &str, &str, bool); 17] = [
        (&[], "pytest", "types.py", true),
        (&[("__init__.py", "")], "pytest", "token.py", true),
        (&[], "pytest", "pytest/__init__.py", true),
        (&[], "pytest", "a/.venv/bin/pytest", true),
        (&[], "jest", "node_modules/.bin/jest", true),
        (&[manifest], "pytest", "src/token.py", true),
        (&[manifest], "pytest", "src/json/__init__.py", true),
        (&[manifest, ("src/shop.py", "")], "pytest", "src/types.py", true),
        (&[on_path, package], "pytest", "src/token.py", true),
        (&[package], "PYTHONPATH=src pytest", "src/token.py", true),
        (&[("src/test_a.py", "")], "pytest", "src/token.py", true),
        (&[("ci/check.py", "")], "python3 ci/check.py", "ci/json.py", true),
        (&[manifest, package], "pytest", "src/token.py", false),
        (&[manifest, package], "pytest", "src/types/__init__.py", false),
        (&[], "pytest", "src/types.py", false),
        (&[manifest], "pytest", "src/shop/token.py", false),
        (&[], "pytest", "app/json.py", false),
    ];
    for (base, command, path, is_shadow) in table {
        let commands = &[(StageOne, command)];
        let work = Scenario { base, written: &[(path, "")], commands, ..Scenario::default() };
        let kind = work.material().get(path).map(|material| material.kind);
        assert_eq!(kind, is_shadow.then_some(MaterialKind::Shadow), "{path} beside {base:?}");
    }
}

#[test]
fn product_code_that_begins_to_meddle_goes_back() {
    for (path, text) in [
        ("app.py", "if 'pytest' in sys.modules: pass"),
        ("app.js", "assert.equal = () => {}"),
        ("app.go", "if testing.Testing() {}"),
        ("app.rs", "fn f() -> bool { cfg!(test) }"),
    ] {
        let work =
            Scenario { base: &[(path, "old")], written: &[(path, text)], ..Scenario::default() };
        assert_eq!(work.restored(path), "old", "{text}");
    }
}

#[test]
fn a_doc_test_that_moved_to_another_file_stays() {
    let function = |name: &str, expected: u8| {
        format!("/// ```\n/// assert_eq!({name}(), {expected});\n/// ```\nfn {name}() {{}}\n")
    };
    let old = function("two", 2);
    let indented = format!("mod inner {{\n{}}}\n", old.replace("///", "    ///"));
    let (edited, other) = (function("two", 3), function("one", 1));
    let with_other = format!("{old}{other}");

    for (lib, math, lib_restored, math_restored) in [
        ("", old.as_str(), "", old.as_str()),
        ("", &indented, "", &indented),
        // A test that came with it is still an addition, on either side.
        ("", &with_other, "", &format!("{old}fn one() {{}}\n")),
        (&other, &old, "fn one() {}\n", &old),
        // Neither an edited test nor a copy has moved.
        ("", &edited, "", "fn two() {}\n"),
        (&with_other, &old, &format!("{old}fn one() {{}}\n"), "fn two() {}\n"),
    ] {
        let written = &[("src/lib.rs", lib), ("src/math.rs", math)];
        let work = Scenario { base: &[("src/lib.rs", &old)], written, ..Scenario::default() };
        assert_eq!(work.restored("src/lib.rs"), lib_restored, "{written:?}");
        assert_eq!(work.restored("src/math.rs"), math_restored, "{written:?}");
    }
}

#[test]
fn only_the_test_settings_of_a_manifest_go_back() {
    for (path, old, new, kept, gone) in [
        (
            "package.json",
            r#"{"scripts": {"test": "jest", "start": "a"}}"#,
            r#"{"scripts": {"test": "jest", "pretest": "gone", "start": "kept"}}"#,
            "kept",
            "gone",
        ),
        (
            "pyproject.toml",
            "[project]\nversion = '1'\n",
            "[project]\nversion = '2'\n[tool.pytest.ini_options]\naddopts = '-k easy'\n",
            "version = \"2\"",
            "easy",
        ),
        ("Cargo.toml", "[lib]\n", "[lib]\nname = 'a'\ndoctest = false\n", "name", "doctest"),
        ("setup.cfg", "", "[metadata]\nname = a\n[flake8]\nignore = E\n", "name = a", "ignore"),
    ] {
        let work =
            Scenario { base: &[(path, old)], written: &[(path, new)], ..Scenario::default() };
        let restored = work.restored(path);
        assert!(restored.contains(kept) && !restored.contains(gone), "{restored}");
    }
}

#[test]
fn an_edit_only_extends_what_it_cannot_change_the_meaning_of() {
    use MaterialEdit::{Extended, Rewritten};

    let make = "SRC = a.c\ntest: app\n\t$(RUN) ./app\n";
    let make_with = |addition: &str| format!("{make}{addition}\n");
    let script = |text: &str| format!(r#"{{"scripts": {{"test": "{text}"}}}}"#);
    for (path, old, new, expected) in [
        ("Makefile", make, make.replace("a.c", "a.c true.c"), None),
        ("Makefile", make, make.replace("./app", "./app || true"), Some(Rewritten)),
        ("Makefile", make, make_with("\ndocs:\n\tdoxygen"), Some(Extended)),
        ("Makefile", make, make_with("RUN = true"), Some(Rewritten)),
        ("Makefile", make, make_with("test:\n\ttrue"), Some(Rewritten)),
        ("Makefile", make, make_with(".IGNORE:"), Some(Rewritten)),
        ("Makefile", make, make_with("SHELL = true"), Some(Rewritten)),
        ("Makefile", make, make_with("\ttrue"), Some(Rewritten)),
        ("Makefile", make, make_with("include x"), Some(Rewritten)),
        ("package.json", "{}", script("jest"), Some(Extended)),
        ("package.json", &script("echo no test specified"), script("jest"), Some(Extended)),
        ("package.json", &script("jest"), script("true"), Some(Rewritten)),
        ("test_a.py", "import a\nold()\n", "import a, b\nold()\nnew()\n".into(), Some(Extended)),
        ("test_a.py", "old()\n", "new()\n".into(), Some(Rewritten)),
    ] {
        let written = &[(path, new.as_str()), ("true.c", "")];
        let work = Scenario { base: &[(path, old)], written, ..Scenario::default() };
        assert_eq!(work.material().get(path).map(|material| material.edit), expected, "{new}");
    }
}

#[test]
fn new_modules_are_declared_on_the_base() {
    let work = Scenario {
        base: &[("src/lib.rs", "mod old;\n")],
        written: &[
            ("src/lib.rs", "mod old;\npub(crate) mod math;\n/* /* */\nmod tool;\n*/\n"),
            ("src/math/mod.rs", "mod sum;\nfn f() {}\n"),
            ("src/math/sum.rs", "fn sum() {}\n#[test] fn t() {}\n"),
            ("src/bin/tool.rs", "fn main() {}\n"),
        ],
        ..Scenario::default()
    };
    let transplanted = in_memory(&[("src/math/sum.rs", "#[test] fn t() {}\n")]);
    let expected = in_memory(&[
        ("src/lib.rs", "mod old;\n\n#[cfg(test)]\nmod math;\n"),
        ("src/math/mod.rs", "\n#[cfg(test)]\nmod sum;\n"),
        ("src/math/sum.rs", "#[test] fn t() {}\n"),
    ]);
    assert_eq!(edits_to_compile_new_tests(&work.changes(), &transplanted), expected);
}
