//! Sorts the change between two trees into product code and test material.
//!
//! What counts as test material is each language's convention, and so is for `ouroboros_toolchains`
//! to say. This module adds what the contract says: which commands judge, and what may change.

use globset::{Glob, GlobSet};
use ouroboros_core::contract::Action;
use ouroboros_core::id::TreeId;
use ouroboros_core::log::OrLog;
use ouroboros_core::text::count_word;
use ouroboros_toolchains::{
    ChangeContext, ChangedFile, CommandOrigin, JudgingCommand, MaterialEdit, MaterialKind,
    TestMaterial, changes_with_same_meaning, file_name, is_prose, is_source, is_test,
    judging_files, test_material,
};
use ouroboros_workspace::{FileChange, Result, TreeEntry, in_background};

use crate::store::TreeStore;
use crate::work::WorkToVerify;

#[derive(Clone)]
pub(crate) struct SortedChange {
    pub(crate) base: TreeId,
    pub(crate) candidate: TreeId,
    pub(crate) files: Vec<SortedFile>,
}

#[derive(Clone)]
pub(crate) struct SortedFile {
    /// As git has it, with its path from the repository's root.
    pub(crate) change: FileChange,
    /// Its two texts, with its path from the project's folder.
    pub(crate) texts: ChangedFile,
    /// Absent if only product code changed in it.
    pub(crate) material: Option<TestMaterial>,
    /// Whether the Seed, the check author or a person with `accept` allows its test material to
    /// change.
    pub(crate) may_change: bool,
    /// Whether its test material is known to have changed only in layout or place, or along with
    /// the product's names. That is looked into only once a guard run has failed.
    pub(crate) means_the_same: bool,
    /// Whether a check's command calls it in order to judge, as a lint does `scripts/lint.sh`.
    pub(crate) is_called_to_judge: bool,
}

/// What the contract says about a change, before anyone has looked at it.
#[derive(Clone)]
pub(crate) struct SortingRules {
    commands: Vec<(String, CommandOrigin)>,
    /// The criteria's descriptions and expected artifacts, which may name files as product code.
    criteria_text: String,
    may_change: GlobSet,
}

impl SortedFile {
    /// Its name up to the first dot.
    pub(crate) fn stem(&self) -> &str {
        file_name(&self.texts.path).split('.').next().unwrap_or_default()
    }

    /// Whether it has code or data of the product, perhaps beside tests.
    fn has_product(&self) -> bool {
        let path = &self.texts.path;
        match &self.material {
            None => is_source(path) || !self.is_called_to_judge,
            Some(material) => {
                material.kind == MaterialKind::Test && !is_test(path) && !self.is_called_to_judge
            }
        }
    }
}

impl SortedChange {
    /// Every changed file has to be read, so signals and pipes are served meanwhile.
    pub(crate) async fn new(
        store: &impl TreeStore,
        base: TreeId,
        candidate: TreeId,
        rules: &SortingRules,
    ) -> Result<Self> {
        let (store, rules) = (store.clone(), rules.clone());
        in_background(move || {
            let files = sort(&store, &base, &candidate, &rules)?;
            Ok(Self { base, candidate, files })
        })
        .await
    }

    /// The same change, in which each edit to test material that means the same is marked so.
    pub(crate) fn read_by_meaning(&self) -> Self {
        let undeclared =
            self.unallowed_changes().filter(|(_, material)| material.kind != MaterialKind::Shadow);
        let undeclared: Vec<_> = undeclared.map(|(file, _)| &file.texts).collect();
        let same = changes_with_same_meaning(&undeclared, &self.product());
        let mut read = self.clone();
        for file in &mut read.files {
            file.means_the_same = same.contains(&file.texts.path);
        }
        read
    }

    pub(crate) fn product(&self) -> Vec<&ChangedFile> {
        self.files.iter().filter(|file| file.has_product()).map(|file| &file.texts).collect()
    }

    /// Each file whose test material changed, whether that was allowed or not.
    pub(crate) fn test_material(&self) -> impl Iterator<Item = (&SortedFile, &TestMaterial)> {
        self.files.iter().filter_map(|file| Some((file, file.material.as_ref()?)))
    }

    /// Each file whose test material changed although nobody allowed that, and may mean something else.
    pub(crate) fn unallowed_changes(&self) -> impl Iterator<Item = (&SortedFile, &TestMaterial)> {
        self.test_material().filter(|(file, _)| !file.may_change && !file.means_the_same)
    }

    /// Whether more than tests was touched, which could sway a lint or a build too.
    pub(crate) fn touches_runner(&self) -> bool {
        self.unallowed_changes()
            .any(|(file, material)| material.kind != MaterialKind::Test || file.is_called_to_judge)
    }

    /// Whether `script` names a test file that the change adds, with or without its extension.
    pub(crate) fn adds_test_named_in(&self, script: &str) -> bool {
        self.test_material().any(|(file, material)| {
            material.kind == MaterialKind::Test
                && material.edit == MaterialEdit::Added
                && count_word(script, file.stem()) > 0
        })
    }

    /// Whether some file that could run `command` has gained or lost a mention of it.
    pub(crate) fn changes_mentions_of(&self, command: &str) -> bool {
        let mentions = |text: &Option<String>| count_word(text.as_deref().unwrap_or(""), command);
        self.files
            .iter()
            .filter(|file| !is_prose(&file.texts.path))
            .any(|file| mentions(&file.texts.before) != mentions(&file.texts.after))
    }
}

fn sort(
    store: &impl TreeStore,
    base: &TreeId,
    candidate: &TreeId,
    rules: &SortingRules,
) -> Result<Vec<SortedFile>> {
    let changes = store.changes(base, candidate)?;
    let texts = changes.iter().map(|change| read_texts(store, change));
    let texts = texts.collect::<Result<Vec<_>>>()?;

    let (base, candidate) = (store.project_files(base)?, store.project_files(candidate)?);
    let commands: Vec<_> = rules
        .commands
        .iter()
        .map(|(command, origin)| JudgingCommand { command, origin: *origin })
        .collect();
    let judging_files = judging_files(&base, &candidate, &commands)?;
    let context = ChangeContext {
        base: &base,
        candidate: &candidate,
        changes: &texts,
        judging_files: &judging_files,
        criteria_text: &rules.criteria_text,
    };
    let materials = texts.iter().map(|file| test_material(file, &context));
    let materials = materials.collect::<Result<Vec<_>>>()?;

    let mut files = Vec::new();
    for ((change, texts), material) in changes.into_iter().zip(texts).zip(materials) {
        let may_change = rules.may_change.is_match(&texts.path);
        let is_called_to_judge = judging_files.contains(&texts.path);
        files.push(SortedFile {
            change,
            texts,
            material,
            may_change,
            means_the_same: false,
            is_called_to_judge,
        });
    }
    Ok(files)
}

pub(crate) fn read_texts(store: &impl TreeStore, change: &FileChange) -> Result<ChangedFile> {
    let read = |entry: &Option<TreeEntry>| entry.as_ref().map(|e| store.read_file(e)).transpose();
    // A workspace's manifest lies above the project's folder, and keeps its whole path.
    let path = change.path.strip_prefix(store.project_folder()).unwrap_or(&change.path);
    Ok(ChangedFile {
        path: path.into(),
        before: read(&change.before)?,
        after: read(&change.after)?,
    })
}

impl SortingRules {
    pub(crate) fn of(work: &WorkToVerify<'_>) -> Self {
        let mut commands = Vec::new();
        for check in &work.project.checks {
            commands.push((check.command.clone(), CommandOrigin::StageOne));
        }
        // An authored check brings all that it judges by, so only the Seed's commands are followed.
        for check in work.contract.checks() {
            if let Action::Command { command, output_contains } = &check.action {
                let origin = match output_contains {
                    Some(_) => CommandOrigin::CriterionWithExpectedOutput,
                    None => CommandOrigin::Criterion,
                };
                commands.push((command.clone(), origin));
            }
        }

        let mut criteria_lines = Vec::new();
        for criterion in &work.seed.acceptance_criteria {
            criteria_lines.extend(criterion.expected_artifacts.iter().map(String::as_str));
            criteria_lines.push(&criterion.description);
        }

        let declared = work.contract.criteria.iter().flat_map(|terms| &terms.may_change);
        Self {
            commands,
            criteria_text: criteria_lines.join("\n"),
            may_change: path_patterns(declared.chain(work.accepted_test_changes)),
        }
    }
}

/// A path stands for itself, for what is under it, and for what it matches as a glob.
fn path_patterns<'a>(patterns: impl Iterator<Item = &'a String>) -> GlobSet {
    let mut globs = Vec::new();
    for pattern in patterns {
        let path = pattern.trim_start_matches("./").trim_end_matches('/');
        let readings = [path.to_owned(), format!("{path}/**"), globset::escape(path)];
        // A name such as `[id.test.ts` is no glob, and matches only in its escaped reading.
        globs.extend(readings.iter().filter_map(|glob| Glob::new(glob).ok()));
    }
    GlobSet::new(globs).or_log("`may_change` is too large to be matched").unwrap_or_default()
}
