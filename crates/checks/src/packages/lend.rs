//! Makes installed packages appear in a checkout, and tells its tools where they are.

use std::sync::Arc;

use ouroboros_toolchains::environment::{self, PackageFolderPlace};
use ouroboros_toolchains::{ProjectFolder, file_name, project_folders};
use ouroboros_workspace::{Mount, TreeFiles};

use super::PackageStore;
use crate::Result;
use crate::config::CheckoutConfig;
use crate::prepared_checkout::{PreparedCheckout, SearchPath, has_content, tracks};

/// Lends what the stores have filled, and the user's own folders wherever no store stands in.
pub(super) async fn lend_packages(
    config: &CheckoutConfig,
    tree: &TreeFiles<'_>,
    stores: &[Arc<PackageStore>],
    prepared: &mut PreparedCheckout,
) -> Result<()> {
    let mut borrowed = borrowed_from_user(config, tree)?;
    for store in stores {
        for folder in &store.filled_folders {
            let (installed, path) = (store.path_of_filled(folder), config.repository_path(folder));
            if installed.is_dir() {
                prepared.lend(config, tree, &installed, &path).await?;
            }
            // After a failure the user's are the best there is, and a check may do without the rest.
            borrowed.retain(|users| *users != path || !store.failures.is_empty());
        }
    }
    for path in borrowed {
        prepared.lend(config, tree, &config.users_file(&path), &path).await?;
    }
    Ok(())
}

/// Sets the variables by which tools find the packages, their programs and the project's own code.
pub(super) fn set_search_paths(
    config: &CheckoutConfig,
    tree: &TreeFiles<'_>,
    stores: &[Arc<PackageStore>],
    prepared: &mut PreparedCheckout,
) -> Result<()> {
    let base = config.tree(&config.base)?;
    let mut all_import_paths = Vec::new();
    for path in project_folders(tree).into_iter().rev() {
        let folder = ProjectFolder::new(tree, &path);
        let place = prepared.project_folder().join(&path);

        let mut search_paths = Vec::new();
        for packages in environment::package_folders() {
            let own = config.repository_path(&folder.path_of(packages.name));
            // The project's `setup` may be about to make it, but programs of the tree never count.
            let is_installed =
                prepared.lent.contains(&own) || prepared.has_setup && !tracks(tree, &own);
            if let Some(programs) = packages.programs.filter(|_| is_installed) {
                search_paths
                    .push(SearchPath::new("PATH", place.join(packages.name).join(programs)));
            }
        }
        for store in stores.iter().filter(|store| store.project == path) {
            search_paths.extend(mount_store(store, prepared));
        }
        for import in environment::import_paths(&ProjectFolder::new(&base, &path), &folder) {
            let import_path = SearchPath::new(import.variable, place.join(import.folder));
            // A project's whole folder has names such as `tests`, which other projects have too.
            if folder.is_root() || import.folder != "." {
                all_import_paths.push(import_path.clone());
            }
            search_paths.push(import_path);
        }

        // The members of a workspace import one another.
        if folder.is_root() {
            search_paths.retain(|own| !all_import_paths.contains(own));
            search_paths.append(&mut all_import_paths);
        }
        prepared.search_paths.insert(path, search_paths);
    }
    Ok(())
}

/// Lets the checkout read what a store holds outside the tree, and returns the ways to it.
fn mount_store(store: &PackageStore, prepared: &mut PreparedCheckout) -> Vec<SearchPath> {
    let mut search_paths = Vec::new();
    for tools in environment::all() {
        for packages in tools.stores {
            let path = store.path().join(packages.folder);
            if path.is_dir() && !path.is_symlink() {
                search_paths.push(SearchPath::new(packages.variable, path.clone()));
                prepared.policy.lent.push(Mount { source: path.clone(), target: path });
            }
        }
        let programs = tools.store_programs.map(|programs| store.path().join(programs));
        search_paths
            .extend(programs.filter(|at| at.exists()).map(|at| SearchPath::new("PATH", at)));
    }
    search_paths
}

/// What the user's folder has and git does not, by its path from the repository's root: installed
/// packages, what their install generated, the files that the user lists, and submodules.
pub(crate) fn borrowed_from_user(
    config: &CheckoutConfig,
    tree: &TreeFiles<'_>,
) -> Result<Vec<String>> {
    let base = config.tree(&config.base)?;
    let mut in_project = config.allowances.files.clone();
    for path in project_folders(tree) {
        // Only the base may say what is generated, or work could name any ignored file.
        let folder = ProjectFolder::new(&base, &path);
        let generated = environment::generated_files(&folder)?;
        in_project.extend(generated.iter().map(|name| folder.path_of(name)));
        let own = environment::package_folders()
            .filter(|packages| packages.place == PackageFolderPlace::ProjectFolder);
        in_project.extend(own.map(|packages| folder.path_of(packages.name)));
    }

    let mut paths: Vec<_> = in_project.iter().map(|path| config.repository_path(path)).collect();
    for packages in environment::package_folders() {
        let PackageFolderPlace::BesideEach(manifest) = packages.place else { continue };
        for (path, _) in tree.files("").filter(|(path, _)| file_name(path) == manifest) {
            paths.push(format!("{}{}", path.trim_end_matches(manifest), packages.name));
        }
    }
    // A file that the work has deleted is not brought back.
    paths.retain(|path| {
        !tracks(tree, path) && !tracks(&base, path) && config.users_file(path).exists()
    });

    // A submodule that was never initialised has nothing to lend.
    let submodules = tree.submodules().into_iter();
    paths.extend(submodules.filter(|path| has_content(&config.users_file(path))));
    Ok(paths)
}
