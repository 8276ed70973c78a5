//! Make. A Makefile builds the product and runs its tests, and any variable can change either.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::outcome::Tests;
use ouroboros_core::regex;

use crate::conventions::Conventions;
use crate::detect::DetectedChecks;
use crate::environment::{Environment, ImportPath, InstallRequest, PackageInstallation};
use crate::files::{ProjectFiles, Result, extension, file_name};
use crate::folder::ProjectFolder;
use crate::material::{BuildScriptEdit, ChangeContext, ChangedFile, NamedScript, SharedFile};
use crate::outline::Grammar;
use crate::report::{OutputPatterns, ReportDamage, ReportedResults};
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

    fn grammar(&self) -> Option<&'static Grammar> {
        None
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

    fn installation(&self, _: &InstallRequest<'_>) -> Result<Option<PackageInstallation>> {
        Ok(None)
    }

    fn generated_files(&self, _: &ProjectFolder<'_>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn import_paths(&self, _: &dyn ProjectFiles) -> Vec<ImportPath> {
        Vec::new()
    }

    fn report_variables(&self, _: &Path) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn read_printed_tests(&self, _: &str, _: &mut Tests) {}

    fn read_report(&self, _: &str, _: &str, _: &mut ReportedResults) -> Result<(), ReportDamage> {
        Ok(())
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
        if !is_makefile(&change.path) {
            return None;
        }

        let (old, new) = (change.old_text(), change.new_text());
        Some(if only_lists_new_sources(old, new, context.changes) {
            BuildScriptEdit::ListsNewSources
        } else if only_adds_unused_rules(old, new) {
            BuildScriptEdit::AddsUnusedRules
        } else {
            BuildScriptEdit::Other
        })
    }

    fn split_shared_file(&self, _: &ChangedFile, _: &ChangeContext<'_>) -> Option<SharedFile> {
        None
    }

    fn edits_to_compile_new_tests(
        &self,
        _: &[ChangedFile],
        _: &BTreeMap<String, String>,
    ) -> BTreeMap<String, String> {
        BTreeMap::new()
    }
}

const CONVENTIONS: Conventions = Conventions {
    source_extensions: &[],
    runner_loads_source: false,
    test_extensions: &[],
    test_paths: &[],
    runner_configuration: &[],
    meddling: &[],
    project_manifests: &["GNUmakefile", "makefile", "Makefile"],
    main_manifest: Some("Makefile"),
    entry_points: &[],
    package_declarations: &[],
    lockfiles: &[],
    generated_folders: &[],
    tool_output_folders: &[],
    leftover_extensions: &["d"],
    test_commands: &["make test"],
    launchers: &[],
    interpreters: &[],
};

const ENVIRONMENT: Environment = Environment {
    harmless_variables: &["CC", "CXX"],
    registry_variables: &[],
    check_variables: &[],
    offline_variables: &[],
    tool_versions: "cc --version",
    marker_files: &[],
    build_caches: &[],
    build_folder: None,
    folders_without_reports: &[],
    download_caches: &[],
    cached_downloads: &[],
    private_download_cache: None,
    stores: &[],
    store_programs: None,
    package_folders: &[],
    credentials: &[],
    settings_with_credentials: &[],
    reporter: None,
};

const OUTPUT_PATTERNS: OutputPatterns = OutputPatterns {
    report_files: &[],
    // Make runs a simple recipe without a shell. Only the status 127 tells a missing command from
    // a missing file.
    command_not_found: &[r"^make(?:\[\d+\])?: ([\w+-]+): No such file or directory\n.*Error 127"],
    component_not_installed: &[],
    import_failed: &[],
    tool_packages: &[],
    other_outside_faults: &[],
    runner_ran_nothing: &[],
    invalid_source: &[],
    name_missing: &[],
    name_not_in_module: &[],
};

/// The names that Make looks for, in its own order.
const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

/// The targets that may be a check of each kind. The first that exists is used.
const CHECK_TARGETS: [(CheckKind, &[&str]); 5] = [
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

/// Whether `after` is `before` with new rules and variables, none of which the old ones use.
///
/// A new `docs:` rule is such an addition. `RUN = true` is not, if an old recipe has `$(RUN)`.
fn only_adds_unused_rules(before: &str, after: &str) -> bool {
    let used_names: BTreeSet<_> =
        regex!(r"[\w.-]+").find_iter(before).map(|word| word.as_str()).collect();
    let defines_unused_name = |definition: &&str| {
        let Some(found) = regex!(r"^([A-Za-z][\w./-]*)\s*(?::|[?+]?=)").captures(definition) else {
            return false;
        };
        // Make itself uses these three, in every recipe.
        !used_names.contains(&found[1]) && !matches!(&found[1], "SHELL" | "MAKEFLAGS" | "PATH")
    };

    let (old, new) = (definitions(before), definitions(after));
    old.is_subset(&new) && new.difference(&old).all(defines_unused_name)
}

/// Each line that starts at the margin, with the recipe under it. `.PHONY` changes no meaning.
fn definitions(makefile: &str) -> BTreeSet<&str> {
    regex!(r"(?m)^[^\s#].*(?:\n\s*\t.*)*")
        .find_iter(makefile)
        .map(|definition| definition.as_str())
        .filter(|definition| !definition.starts_with(".PHONY"))
        .collect()
}
