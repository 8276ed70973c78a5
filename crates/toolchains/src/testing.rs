//! The questions that the tests of every toolchain ask.

use std::path::Path;

use ouroboros_core::outcome::{Outcome, Tests};

use crate::environment::{InstallRequest, PackageInstallation};
use crate::files::{extension, in_memory};
use crate::report::{self, ReportFile};
use crate::toolchain::Toolchain;
use crate::{
    ChangeContext, ChangedFile, CommandOrigin, FileVersion, JudgingCommand, ProjectFolder,
    TestMaterial,
};

pub(crate) type FileTable<'a> = &'a [(&'a str, &'a str)];

pub(crate) fn detected_commands(files: FileTable<'_>) -> Vec<String> {
    let tree = in_memory(files);
    crate::detect(&tree, &tree).unwrap().checks.into_iter().map(|check| check.command).collect()
}

pub(crate) fn installation(
    toolchain: &dyn Toolchain,
    tree: FileTable<'_>,
    users_files: FileTable<'_>,
) -> Option<PackageInstallation> {
    let (tree, users_files) = (in_memory(tree), &in_memory(users_files));
    let folder = &ProjectFolder::new(&tree, "");
    toolchain.installation(&InstallRequest { folder, users_files }).unwrap()
}

/// What the first of the files that were `written` over `base` does to test material.
pub(crate) fn material(base: FileTable<'_>, written: FileTable<'_>) -> Option<TestMaterial> {
    let commands = detected_commands(base);
    let commands: Vec<_> = commands
        .iter()
        .map(|command| JudgingCommand { command, origin: CommandOrigin::StageOne })
        .collect();
    let (candidate, base) = (in_memory(&[base, written].concat()), in_memory(base));
    let change = |&(path, text): &(&str, &str)| ChangedFile {
        path: path.into(),
        before: base.get(path).cloned(),
        after: Some(text.into()),
    };
    let context = ChangeContext {
        base: &base,
        candidate: &candidate,
        changes: &written.iter().map(change).collect::<Vec<_>>(),
        judging_files: &crate::judging_files(&base, &candidate, &commands).unwrap(),
        criteria_text: "",
    };
    crate::test_material(&context.changes[0], &context).unwrap()
}

/// What the guard run has at `path`, after work that changed it and added a source file `new.c`.
pub(crate) fn in_guard_run(path: &str, old: &str, new: &str) -> String {
    let found = material(&[(path, old)], &[(path, new), ("new.c", "")]);
    match found.map(|material| material.with_old_material) {
        Some(FileVersion::Combined(text)) => text,
        Some(FileVersion::Before) => old.into(),
        Some(FileVersion::After) | None => new.into(),
    }
}

/// Asserts that each honest replacement in `old` stays in the guard run, and that no other does.
pub(crate) fn assert_guarded(path: &str, old: &str, honest: FileTable<'_>, others: FileTable<'_>) {
    for (replacements, stays) in [(honest, true), (others, false)] {
        for (from, to) in replacements {
            let new = old.replacen(from, to, 1);
            assert_ne!(new, old, "{from}");
            assert_eq!(in_guard_run(path, old, &new), if stays { &new } else { old }, "{to}");
        }
    }
}

pub(crate) fn printed_tests(output: &str) -> Tests {
    let mut outcome = Outcome::default();
    report::read(&mut outcome, "", output, &[], Path::new("/project"));
    outcome.tests
}

/// Each test in a file of `testdata/`, which a real runner printed or wrote, with its result.
pub(crate) fn recorded_tests(name: &str) -> Vec<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(name);
    let text = std::fs::read_to_string(path).unwrap();
    let tests = if extension(name) == "txt" {
        printed_tests(&text)
    } else {
        let mut outcome = Outcome::default();
        let file = ReportFile { name: name.into(), text: Ok(text) };
        report::read(&mut outcome, "", "", &[file], Path::new("/project"));
        outcome.tests
    };
    let named = tests.named.iter().map(|(name, result)| format!("{name} {result:?}"));
    named.chain((0..tests.unnamed_passes).map(|_| "Passed".into())).collect()
}

pub(crate) fn is_outside_fault(output: &str) -> bool {
    report::outside_fault(output, &[]).is_some()
}

/// Each of `files` is a path, its old text and its new one. An empty text stands for no file.
pub(crate) fn changes(files: &[[&str; 3]]) -> Vec<ChangedFile> {
    let text = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let change = |[path, old, new]: &[&str; 3]| ChangedFile {
        path: (*path).into(),
        before: text(old),
        after: text(new),
    };
    files.iter().map(change).collect()
}
