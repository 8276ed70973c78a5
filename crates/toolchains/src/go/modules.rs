//! Go's commands stop at the edge of a module, so each module is checked and installed by itself.

use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::regex;

use crate::detect::DetectedChecks;
use crate::environment::PackageInstallation;
use crate::files::{ProjectFiles, Result, extension, file_name, parent_folder};
use crate::folder::{ProjectFolder, folder_and_ancestors};

/// Downloads the modules into the store, unless the user's own cache has them all.
const DOWNLOAD: &str = r#"
    GOPROXY=off go mod download 2>/dev/null || GOMODCACHE="$STORE/go" go mod download -modcacherw"#;

pub(super) fn detect(folder: &ProjectFolder<'_>) -> Result<Option<DetectedChecks>> {
    if !is_checked_module(folder) {
        return Ok(None);
    }

    let setting = if is_left_out_of_workspace(folder)? { "GOWORK=off " } else { "" };
    let mut checks = DetectedChecks::new("Go");
    let configures_linter = |folder: &ProjectFolder<'_>| {
        folder.paths_from(".golangci.").next().is_some_and(|path| path.starts_with(".golangci."))
    };
    if configures_linter(folder) || folder.ancestors().any(|(above, _)| configures_linter(&above)) {
        checks.add(CheckKind::Lint, format!("{setting}golangci-lint run"));
    }
    // A lone program would be written beside the sources, where a folder may have its name.
    checks.add(CheckKind::Build, format!("{setting}go build -o /dev/null ./..."));
    // `go test` would do a part of what `go vet` does, for every package that is imported.
    checks.add(CheckKind::Test, format!("{setting}go test -vet=off ./..."));
    checks.add(CheckKind::Static, format!("{setting}go vet ./..."));
    Ok(Some(checks))
}

pub(super) fn installation(folder: &ProjectFolder<'_>) -> Result<Option<PackageInstallation>> {
    let is_vendored = folder.has("vendor/modules.txt");
    if is_vendored || !folder.text("go.mod")?.contains("require") {
        return Ok(None);
    }
    let setting = if is_left_out_of_workspace(folder)? { "export GOWORK=off" } else { "" };
    let script = format!("{setting}{DOWNLOAD}");
    Ok(Some(PackageInstallation { script, ..PackageInstallation::default() }))
}

/// A module that only pins tools, or only holds other modules, has no package, and Go fails there.
/// But a project that has just been begun is about to get some.
fn is_checked_module(folder: &ProjectFolder<'_>) -> bool {
    let is_own = |path: &str| {
        let mut between = folder_and_ancestors(parent_folder(path));
        !between.any(|inner| !inner.is_empty() && folder.has(&format!("{inner}/go.mod")))
    };
    let mut sources = folder.paths().filter(|path| extension(path) == "go").peekable();
    folder.has("go.mod")
        && (folder.is_root() && sources.peek().is_none()
            || sources.any(|path| is_own(path) && file_name(path) != "tools.go"))
}

/// Whether the nearest `go.work` does not use this module. Go refuses to work in such a one.
fn is_left_out_of_workspace(folder: &ProjectFolder<'_>) -> Result<bool> {
    let mut candidates = std::iter::once((folder.clone(), "")).chain(folder.ancestors());
    let Some((workspace, way_down)) = candidates.find(|(above, _)| above.has("go.work")) else {
        return Ok(false);
    };
    let used = regex!(r#"(?m)^\s*(?:use\b\s*\(?\s*)?"?([^\s"()]+)"?\s*\)?\s*(?://.*)?$"#);
    let is_used = used.captures_iter(&workspace.text("go.work")?).any(|found| {
        let parts = found[1].split('/').filter(|part| !matches!(*part, "" | "."));
        parts.eq(way_down.split_terminator('/'))
    });
    Ok(!is_used)
}

#[cfg(test)]
mod tests {
    use ouroboros_core::mechanical::CheckKind;

    use crate::files::in_memory;

    #[test]
    fn each_module_with_packages_is_checked_in_its_own_folder() {
        let table: [(&str, &str, &[&str]); 6] = [
            ("go.mod a.go b/go.mod b/b.go", "", &["", "cd b && "]),
            ("go.mod a.go tools/go.mod tools/tools.go assets/go.mod", "", &[""]),
            ("go.mod b/go.mod b/c/c.go", "", &["cd b && "]),
            (
                "a/go.mod a/a.go b/go.mod b/b.go c/go.mod c/c.go",
                "go 1.19\nuse (\n\t./a // First.\n\t// ./b\n)\nuse \"./c/\"\n",
                &["cd a && ", "cd b && GOWORK=off ", "cd c && "],
            ),
            ("go.mod a.go b/go.mod b/b.go", "use .\nuse b\n", &["", "cd b && "]),
            ("go.mod a.go", "use ./b\n", &["GOWORK=off "]),
        ];
        for (paths, workspace, expected) in table {
            let mut files: Vec<_> = paths.split(' ').map(|path| (path, "")).collect();
            files.extend((!workspace.is_empty()).then_some(("go.work", workspace)));
            let tree = in_memory(&files);

            let checks = crate::detect(&tree, &tree).unwrap().checks;
            let vets = checks.iter().filter(|check| check.kind == CheckKind::Static);
            let starts = vets.map(|check| check.command.trim_end_matches("go vet ./..."));
            assert_eq!(starts.collect::<Vec<_>>(), expected, "{paths}");
        }
    }
}
