//! The `.git` of a checkout: one root commit, which holds each file just as it is on disk.
//!
//! The user's filters need their `.git`, their keys or their server, and a worker has none of
//! those. So no filter runs in this repository, and yet restoring, resetting and stashing give back
//! the bytes that were handed over.

use std::collections::BTreeMap;

use super::base_pack::{KeptPack, copy_packs};
use crate::Result;
use crate::git::Git;
use crate::index::Index;

/// It outranks every `.gitattributes` of the tree.
const NO_CONVERSION: &str = "* -text -eol -ident -filter !working-tree-encoding\n";
/// Leaves out each file that has none of the attributes which change its bytes in a checkout.
const WITH_CONVERSION: &str = ":(exclude,attr:!eol !ident !filter !working-tree-encoding)";

/// Makes the repository.
///
/// Returns the files whose bytes on disk may not be those of `tree`, each with the id of those
/// bytes.
pub(super) fn create(
    index: &Index,
    tree: &str,
    tag: Option<&str>,
    of_base: Option<&KeptPack>,
) -> Result<BTreeMap<String, String>> {
    let git = index.work_tree.join(".git");
    for folder in ["objects/pack", "refs/heads", "info"] {
        fs_err::create_dir_all(git.join(folder))?;
    }
    let is_sha256 = tree.len() == 64;
    let config = if is_sha256 {
        "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
    } else {
        ""
    };
    fs_err::write(git.join("config"), config)?;
    fs_err::write(git.join("HEAD"), "ref: refs/heads/main\n")?;
    fs_err::write(git.join("info/attributes"), NO_CONVERSION)?;
    fs_err::copy(&index.file, git.join("index"))?;

    let own = |words| {
        Git::with_settings(&index.work_tree, &["core.compression=0"], words)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
    };
    let mut wanted = format!("{tree}\n");
    if let Some(of_base) = of_base {
        copy_packs(of_base.objects(), &git.join("objects"))?;
        wanted.extend(["^", &of_base.tree, "\n"]);
    }
    if of_base.is_none_or(|of_base| *of_base.tree != *tree) {
        // Packing the objects is many times cheaper than `git add`, which would hash each anew.
        let pack = own("pack-objects --quiet --revs --window=0 .git/objects/pack/pack");
        index.repository.lend_objects(pack).input(wanted).run()?;
    }

    let mut tree = tree.to_owned();
    let mut converted = BTreeMap::new();
    let names = converted_files(index)?;
    if !names.is_empty() {
        // With its entry gone, a file is read again whatever its time says.
        own("update-index --force-remove -z --stdin").names(&names).run()?;
        own("update-index --add -z --stdin").names(&names).run()?;
        tree = own("write-tree").text()?;
        let listed = own("ls-files -z").args(["--format=%(objectname) %(path)"]).records()?;
        let ids: BTreeMap<_, _> =
            listed.iter().filter_map(|line| line.split_once(' ')).map(|(id, n)| (n, id)).collect();
        for name in names {
            if let Some(id) = ids.get(name.as_str()) {
                converted.insert(name, (*id).into());
            }
        }
    }
    let commit = own("commit-tree -m Start").args([tree]).text()?;
    fs_err::write(git.join("refs/heads/main"), commit)?;
    tag.map_or(Ok(()), |tag| own("tag --annotate -m Start --").args([tag]).run())?;
    Ok(converted)
}

fn converted_files(index: &Index) -> Result<Vec<String>> {
    let only_some = (!index.repository.config()?.converts_line_ends()).then_some(WITH_CONVERSION);
    let list =
        index.git("ls-files -z --stage --").env("GIT_LITERAL_PATHSPECS", "0").args(only_some);
    let listed = list.records()?;
    // Links and submodules are never converted.
    let files = listed.iter().filter(|record| record.starts_with("100"));
    Ok(files.filter_map(|record| Some(record.split_once('\t')?.1.into())).collect())
}
