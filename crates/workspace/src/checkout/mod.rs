//! A tree laid out as a repository of its own, with no way back to the project's history.

mod base_pack;
mod conversions;
mod own_repository;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use ouroboros_core::id::TreeId;
use serde::{Deserialize, Serialize};

pub use self::base_pack::BasePack;
use self::base_pack::KeptPack;
use self::conversions::Conversions;
use crate::folder::make_accessible;
use crate::index::{Index, KEEP_LFS_POINTERS};
use crate::repository::{Repository, TreeEdit};
use crate::{Result, TempFolder, in_background, remove};

const FILES: &str = "files";
const MANIFEST: &str = "checkout.json";
/// A checkout is on a disk that has modes and links, whatever the user's lacks.
const SETTINGS: [&str; 3] = [KEEP_LFS_POINTERS, "core.fileMode=true", "core.symlinks=true"];
/// These can be large, and are never captured unless git tracks them.
const GENERATED_FOLDERS: [&str; 4] = [".git", "node_modules", "target", ".venv"];

/// This is in the year 2001. Some archives cannot hold a time from before 1980.
const LONG_AGO: Duration = Duration::from_hours(277_777);

/// It lives in a folder that its owner makes and removes, and can be opened again after a crash.
#[derive(Clone)]
pub struct Checkout {
    /// Kept outside the files: nothing in the checkout's own `.git` is trusted after its creation.
    index: Arc<Index>,
    manifest: Arc<CheckoutManifest>,
}

/// Later versions must read this too, so any new field needs a default.
#[derive(Serialize, Deserialize)]
struct CheckoutManifest {
    tree: TreeId,
    withheld: Vec<TreeEdit>,
    /// The tree without the withheld files.
    visible: TreeId,
    /// The files that a filter or a conversion made, each with the id of its bytes on disk.
    converted: BTreeMap<String, String>,
}

pub struct Captured {
    pub tree: TreeId,
    /// What is in the folder, is not ignored, and is nothing that git can store.
    pub unreadable: Vec<String>,
    /// The changed files that would not come out of the tree as they went in.
    pub altered: Vec<String>,
}

pub struct CheckoutChanges {
    /// Files and whole folders that are not part of the tree, ignored ones included.
    pub added: BTreeSet<String>,
    /// Files of the tree that were changed or removed.
    pub modified: BTreeSet<String>,
}

impl Checkout {
    /// Lays out `tree` under the empty `folder`, without the `withheld` files.
    pub async fn create(
        repository: &Repository,
        tree: &TreeId,
        withheld: &[String],
        tag: Option<&str>,
        base_pack: Arc<BasePack>,
        folder: &Path,
    ) -> Result<Self> {
        let (index, tree) = (index_in(repository, folder)?, tree.to_owned());
        let (withheld, tag) = (withheld.to_vec(), tag.map(String::from));
        let manifest_path = folder.join(MANIFEST);
        in_background(move || {
            let repository = &index.repository;
            fs_err::create_dir_all(&index.work_tree)?;
            let visible = fill(&index, &tree, &withheld)?;
            // Git reads a pack much faster than the loose objects that the user may have.
            let kept = base_pack.kept();
            let check_out = index.git("checkout-index --all --index");
            repository.lend_objects_and(kept.map(KeptPack::objects), check_out).run()?;
            fs_err::create_dir_all(index.path_of(repository.prefix()))?;

            let files = repository.files(&tree)?;
            let manifest = CheckoutManifest {
                withheld: withheld
                    .iter()
                    .map(|path| (path.clone(), files.get(path).cloned()))
                    .collect(),
                converted: own_repository::create(&index, &visible, tag.as_deref(), kept)?,
                visible,
                tree,
            };
            base_pack.offer(&manifest.tree, &manifest.visible, &index.path_of(".git/objects"))?;
            fs_err::write(manifest_path, serde_json::json!(manifest).to_string())?;
            Ok(Self { index: index.into(), manifest: manifest.into() })
        })
        .await
    }

    /// Whether `folder` has a checkout that was completed.
    pub fn is_in(folder: &Path) -> bool {
        folder.join(MANIFEST).exists() && folder.join(FILES).is_dir()
    }

    /// The checkout that an earlier process made under `folder`. A ref must hold its tree.
    pub async fn reopen(repository: &Repository, folder: &Path) -> Result<Self> {
        let manifest: CheckoutManifest =
            serde_json::from_slice(&fs_err::read(folder.join(MANIFEST))?)
                .map_err(std::io::Error::from)?;
        let checkout =
            Self { index: index_in(repository, folder)?.into(), manifest: manifest.into() };
        // Our git, or the worker's, may have been killed while it had its index.
        remove(&checkout.index.file.with_extension("lock"))?;
        if !checkout.has_link_on_way_to(".git") {
            remove(&checkout.path_of(".git/index.lock"))?;
        }
        // No ref holds the visible tree, or what an earlier capture stored, so git may have pruned
        // them.
        let refill = |index: &Index, manifest: &CheckoutManifest| {
            let withheld: Vec<_> = manifest.withheld.iter().map(|(path, _)| path.clone()).collect();
            remove(&index.file)?;
            fill(index, &manifest.tree, &withheld)
        };
        checkout.in_background(refill).await?;
        Ok(checkout)
    }

    pub fn path(&self) -> &Path {
        &self.index.work_tree
    }

    async fn in_background<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Index, &CheckoutManifest) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Self { index, manifest } = self.clone();
        in_background(move || work(&index, &manifest)).await
    }

    /// The tree that the folder holds now, with the withheld files back as they were. Nothing is
    /// taken from the paths in `left_out`.
    pub async fn capture(&self, left_out: &[String]) -> Result<Captured> {
        let left_out: Vec<_> = left_out.iter().map(|path| format!("/{path}")).collect();
        self.in_background(move |index, manifest| {
            // Git stops at a file that it may not read, and passes over such a folder in silence.
            make_accessible(&index.work_tree, &GENERATED_FOLDERS)?;
            let mut not_added = index.add_all(&left_out)?;
            // Project generators run `git init`, and git would then skip everything they made.
            while !not_added.repositories.is_empty() {
                for folder in &not_added.repositories {
                    remove(&index.path_of(folder).join(".git"))?;
                }
                not_added = index.add_all(&left_out)?;
            }
            let mut tree = index.write_tree()?;
            let Conversions { untouched, altered } =
                conversions::find(index, manifest, &tree, &not_added.unreadable)?;
            let put_back = [manifest.withheld.clone(), untouched].concat();
            if !put_back.is_empty() {
                index.edit(&put_back, &tree)?;
                tree = index.write_tree()?;
            }
            Ok(Captured { tree, unreadable: not_added.unreadable, altered })
        })
        .await
    }

    /// How the folder differs from its tree.
    pub async fn changes_since_checkout(&self) -> Result<CheckoutChanges> {
        let list = "ls-files -z -t --others --directory --modified";
        let records = self.in_background(|index, _| index.git(list).records()).await?;
        let tagged = |tag| {
            records.iter().filter_map(|record| record.strip_prefix(tag)).map(String::from).collect()
        };
        Ok(CheckoutChanges { added: tagged("? "), modified: tagged("C ") })
    }

    /// Each file that is not in the tree, or was not captured, unless a pattern of `skipped`
    /// matches it.
    pub async fn added_files(&self, skipped: &[impl AsRef<str>]) -> Result<Vec<String>> {
        let flags: Vec<_> = skipped.iter().map(|p| format!("--exclude={}", p.as_ref())).collect();
        self.in_background(|index, _| index.git("ls-files -z --others").args(flags).records()).await
    }

    /// Where a file of the checkout is on disk.
    pub fn path_of(&self, name: &str) -> PathBuf {
        self.index.path_of(name)
    }

    /// The files are a worker's, so such a link could lead anywhere, and must not be followed.
    pub fn has_link_on_way_to(&self, name: &str) -> bool {
        self.path_of(name).ancestors().take_while(|part| *part != self.path()).any(Path::is_symlink)
    }

    /// Gives every file of the tree the present time.
    pub async fn touch(&self) -> Result<()> {
        self.in_background(|index, manifest| {
            // Without their recorded times, all files count as modified, and are written again.
            index.git("read-tree").args([&manifest.visible]).run()?;
            index.git("checkout-index --all --force --index").run()
        })
        .await
    }

    /// Gives the `changed` files the present time, and all others of the tree one long past, so that
    /// a build does only what the change calls for.
    pub async fn touch_only(&self, changed: BTreeSet<String>) -> Result<()> {
        self.in_background(move |index, manifest| {
            let files = index.repository.files(&manifest.visible)?;
            for (name, _) in files.iter().filter(|(_, entry)| entry.is_file()) {
                let time =
                    if changed.contains(name) { SystemTime::now() } else { UNIX_EPOCH + LONG_AGO };
                fs_err::File::open(index.path_of(name))?.file().set_modified(time)?;
            }
            index.git("update-index -q --refresh").run()
        })
        .await
    }

    /// Undoes what a command left behind, except for the additions to `keep`.
    pub async fn reset(&self, changes: CheckoutChanges, keep: &BTreeSet<String>) -> Result<()> {
        let unwanted = &changes.added - keep;
        if unwanted.is_empty() && changes.modified.is_empty() {
            return Ok(());
        }
        self.in_background(move |index, _| {
            // What is moved aside is gone at once, however much it holds.
            let aside = TempFolder::new_in(index.file.parent().unwrap_or(&index.file))?;
            for (number, name) in unwanted.iter().enumerate() {
                let path = index.path_of(name.trim_end_matches('/'));
                fs_err::rename(&path, aside.path().join(number.to_string()))
                    .or_else(|_| remove(&path))?;
            }
            if changes.modified.is_empty() {
                return Ok(());
            }
            index.git("checkout-index --all --force --index").run()
        })
        .await
    }
}

/// Gives an empty index the files of `tree` that are not `withheld`, and returns the tree of those.
fn fill(index: &Index, tree: &TreeId, withheld: &[String]) -> Result<TreeId> {
    let hidden: Vec<_> = withheld.iter().map(|path| (path.clone(), None)).collect();
    index.git("read-tree").args([tree]).run()?;
    index.edit(&hidden, tree)?;
    if hidden.is_empty() { index.repository.tree(tree) } else { index.write_tree() }
}

fn index_in(repository: &Repository, folder: &Path) -> Result<Index> {
    let settings = if cfg!(windows) { &SETTINGS[..1] } else { &SETTINGS };
    Ok(Index::over(repository, folder.join(FILES), folder.join("index"))?.with_settings(settings))
}
