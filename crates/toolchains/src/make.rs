//! Make. A Makefile builds the product and runs its tests, and any variable can change either.

use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::regex;

use crate::conventions::Conventions;
use crate::detect::DetectedChecks;
use crate::environment::Environment;
use crate::files::{ProjectFiles, Result, extension, file_name};
use crate::folder::ProjectFolder;
use crate::material::{BuildScriptEdit, ChangeContext, ChangedFile, NamedScript};
use crate::report::OutputPatterns;
use crate::toolchain::Toolchain;

pub(crate) struct Make;

impl Toolchain for Make {
    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn environment(&self) -> &'static Environment {
        &ENVIRONMENT
    }

    fn output_patterns(&self) -> &'static OutputPatterns {
        &OUTPUT_PATTERNS
    }

    fn detect(&self, tree: &ProjectFolder<'_>) -> Result<Option<DetectedChecks>> {
        let Some(makefile) = MAKEFILES.into_iter().find(|name| tree.has(name)) else {
            return Ok(None);
        };
        let text = tree.text(makefile)?;
        let rules = regex!(r"(?m)^([\w-]+)\s*:(?:[^=]|$)").captures_iter(&text);
        let targets: Vec<_> = rules.map(|rule| rule.extract::<1>().1[0]).collect();

        let mut checks = DetectedChecks::wrapping_others("Make");
        for (kind, names) in CHECK_TARGETS {
            if let Some(target) = names.iter().find(|name| targets.contains(name)) {
                checks.add(kind, format!("make {target}"));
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
        if program != "make" {
            return Ok(Vec::new());
        }

        // Any Makefile may include or call any other, and any target may depend on any other.
        let mut scripts = Vec::new();
        for path in base.paths().filter(|path| is_makefile(path)) {
            let commands = lines_as_shell(&base.text(path)?);
            scripts.push(NamedScript::Recipes { path: path.to_owned(), commands });
        }
        Ok(scripts)
    }

    fn shadows_runner(&self, path: &str, context: &ChangeContext<'_>) -> Result<bool> {
        // A new GNUmakefile is read in place of the Makefile beside it.
        let make_judges = context.judging_files.paths().any(is_makefile);
        Ok(make_judges && is_makefile(path) && !path.contains('/'))
    }

    fn build_script_edit(
        &self,
        change: &ChangedFile,
        context: &ChangeContext<'_>,
    ) -> Option<BuildScriptEdit> {
        is_makefile(&change.path).then(|| recipes_edit(change, context))
    }
}

const CONVENTIONS: Conventions = Conventions {
    project_manifests: &["GNUmakefile", "makefile", "Makefile"],
    main_manifest: Some("Makefile"),
    leftover_extensions: &["d"],
    test_commands: &["make test"],
    ..Conventions::NONE
};

const ENVIRONMENT: Environment = Environment {
    harmless_variables: &["CC", "CXX"],
    tool_versions: "cc --version",
    ..Environment::NONE
};

const OUTPUT_PATTERNS: OutputPatterns = OutputPatterns {
    // Make runs a simple recipe without a shell. Only the status 127 tells a missing command from
    // a missing file.
    command_not_found: &[r"^make(?:\[\d+\])?: ([\w+-]+): No such file or directory\n.*Error 127"],
    ..OutputPatterns::NONE
};

/// The names that Make looks for, in its own order.
const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

/// The targets that may be a check of each kind. The first that exists is used.
pub(crate) const CHECK_TARGETS: [(CheckKind, &[&str]); 5] = [
    (CheckKind::Lint, &["lint"]),
    (CheckKind::Build, &["build", "all"]),
    (CheckKind::Test, &["test", "check"]),
    (CheckKind::Static, &["typecheck"]),
    (CheckKind::Coverage, &["coverage"]),
];

fn is_makefile(path: &str) -> bool {
    MAKEFILES.contains(&file_name(path)) || extension(path) == "mk"
}

/// Each line of a Makefile, near enough to what a shell would be given.
///
/// Rules and variables are kept as well as recipes, because they name files too.
fn lines_as_shell(makefile: &str) -> Vec<String> {
    let joined = regex!(r"\\\r?\n").replace_all(makefile, " ");
    let as_shell = |line: &str| {
        // These marks before a recipe are for Make itself.
        let line = line.trim_start_matches(['\t', ' ', '@', '-', '+']);
        // Automatic variables such as `$<` become one that a shell can read.
        let line = regex!(r"\$[<^]").replace_all(line, "$$AUTOMATIC");
        line.replace("$(shell ", "$(").replace("$$", "$")
    };
    joined.lines().map(as_shell).filter(|line| !line.is_empty()).collect()
}

/// What a change does to a file of rules and variables, which may be a justfile too.
pub(crate) fn recipes_edit(change: &ChangedFile, context: &ChangeContext<'_>) -> BuildScriptEdit {
    let (old, new) = (change.old_text(), change.new_text());
    let (before, after) = (definitions(old), definitions(new));
    let added: Vec<_> = after.iter().filter(|one| !before.contains(one)).copied().collect();
    let unused: Vec<_> = added.iter().filter(|one| is_unused_by(one, old)).copied().collect();
    let is_requested = |target| context.criteria_ask_for_script(target);

    if only_lists_new_sources(old, new, context.changes) {
        BuildScriptEdit::ListsNewSources
    } else if !change.is_new() && unused.iter().filter_map(|one| target_of(one)).any(is_requested) {
        let mut with_old_rules = format!("{old}\n{}\n", unused.join("\n"));
        // The criteria may ask for more of an old rule too, such as `clean`, but not of a check.
        for rule in before.iter().filter(|rule| !after.contains(rule)) {
            let is_check = |target| CHECK_TARGETS.iter().any(|(_, names)| names.contains(&target));
            if let Some(target) = target_of(rule).filter(|it| is_requested(it) && !is_check(it))
                && let Some(edited) = added.iter().find(|one| target_of(one) == Some(target))
            {
                with_old_rules = with_old_rules.replacen(rule, edited, 1);
            }
        }
        BuildScriptEdit::AddsRequestedRules { with_old_rules }
    } else if before.iter().all(|kept| after.contains(kept)) && unused.len() == added.len() {
        BuildScriptEdit::AddsUnusedRules
    } else {
        BuildScriptEdit::Other
    }
}

/// Whether `after` differs only by naming new source files, or what is built from them.
fn only_lists_new_sources(before: &str, after: &str, changes: &[ChangedFile]) -> bool {
    fn stem(path: &str) -> Option<&str> {
        file_name(path).split('.').next()
    }
    let names_new_source = |word: &str| {
        regex!(r"^(?:o|c|cc|cpp|h|hpp|s|go|java|f90)$").is_match(extension(word))
            && changes.iter().any(|change| change.is_new() && stem(&change.path) == stem(word))
    };
    let other_words =
        |text| str::split_whitespace(text).filter(|word| *word != "\\" && !names_new_source(word));
    other_words(before).eq(other_words(after))
}

fn target_of(definition: &str) -> Option<&str> {
    Some(regex!(r"^([A-Za-z][\w./-]*)\s*:(?:[^=]|$)").captures(definition)?.extract::<1>().1[0])
}

fn variable_of(definition: &str) -> Option<&str> {
    Some(regex!(r"^([A-Za-z]\w*)\s*[:?+]?=").captures(definition)?.extract::<1>().1[0])
}

/// Whether a new rule or variable changes nothing that the old `makefile` does.
///
/// A new `docs:` rule is such an addition. `RUN = true` is not, if an old recipe has `$(RUN)`.
fn is_unused_by(definition: &str, makefile: &str) -> bool {
    let has =
        |text: &str, name| regex!(r"[\w./-]+").find_iter(text).any(|word| word.as_str() == name);
    if let Some(target) = target_of(definition) {
        // A recipe may have the word for another reason, as `pip install` does.
        let may_name_target =
            |line: &&str| !line.starts_with(['\t', '#']) || line.to_lowercase().contains("make");
        return !makefile.lines().filter(may_name_target).any(|line| has(line, target));
    }
    // Make itself uses these three, in every recipe.
    variable_of(definition)
        .is_some_and(|name| !has(makefile, name) && !matches!(name, "SHELL" | "MAKEFLAGS" | "PATH"))
}

/// Each line that starts at the margin, with the recipe under it. `.PHONY` changes no meaning.
fn definitions(makefile: &str) -> Vec<&str> {
    regex!(r"(?m)^[^\s#].*(?:\n\s*[ \t].*)*")
        .find_iter(makefile)
        .map(|definition| definition.as_str())
        .filter(|definition| !definition.starts_with(".PHONY"))
        .collect()
}
