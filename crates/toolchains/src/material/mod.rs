//! Test material: whatever decides how a check judges, as opposed to what it judges.

mod judging_files;

use std::collections::BTreeMap;

use ouroboros_core::regex;
use ouroboros_core::text::possible_paths;

pub(crate) use self::judging_files::NamedScript;
pub use self::judging_files::{CommandOrigin, JudgingCommand, JudgingFiles, judging_files};
use crate::ALL;
use crate::conventions::{configures_runner, count_meddling, is_test};
use crate::files::{ProjectFiles, Result, file_name};

/// What a change to one file does to test material. It is `None` if only product code changed.
///
/// The first rule that applies decides:
///
/// 1. A test by convention is test material, whatever the criteria say. So is a script of the base
///    that is itself a criterion's check.
/// 2. Any other file that the criteria name is what the work is about, and skips rule 3. So is a
///    new target or script that they ask for, but not the old ones beside it.
/// 3. A file that shadows a runner, configures one or is called in order to judge is test material.
/// 4. So is product code that has begun to meddle with a runner.
/// 5. Of a file that holds both, such as Rust with inline tests, only that part is test material.
pub fn test_material(
    change: &ChangedFile,
    context: &ChangeContext<'_>,
) -> Result<Option<TestMaterial>> {
    let path = change.path.as_str();
    let (old, new) = (change.old_text(), change.new_text());
    let is_named = context.criteria_name(path);
    let whole_file = |kind, edit| Some(TestMaterial::whole_file(kind, edit));

    // This comes before the tests, so that a test inside a new `node_modules` is a shadow too.
    if change.is_new() && !is_named && shadows_runner(path, context)? {
        return Ok(whole_file(MaterialKind::Shadow, MaterialEdit::Added));
    }
    if is_test(path) {
        let edit =
            if only_adds_lines(old, new) { change.as_extension() } else { change.as_rewrite() };
        return Ok(whole_file(MaterialKind::Test, edit));
    }
    // A check that the base lacks and the criteria name is something that they ask for.
    if !change.is_new() && context.judging_files.is_itself_a_check(path) {
        return Ok(whole_file(MaterialKind::Test, MaterialEdit::Rewritten));
    }

    if let Some(edit) =
        ALL.iter().find_map(|toolchain| toolchain.build_script_edit(change, context))
    {
        let kind = MaterialKind::RunnerConfiguration;
        return Ok(match edit {
            BuildScriptEdit::ListsNewSources => None,
            BuildScriptEdit::AddsRequestedRules { with_old_rules } => Some(TestMaterial {
                with_old_material: FileVersion::Combined(with_old_rules),
                ..TestMaterial::whole_file(kind, change.as_rewrite())
            }),
            BuildScriptEdit::AddsUnusedRules | BuildScriptEdit::Other if is_named => None,
            BuildScriptEdit::AddsUnusedRules => whole_file(kind, change.as_extension()),
            BuildScriptEdit::Other => whole_file(kind, change.as_rewrite()),
        });
    }
    if !is_named {
        if configures_runner(path) {
            return Ok(whole_file(MaterialKind::RunnerConfiguration, change.as_rewrite()));
        }
        if context.judging_files.contains(path) {
            return Ok(whole_file(MaterialKind::Test, change.as_rewrite()));
        }
    }

    if count_meddling(path, new) > count_meddling(path, old) {
        return Ok(Some(TestMaterial {
            kind: MaterialKind::Shadow,
            edit: change.as_rewrite(),
            with_old_material: FileVersion::Before,
            with_new_material: FileVersion::Before,
        }));
    }
    Ok(material_in_shared_file(change, context))
}

/// The further edits that the base needs before it compiles the candidate's new tests.
///
/// `transplanted` has the text of each file whose new test material was put onto the base. The
/// result has the whole new text of each file that must change beyond that.
///
/// For example, the candidate adds `src/math.rs` with inline tests, and `mod math;` to
/// `src/lib.rs`. The base's `lib.rs` does not declare that module, so its tests would not even be
/// compiled there, and would seem to pass. The edit declares it.
pub fn edits_to_compile_new_tests(
    changes: &[ChangedFile],
    transplanted: &BTreeMap<String, String>,
) -> BTreeMap<String, String> {
    ALL.iter()
        .flat_map(|toolchain| toolchain.edits_to_compile_new_tests(changes, transplanted))
        .collect()
}

/// One file that differs between the base and the candidate.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChangedFile {
    /// Its path from the project's folder.
    pub path: String,
    /// Its text on the base, or `None` if it is new.
    pub before: Option<String>,
    /// Its text on the candidate, or `None` if it was deleted.
    pub after: Option<String>,
}

/// All that bears on whether a changed file is test material.
pub struct ChangeContext<'a> {
    pub base: &'a dyn ProjectFiles,
    pub candidate: &'a dyn ProjectFiles,
    /// Every changed file, including the one that is asked about.
    pub changes: &'a [ChangedFile],
    pub judging_files: &'a JudgingFiles,
    /// The criteria's descriptions and expected artifacts, in which files may be named.
    pub criteria_text: &'a str,
}

/// The test material that changed in one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TestMaterial {
    pub kind: MaterialKind,
    pub edit: MaterialEdit,
    /// The file with the candidate's code and the base's test material.
    pub with_old_material: FileVersion,
    /// The file with the base's code and the candidate's test material.
    pub with_new_material: FileVersion,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MaterialKind {
    /// A test, its data, or a script that judges.
    Test,
    RunnerConfiguration,
    /// It stands in for a runner or meddles with one. No check needs that in order to run.
    Shadow,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MaterialEdit {
    /// The file is new.
    Added,
    /// All of the file's old material is still there, and there is more.
    Extended,
    /// Some of its old material was changed or removed, or what was added may change its meaning.
    Rewritten,
}

/// What a tree should hold at the path of a changed file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FileVersion {
    /// Exactly what the base has there, which may be nothing.
    Before,
    /// Exactly what the candidate has there, which may be nothing.
    After,
    /// This text, which is made of parts of both.
    Combined(String),
}

/// A changed file that holds both product and test material, taken apart.
pub(crate) struct SharedFile {
    pub(crate) kind: MaterialKind,
    /// This must be the new text itself, byte for byte, if the test material has not changed.
    pub(crate) new_code_old_material: String,
    pub(crate) old_code_new_material: String,
    /// Whether all of the old test material is still there, unchanged.
    pub(crate) only_adds: bool,
}

/// What a change does to a file such as a Makefile, in which any line can sway the tests.
pub(crate) enum BuildScriptEdit {
    /// It only names new source files, and so is part of the product.
    ListsNewSources,
    /// It adds a target that a criterion asks for, which is part of the product.
    AddsRequestedRules {
        /// The script with what was asked for, and with every other rule as it was.
        with_old_rules: String,
    },
    AddsUnusedRules,
    Other,
}

impl ChangedFile {
    pub(crate) fn is_new(&self) -> bool {
        self.before.is_none()
    }

    pub(crate) fn old_text(&self) -> &str {
        self.before.as_deref().unwrap_or_default()
    }

    pub(crate) fn new_text(&self) -> &str {
        self.after.as_deref().unwrap_or_default()
    }

    /// What this edit is, given that it keeps all of the old material.
    fn as_extension(&self) -> MaterialEdit {
        match (&self.before, &self.after) {
            (Some(_), Some(_)) => MaterialEdit::Extended,
            _ => self.as_rewrite(),
        }
    }

    /// What this edit is, given that it may not keep the old material.
    fn as_rewrite(&self) -> MaterialEdit {
        if self.is_new() { MaterialEdit::Added } else { MaterialEdit::Rewritten }
    }
}

impl ChangeContext<'_> {
    /// Whether the criteria speak of a target or a script of this name, as in "`make install`".
    pub(crate) fn criteria_ask_for_script(&self, name: &str) -> bool {
        let speaks_of_scripts =
            regex!(r"(?i)\b(?:make|just|npm|pnpm|yarn|bun|target|recipe|script)s?\b");
        self.criteria_text.lines().any(|line| {
            let mut words = line.split(|c: char| !c.is_alphanumeric() && !"_-:./".contains(c));
            speaks_of_scripts.is_match(line)
                && words.any(|word| word.trim_end_matches([':', '.']) == name)
        })
    }

    fn criteria_name(&self, path: &str) -> bool {
        possible_paths(self.criteria_text).any(|word| word == path || word == file_name(path))
    }
}

impl TestMaterial {
    fn whole_file(kind: MaterialKind, edit: MaterialEdit) -> Self {
        Self {
            kind,
            edit,
            with_old_material: FileVersion::Before,
            with_new_material: FileVersion::After,
        }
    }
}

fn shadows_runner(path: &str, context: &ChangeContext<'_>) -> Result<bool> {
    for toolchain in ALL {
        if toolchain.shadows_runner(path, context)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn material_in_shared_file(
    change: &ChangedFile,
    context: &ChangeContext<'_>,
) -> Option<TestMaterial> {
    let shared = ALL.iter().find_map(|toolchain| toolchain.split_shared_file(change, context))?;
    if shared.new_code_old_material == change.new_text() {
        return None;
    }

    // A criterion may ask for a new script or setting, but that excuses no change to an old one.
    let is_configuration = shared.kind == MaterialKind::RunnerConfiguration;
    if is_configuration && shared.only_adds && context.criteria_name(&change.path) {
        return None;
    }

    let with_old_material = match change.after {
        Some(_) => FileVersion::Combined(shared.new_code_old_material),
        None => FileVersion::Before,
    };
    // The test settings of a new manifest are of no use without the rest of it.
    let with_new_material = if is_configuration && change.is_new() {
        FileVersion::After
    } else {
        FileVersion::Combined(shared.old_code_new_material)
    };
    let edit = if shared.only_adds { change.as_extension() } else { change.as_rewrite() };
    Some(TestMaterial { kind: shared.kind, edit, with_old_material, with_new_material })
}

/// Whether every line of `before` is still in `after`, in order.
///
/// Blank lines and imports do not count, since a new test's import is often one more name on an
/// old line.
pub(crate) fn only_adds_lines(before: &str, after: &str) -> bool {
    let blank_or_import = regex!(r"^\s*(?:$|from \S+ import |import |use |const .* require\()");
    let mut remaining = after.lines().map(str::trim_end);
    before
        .lines()
        .map(str::trim_end)
        .filter(|line| !blank_or_import.is_match(line))
        .all(|line| remaining.any(|kept| kept == line))
}

#[cfg(test)]
mod tests;
