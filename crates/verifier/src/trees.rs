//! The trees that a check is run on besides the base and the candidate.
//!
//! Each takes its product code from one side and its test material from the other.
//!
//! | Tree | Code | Tests | The question that it answers |
//! |---|---|---|---|
//! | `candidate_with_old_tests` | new | old | Does it pass without its changes to the tests? |
//! | `candidate_with_added_tests` | new | old and added | The same, if nothing else would run |
//! | `candidate_with_more_tests` | new | old and added | The same, if the suite demands coverage |
//! | `candidate_with_old_packages` | new | old | The same, if the old lint needs its own linter |
//! | `base_with_allowed_tests` | old | old and allowed | Was it still red, given what may change? |
//! | `base_with_new_packages` | old | old | Did the base lack only a package? |
//! | `base_with_new_tests` | old | new | Do the worker's own tests fail without the work? |
//! | `candidate_with_probe` | edited | new, or edited | Can the check turn red again? |
//!
//! A tree is `None` where the change has nothing of what would set it apart.

use std::collections::BTreeMap;

use ouroboros_core::id::TreeId;
use ouroboros_toolchains::{
    FileVersion, MaterialEdit, MaterialKind, ProbedFiles, TestMaterial, declares_packages,
    edits_to_compile_new_tests, is_loaded_by_runner,
};
use ouroboros_workspace::{Result, TreeEdit, TreeEntry};

use crate::change::{SortedChange, SortedFile};
use crate::store::TreeStore;

/// A file, and what it is to hold in a tree.
type Choice<'a> = (&'a SortedFile, &'a FileVersion);

/// The tree of the guard run. Every change to test material that nobody allowed is taken back.
pub(crate) fn candidate_with_old_tests(
    store: &impl TreeStore,
    change: &SortedChange,
) -> Result<Option<TreeId>> {
    candidate_with_material_put_back(store, change, |_, _| true)
}

/// The guard run's tree for a check that has nothing to run without what the worker added.
///
/// Lines that were added to an old test file stay only if `runs_only_new_tests`. Then a runner
/// names each test that they bring. In a script, a new line can do anything, such as `exit 0`.
pub(crate) fn candidate_with_added_tests(
    store: &impl TreeStore,
    change: &SortedChange,
    runs_only_new_tests: bool,
) -> Result<Option<TreeId>> {
    candidate_with_material_put_back(store, change, |_, material| {
        match (material.kind, material.edit) {
            (MaterialKind::Shadow, _) | (_, MaterialEdit::Rewritten) => true,
            (MaterialKind::Test, MaterialEdit::Extended) => !runs_only_new_tests,
            (MaterialKind::RunnerConfiguration, MaterialEdit::Extended)
            | (_, MaterialEdit::Added) => false,
        }
    })
}

/// The guard run's tree for a suite whose old tests pass, but do not cover enough of the new code.
///
/// Only tests that were added stay. No setting does, since it could lower the coverage that is
/// needed, and no new line of a script, since it could be `exit 0`.
pub(crate) fn candidate_with_more_tests(
    store: &impl TreeStore,
    change: &SortedChange,
) -> Result<TreeId> {
    let stays = |file: &SortedFile, material: &TestMaterial| {
        let is_script = file.is_called_to_judge || !is_loaded_by_runner(&file.texts.path);
        match (material.kind, material.edit) {
            (MaterialKind::Test, MaterialEdit::Added) => true,
            (MaterialKind::Test, MaterialEdit::Extended) => !is_script,
            (MaterialKind::Test, MaterialEdit::Rewritten)
            | (MaterialKind::RunnerConfiguration | MaterialKind::Shadow, _) => false,
        }
    };
    let tree = candidate_with_material_put_back(store, change, |file, it| !stays(file, it))?;
    Ok(tree.unwrap_or_else(|| change.candidate.clone()))
}

/// The guard run's tree, `with_old_tests`, with the base's third-party packages as well.
pub(crate) fn candidate_with_old_packages(
    store: &impl TreeStore,
    change: &SortedChange,
    with_old_tests: Option<&TreeId>,
) -> Result<Option<TreeId>> {
    let Some(with_old_tests) = with_old_tests else { return Ok(None) };
    let manifests = change.files.iter().filter(|file| declares_packages(&file.change.path));
    let choices = manifests.map(|file| (file, &FileVersion::Before));
    edited_if_any(store, with_old_tests, &edits(store, choices)?)
}

fn candidate_with_material_put_back(
    store: &impl TreeStore,
    change: &SortedChange,
    goes_back: impl Fn(&SortedFile, &TestMaterial) -> bool,
) -> Result<Option<TreeId>> {
    let put_back = change.unallowed_changes().filter(|(file, material)| goes_back(file, material));
    let choices = put_back.map(|(file, material)| (file, &material.with_old_material));
    edited_if_any(store, &change.candidate, &edits(store, choices)?)
}

/// The candidate with a probe's edits. A file keeps its mode, since it may be a program.
pub(crate) fn candidate_with_probe(
    store: &impl TreeStore,
    change: &SortedChange,
    files: &ProbedFiles,
) -> Result<TreeId> {
    let mut edits = Vec::new();
    for (path, text) in files {
        let path = format!("{}{path}", store.project_folder());
        if let Some(TreeEntry { mode, .. }) =
            store.entry(&change.candidate, &path)?.filter(TreeEntry::is_file)
        {
            let written = text.as_deref().map(|text| store.write_file(text)).transpose()?;
            edits.push((path, written.map(|entry| TreeEntry { mode, ..entry })));
        }
    }
    store.edit(&change.candidate, &edits)
}

/// The base with the new test material of these files.
pub(crate) fn base_with_material_of(
    store: &impl TreeStore,
    change: &SortedChange,
    files: &[(&SortedFile, &TestMaterial)],
) -> Result<TreeId> {
    let choices = files.iter().map(|(file, material)| (*file, &material.with_new_material));
    store.edit(&change.base, &edits(store, choices)?)
}

/// The base with the changes to test material that were allowed.
pub(crate) fn base_with_allowed_tests(
    store: &impl TreeStore,
    change: &SortedChange,
) -> Result<Option<TreeId>> {
    let allowed: Vec<_> = change.test_material().filter(|(file, _)| file.may_change).collect();
    (!allowed.is_empty()).then(|| base_with_material_of(store, change, &allowed)).transpose()
}

/// The base with the candidate's third-party packages.
pub(crate) fn base_with_new_packages(
    store: &impl TreeStore,
    change: &SortedChange,
) -> Result<TreeId> {
    store.edit(&change.base, &edits(store, new_manifests(change))?)
}

/// The base with the candidate's tests, and with the packages and settings that those may need.
pub(crate) fn base_with_new_tests(
    store: &impl TreeStore,
    change: &SortedChange,
) -> Result<Option<TreeId>> {
    // A rewritten setting or a shadow could make any test fail on the base, and so look like proof.
    // But a list of test files, as a Makefile has, is needed if the new ones are to run at all.
    let is_carried = |(file, material): &(&SortedFile, &TestMaterial)| match material.kind {
        MaterialKind::Test => true,
        MaterialKind::RunnerConfiguration => {
            let lists_new_test = |text: &Option<String>| {
                text.as_ref().is_some_and(|text| change.adds_test_named_in(text))
            };
            file.may_change
                || material.edit != MaterialEdit::Rewritten
                || lists_new_test(&file.texts.after) && !lists_new_test(&file.texts.before)
        }
        MaterialKind::Shadow => false,
    };
    let carried: Vec<_> = change.test_material().filter(is_carried).collect();
    if carried.is_empty() {
        return Ok(None);
    }

    let mut choices: Vec<Choice<'_>> = new_manifests(change).collect();
    for (file, material) in carried {
        if !declares_packages(&file.change.path) {
            choices.push((file, &material.with_new_material));
        }
    }
    let mut all_edits = edits(store, choices.iter().copied())?;
    all_edits.extend(edits_to_compile(store, change, &choices)?);
    edited_if_any(store, &change.base, &all_edits)
}

/// The candidate's manifests, but with the old test material wherever that was rewritten.
fn new_manifests(change: &SortedChange) -> impl Iterator<Item = Choice<'_>> {
    let is_manifest =
        |file: &&SortedFile| declares_packages(&file.change.path) && file.change.after.is_some();
    change.files.iter().filter(is_manifest).map(|file| match &file.material {
        Some(material) if material.edit == MaterialEdit::Rewritten && !file.may_change => {
            (file, &material.with_old_material)
        }
        _ => (file, &FileVersion::After),
    })
}

/// What the base needs besides `choices`, so that the tests in them are compiled at all.
fn edits_to_compile(
    store: &impl TreeStore,
    change: &SortedChange,
    choices: &[Choice<'_>],
) -> Result<Vec<TreeEdit>> {
    let mut transplanted = BTreeMap::new();
    for (SortedFile { texts, .. }, version) in choices {
        let text = match version {
            FileVersion::Before => texts.before.clone(),
            FileVersion::After => texts.after.clone(),
            FileVersion::Combined(text) => Some(text.clone()),
        };
        transplanted.insert(texts.path.clone(), text.unwrap_or_default());
    }
    let changed: Vec<_> = change.files.iter().map(|file| file.texts.clone()).collect();

    let mut further = Vec::new();
    for (path, text) in edits_to_compile_new_tests(&changed, &transplanted) {
        further.push((format!("{}{path}", store.project_folder()), Some(store.write_file(&text)?)));
    }
    Ok(further)
}

fn edits<'a>(
    store: &impl TreeStore,
    choices: impl Iterator<Item = Choice<'a>>,
) -> Result<Vec<TreeEdit>> {
    let mut edits = Vec::new();
    for (SortedFile { change, .. }, version) in choices {
        let entry = match version {
            FileVersion::Before => change.before.clone(),
            FileVersion::After => change.after.clone(),
            FileVersion::Combined(text) => Some(store.write_file(text)?),
        };
        edits.push((change.path.clone(), entry));
    }
    Ok(edits)
}

fn edited_if_any(
    store: &impl TreeStore,
    tree: &TreeId,
    edits: &[TreeEdit],
) -> Result<Option<TreeId>> {
    if edits.is_empty() { Ok(None) } else { store.edit(tree, edits).map(Some) }
}
