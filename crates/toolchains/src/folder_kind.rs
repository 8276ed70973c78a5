//! The folders that hold something other than the product, as far as their names tell.

use ouroboros_core::regex;

use crate::files::parent_folder;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FolderKind {
    /// Its name begins with a dot.
    Hidden,
    /// Other people's code.
    Vendored,
    /// Mostly other people's code, though some projects give such a name to a part of their own.
    Dependencies,
    /// What shows or documents the product.
    Samples,
    TestData,
    /// Benchmarks, fuzzing and end-to-end tests, which take too long or need too much for a check.
    SlowTests,
    Tests,
}

impl FolderKind {
    pub(crate) fn of(name: &str) -> Option<Self> {
        if name.starts_with('.') {
            return Some(Self::Hidden);
        }
        let plain = name.trim_matches('_').to_lowercase().replace(['_', '-'], "");
        Some(match plain.as_str() {
            "nodemodules" | "vendor" | "vendored" | "thirdparty" | "3rdparty" => Self::Vendored,
            "extern" | "external" | "externals" | "deps" => Self::Dependencies,
            "doc" | "docs" | "example" | "examples" | "sample" | "samples" | "demo" | "demos"
            | "template" | "templates" | "playground" | "playgrounds" => Self::Samples,
            "testdata" | "fixture" | "fixtures" => Self::TestData,
            "bench" | "benches" | "benchmark" | "benchmarks" | "fuzz" | "fuzzing" | "e2e" => {
                Self::SlowTests
            }
            "test" | "tests" | "spec" => Self::Tests,
            _ => return None,
        })
    }
}

/// Whether the file at `path` lies in a folder of one of these `kinds`, at any depth.
pub(crate) fn lies_in(path: &str, kinds: &[FolderKind]) -> bool {
    // Below such a root, folders are the parts of a package's name, as in `com.example.demo`.
    let source_root = regex!("(?:^|/)(?:main|test)/(?:java|kotlin|scala|groovy)/");
    let folder = source_root.find(path).map_or(parent_folder(path), |root| &path[..root.end()]);
    folder.split('/').any(|name| FolderKind::of(name).is_some_and(|kind| kinds.contains(&kind)))
}

#[cfg(test)]
mod tests {
    use super::FolderKind::{Samples, TestData, Vendored};
    use super::*;

    #[test]
    fn a_folder_is_known_by_its_whole_name_in_any_spelling() {
        for (path, expected) in [
            ("a/Third-Party/b/test_a.py", true),
            ("src/__fixtures__/a.test.js", true),
            ("java/examples/ATest.java", true),
            ("examples/src/test/java/ATest.java", true),
            ("src/test/java/com/example/demo/ATest.java", false),
            ("docker/tests/examples", false),
        ] {
            assert_eq!(lies_in(path, &[Samples, TestData, Vendored]), expected, "{path}");
        }
    }
}
