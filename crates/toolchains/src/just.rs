//! `just`, whose recipes mostly call other toolchains.

use ouroboros_core::regex;

use crate::conventions::Conventions;
use crate::detect::DetectedChecks;
use crate::environment::Environment;
use crate::files::{ProjectFiles, Result};
use crate::folder::ProjectFolder;
use crate::make;
use crate::material::{BuildScriptEdit, ChangeContext, ChangedFile, NamedScript};
use crate::report::OutputPatterns;
use crate::toolchain::Toolchain;

const JUSTFILES: [&str; 4] = ["justfile", "Justfile", "JUSTFILE", ".justfile"];

pub(crate) struct Just;

impl Toolchain for Just {
    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn environment(&self) -> &'static Environment {
        &ENVIRONMENT
    }

    fn output_patterns(&self) -> &'static OutputPatterns {
        &OUTPUT_PATTERNS
    }

    fn detect(&self, folder: &ProjectFolder<'_>) -> Result<Option<DetectedChecks>> {
        let Some(justfile) = JUSTFILES.into_iter().find(|name| folder.has(name)) else {
            return Ok(None);
        };
        let text = folder.text(justfile)?;
        // Each parameter must be one that can be left out.
        let recipe = regex!(concat!(
            r"(?m)^@?([\w-]+)",
            r#"(?: +(?:\*\$?[\w-]+|[+*]?\$?[\w-]+ *= *(?:"[^"]*"|'[^']*'|[\w-]+)))* *:(?:[^=]|$)"#,
        ));
        let recipes: Vec<_> =
            recipe.captures_iter(&text).map(|found| found.extract::<1>().1[0]).collect();

        let mut checks = DetectedChecks::wrapping_others("just");
        for (kind, names) in make::CHECK_TARGETS {
            // Here `all` is seldom a build, but every other recipe in turn.
            if let Some(name) = names.iter().find(|name| **name != "all" && recipes.contains(name))
            {
                checks.add(kind, format!("just {name}"));
            }
        }
        Ok(Some(checks))
    }

    fn named_scripts(
        &self,
        program: &str,
        _: &[String],
        base: &dyn ProjectFiles,
    ) -> Result<Vec<NamedScript>> {
        let mut scripts = Vec::new();
        if program == "just" {
            for path in base.paths().filter(|path| is_justfile(path)) {
                let commands = base.text(path)?.lines().map(line_as_shell).collect();
                scripts.push(NamedScript::Recipes { path: path.to_owned(), commands });
            }
        }
        Ok(scripts)
    }

    fn build_script_edit(
        &self,
        change: &ChangedFile,
        context: &ChangeContext<'_>,
    ) -> Option<BuildScriptEdit> {
        is_justfile(&change.path).then(|| make::recipes_edit(change, context))
    }
}

const CONVENTIONS: Conventions = Conventions {
    project_manifests: &JUSTFILES,
    test_commands: &["just test"],
    ..Conventions::NONE
};

const ENVIRONMENT: Environment =
    Environment { tool_versions: r#"ls -lL "$(command -v just)""#, ..Environment::NONE };

const OUTPUT_PATTERNS: OutputPatterns = OutputPatterns::NONE;

fn is_justfile(path: &str) -> bool {
    regex!(r"(?i)(?:^|/)\.?justfile$|\.just$").is_match(path)
}

/// A line of a justfile, near enough to what a shell would be given.
fn line_as_shell(line: &str) -> String {
    let line = line.trim_start_matches(['\t', ' ', '@', '-']);
    regex!(r"\{\{.*?\}\}").replace_all(line, "$${INTERPOLATED}").into_owned()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_recipe_is_a_check_if_it_needs_no_argument_and_no_other_tool_has_one() {
        let table: [(FileTable<'_>, &[&str]); 3] = [
            (
                &[("justfile", "@test *args: build\nbuild kind='a:b':")],
                &["just build", "just test"],
            ),
            (&[("Justfile", "test name:\nlint := 'a'\nall: test\n")], &[]),
            (&[("justfile", "test:\n"), ("Makefile", "test:\n")], &["just test"]),
        ];
        for (files, expected) in table {
            assert_eq!(detected_commands(files), expected, "{files:?}");
        }
    }

    #[test]
    fn only_new_sources_stay_and_the_scripts_that_judge_go_back() {
        let old = "test:\n    cc a.c\n    @{{shell}} check.sh\n";
        let others = [("@", "-"), ("test:", "set shell := ['true']\ntest:")];
        assert_guarded("justfile", old, &[("a.c", "a.c new.c")], &others);
        assert!(material(&[("justfile", old), ("check.sh", "a")], &[("check.sh", "")]).is_some());
    }
}
