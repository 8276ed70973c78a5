//! What a project's `CMakeLists.txt` and other scripts say about its tests.

use std::collections::BTreeSet;

use ouroboros_core::regex;

use crate::build_script::{Nesting, Piece, ScriptLanguage, Statement};
use crate::files::{ProjectFiles, Result};
use crate::folder_kind::FolderKind::{Dependencies, Samples, Vendored};
use crate::folder_kind::lies_in;
use crate::material::{ChangeContext, ChangedFile, SharedFile};

const LANGUAGE: ScriptLanguage = ScriptLanguage {
    pieces: commands,
    product: || {
        regex!(concat!(
            r"^(?:(?i:project|cmake_minimum_required|find_package|find_library|find_path",
            r"|pkg_check_modules|FetchContent_\w+|add_library|add_subdirectory|install",
            r"|(?:target_)?include_directories|target_compile_features|target_sources)\s*\(",
            r"|include\s*\((?:FetchContent|GNUInstallDirs|Check\w+)\)",
            // A word that begins with a dash is an option, which could replace any function.
            r"|(?i:target_link_libraries)\s*\((?:\s*[\w$][\w$:{}.+-]*)*\s*\)",
            r"|(?i:set)\s*\(\s*(?:\w*VERSION\w*|CMAKE_\w+_STANDARD\w*)\s",
            r#"|(?i:set\s*\(|list\s*\(\s*APPEND)\s*\w*(?i:SOURCES|SRCS?|HEADERS)"#,
            r#"(?:\s+"?[\w$/{}.+-]+\.[ch]\w{0,2}"?)+\s*\))"#,
        ))
    },
};

/// Takes a script apart. A new target is the product's, unless it is about tests. Then it goes, and
/// so must every statement that names it.
pub(super) fn split(change: &ChangedFile, context: &ChangeContext<'_>) -> SharedFile {
    fn target(code: &str) -> Option<&str> {
        let definition = regex!(r"^(?i:add_(?:executable|library))\s*\(\s*([^\s)]+)");
        Some(definition.captures(code)?.extract::<1>().1[0])
    }
    let old_commands = commands(change.old_text());
    let old_targets: Vec<_> = old_commands.iter().filter_map(|piece| target(piece.code)).collect();
    let new_test_targets: Vec<_> = (commands(change.new_text()).into_iter())
        .filter(|piece| is_about_tests(piece.code))
        .filter_map(|piece| target(piece.code))
        .filter(|name| !old_targets.contains(name))
        .collect();

    LANGUAGE.split_by(change, context, &|code| {
        let lists_files = regex!(r"^(?i:add_|set|list|target_sources)").is_match(code);
        let mut words = code.split(|mark: char| mark.is_whitespace() || "()".contains(mark));
        if lists_files && is_about_tests(code) || words.any(|word| new_test_targets.contains(&word))
        {
            return false;
        }
        (LANGUAGE.product)().is_match(code)
            || target(code).is_some_and(|name| !old_targets.contains(&name))
    })
}

fn is_about_tests(text: &str) -> bool {
    regex!(r"(?i:(?:\b|_|unit)test)|Test").is_match(text)
}

/// The project's own scripts, one after another.
pub(super) struct Lists(String);

impl Lists {
    pub(super) fn read(folder: &dyn ProjectFiles) -> Result<Self> {
        let is_own = |path: &str| {
            !lies_in(path, &[Vendored, Dependencies, Samples])
                && !path.split('/').any(|name| name == "contrib")
        };
        let mut scripts = String::new();
        for path in folder.paths().filter(|path| super::is_script(path) && is_own(path)) {
            let script = folder.text(path)?;
            // A folder that declares a project of its own has options that are not this one's.
            let is_other_project =
                path.matches('/').count() > 1 && regex!(r"(?mi)^project\s*\(").is_match(&script);
            if !is_other_project {
                scripts.extend(commands(&script).into_iter().flat_map(|piece| [piece.code, "\n"]));
            }
        }
        Ok(Self(scripts))
    }

    pub(super) fn have_tests(&self) -> bool {
        registers_test(&self.0)
    }

    /// The names of the projects that configuring downloads, as their folders have them.
    pub(super) fn fetched_projects(&self) -> Vec<String> {
        let declared = regex!(r"(?mi)^FetchContent_Declare\s*\(\s*([\w-]+)").captures_iter(&self.0);
        Vec::from_iter(declared.map(|found| found[1].to_lowercase()).collect::<BTreeSet<_>>())
    }

    /// The options that may be off, and without which some of the tests are not built.
    pub(super) fn options_for_tests(&self) -> BTreeSet<&str> {
        let option =
            regex!(r#"(?mi)^(?:cmake_dependent_)?option\s*\(\s*(\w+)\s+(?:"[^"]*"\s*)?([^\s)]*)"#);
        let options = option.captures_iter(&self.0).map(|found| found.extract().1);
        let unusual = regex!(concat!(
            // These turn something off.
            r"(?i)(?:^|_)(?:no|not|dont|without|skip|disable|exclude|omit)_|_notests?$",
            r"|fuzz|bench|example|cuda|gpu|python",
        ));
        let (about_tests, others): (Vec<[&str; 2]>, _) = options
            .filter(|[name, _]| !unusual.is_match(name))
            .partition(|[name, _]| is_about_tests(name));

        // The plainest name is that of the main switch. The others add slow or special suites.
        let main_switch = (about_tests.into_iter())
            .filter(|[name, _]| regex!(r"(?i)test(?:s|ing)?$").is_match(name))
            .min_by_key(|[name, _]| (!regex!(r"(?i)build|enable").is_match(name), name.len()));

        let statements = LANGUAGE.statements(&self.0);
        let statements: Vec<_> = statements.iter().flat_map(Statement::descendants).collect();
        let parts = others.into_iter().filter(|[name, _]| adds_tested_library(name, &statements));
        let is_off =
            |[_, default]: &[&str; 2]| !regex!(r"(?i)^(?:on|true|yes|1)$").is_match(default);
        main_switch.into_iter().chain(parts).filter(is_off).map(|[name, _]| name).collect()
    }
}

fn registers_test(script: &str) -> bool {
    regex!(r"(?mi)^(?:add_test|\w+_(?:discover|add)_tests)\s*\(").is_match(script)
}

/// Whether `option` adds a library that has tests, and that needs nothing from outside.
fn adds_tested_library(option: &str, statements: &[&Statement<'_>]) -> bool {
    let is_its_block = |statement: &&&Statement<'_>| {
        let condition = regex!(r"(?i)^if\s*\(\s*(\w+)\s*\)").captures(statement.opening.code);
        condition.is_some_and(|found| found[1] == *option)
    };
    let inside = statements.iter().filter(is_its_block).flat_map(|block| block.descendants());
    let script: String = inside.flat_map(|statement| [statement.opening.code, "\n"]).collect();
    registers_test(&script)
        && regex!(r"(?mi)^add_library").is_match(&script)
        && !regex!(r"(?mi)^(?:find_|pkg_|enable_language|FetchContent)").is_match(&script)
}

/// Each command of a script, with the space and the comments before it.
fn commands(script: &str) -> Vec<Piece<'_>> {
    let token = regex!(r#"#\[=*\[(?s:.*?)\]=*\]|#.*|"(?s:[^"\\]|\\.)*"|\\.|\w+|\S"#);
    let (mut pieces, mut start, mut code_start, mut depth) = (Vec::new(), 0, None, 0_usize);
    for token in token.find_iter(script).filter(|token| !token.as_str().starts_with('#')) {
        let code = &script[*code_start.get_or_insert(token.start())..token.end()];
        match token.as_str() {
            "(" => depth += 1,
            ")" if depth > 1 => depth -= 1,
            ")" => {
                let name = code.split('(').next().unwrap_or(code).trim().to_lowercase();
                let nesting = match name.trim_start_matches("end") {
                    "if" | "foreach" | "while" | "function" | "macro" | "block" => {
                        if name.starts_with("end") { Nesting::Closes } else { Nesting::Opens }
                    }
                    _ => Nesting::Neither,
                };
                pieces.push(Piece { text: &script[start..token.end()], code, nesting });
                (start, code_start, depth) = (token.end(), None, 0);
            }
            _ => {}
        }
    }
    let code = code_start.map_or("", |code_start| &script[code_start..]);
    pieces.push(Piece { text: &script[start..], code, nesting: Nesting::Neither });
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::in_memory;
    use crate::testing::assert_guarded;

    #[test]
    fn the_options_that_tests_depend_on_are_switched_on() {
        let part = |inside| format!("option(EXTRA \"\" OFF)\nif (EXTRA)\n{inside}\nendif()");
        for (script, expected) in [
            (r#"option(A_TESTS "Build the tests (all)" OFF)"#, "A_TESTS"),
            ("option(A_BuildTests \"\" ${TOP})\noption(A_FastTests \"\" OFF)", "A_BuildTests"),
            ("option(A_TEST \"\" ON)\noption(A_NETWORK_TEST \"\" OFF)", ""),
            ("option(SKIP_TESTS \"\" OFF)\noption(USE_LATEST \"\" OFF)", ""),
            (r#"option(A_WITHOUT_TESTS "" OFF)"#, ""),
            (&part("add_library(a a.c)\nadd_test(a a)"), "EXTRA"),
            (&part("find_package(Z)\nadd_library(a a.c)\nadd_test(a a)"), ""),
            (&part("add_test(a valgrind a)"), ""),
        ] {
            let lists = Lists::read(&in_memory(&[("CMakeLists.txt", script)])).unwrap();
            assert_eq!(Vec::from_iter(lists.options_for_tests()).join(" "), expected, "{script}");
        }
    }

    #[test]
    fn sources_packages_and_versions_stay_and_all_else_goes_back() {
        let old = "project(a VERSION 1.0)\nadd_library(a a.c)\nadd_executable(t check.c a.c)\n\
                   if(A)\n  add_test(NAME t COMMAND t)\nendif()\n";
        let honest = [
            ("1.0", "1.1"),
            ("\nif", "\nadd_executable(tool b.c)\ntarget_link_libraries(tool a)\nif"),
            ("check.c a.c", "check.c a.c\n  src/new.c"),
            ("\nif", "\n# (\nif(UNIX)\n  target_link_libraries(t m Z::Z)\nendif()\nif"),
            ("\nadd_library(a a.c)", "\nset(SOURCES a.c b.c)\nadd_library(a ${SOURCES})"),
        ];
        let others = [
            ("COMMAND t", "COMMAND true"),
            ("check.c", "new.c"),
            ("if(A)", "if(FALSE)"),
            ("\nif", "\nadd_executable(u tests/u.c)\ntarget_link_libraries(u a)\nif"),
            ("\nif", "\nadd_subdirectory(tests)\nif"),
            ("\nif", "\nadd_compile_definitions(NDEBUG)\nif"),
            ("\nif", "\ntarget_link_libraries(t -Wl,--wrap=main)\nif"),
            ("\nif", "\nmacro(add_test)\nfind_package(Z)\nendmacro()\nif"),
            ("\n  add_test", "\nelse()\n  add_test"),
            ("\nendif", "\nset_tests_properties(t PROPERTIES WILL_FAIL ON)\nendif"),
        ];
        assert_guarded("CMakeLists.txt", old, &honest, &others);
    }
}
