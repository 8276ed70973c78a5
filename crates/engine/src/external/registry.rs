//! The repositories that interviews draw on, besides the one they are held in.

use std::path::{Path, PathBuf};

use ouroboros_core::event::{Registered, Registry};
use ouroboros_toolchains::is_generated_folder;

use crate::{Engine, Error, Result};

const SESSION: &str = "registry";
const DEEPEST: usize = 3;

impl Engine {
    /// Those of Python Ouroboros, until the user changes the list here. Its faults stop no interview.
    pub fn repositories(&self) -> Result<Vec<Registered>> {
        let own = self.journal.latest::<Registry>(SESSION)?;
        Ok(own.map_or_else(
            || self.original_repositories().unwrap_or_default(),
            |own| own.repositories,
        ))
    }

    /// Registers every git repository within a few levels of `root`.
    pub fn scan(&self, root: &Path) -> Result<Vec<Registered>> {
        let found = repositories_in(&real_folder(root)?, DEEPEST);
        self.change_registry(|all| {
            for path in found {
                entry(all, path);
            }
            Ok(())
        })
    }

    pub fn register(
        &self,
        path: &Path,
        name: Option<String>,
        desc: Option<String>,
        is_default: bool,
    ) -> Result<Vec<Registered>> {
        let path = self.project_folder(&real_folder(path)?)?;
        self.change_registry(|all| {
            let known = entry(all, path);
            known.name = name.unwrap_or(known.name.clone());
            known.desc = desc.unwrap_or(known.desc.clone());
            known.is_default |= is_default;
            Ok(())
        })
    }

    /// Makes exactly these the defaults. Each is a number in the list, a name or a path.
    pub fn set_defaults(&self, chosen: &[String]) -> Result<Vec<Registered>> {
        self.change_registry(|all| {
            let places =
                chosen.iter().map(|typed| place(all, typed)).collect::<Result<Vec<_>>>()?;
            all.iter_mut()
                .enumerate()
                .for_each(|(at, known)| known.is_default = places.contains(&at));
            Ok(())
        })
    }

    pub fn unregister(&self, typed: &str) -> Result<Vec<Registered>> {
        self.change_registry(|all| place(all, typed).map(|at| drop(all.remove(at))))
    }

    fn change_registry(
        &self,
        change: impl FnOnce(&mut Vec<Registered>) -> Result<()>,
    ) -> Result<Vec<Registered>> {
        let session = self.session(SESSION)?;
        let mut repositories = self.repositories()?;
        change(&mut repositories)?;
        session.note(Registry { repositories: repositories.clone() })?;
        Ok(repositories)
    }
}

fn real_folder(path: &Path) -> Result<PathBuf> {
    let real = path.canonicalize().ok().filter(|real| real.is_dir());
    real.ok_or_else(|| {
        Error::input(format!("{} is not a folder", path.display()), "Check the path.")
    })
}

fn entry(all: &mut Vec<Registered>, path: PathBuf) -> &mut Registered {
    let at = all.iter().position(|known| known.path == path).unwrap_or(all.len());
    if at == all.len() {
        let name = path.file_name().unwrap_or_default().display().to_string();
        all.push(Registered { path, name, desc: String::new(), is_default: false });
    }
    &mut all[at]
}

fn place(all: &[Registered], typed: &str) -> Result<usize> {
    let path = Path::new(typed).canonicalize().unwrap_or_else(|_| typed.into());
    let is_meant =
        |at: &usize| typed.parse() == Ok(at + 1) || all[*at].name == typed || all[*at].path == path;
    match (0..all.len()).filter(is_meant).collect::<Vec<_>>()[..] {
        [at] => Ok(at),
        _ => Err(Error::input(
            format!("`{typed}` is not one registered repository"),
            "Give its number in `ouroboros brownfield list`.",
        )),
    }
}

fn repositories_in(folder: &Path, depth: usize) -> Vec<PathBuf> {
    if depth < DEEPEST && folder.join(".git").exists() {
        return vec![folder.into()];
    }
    let is_open = |entry: &std::fs::DirEntry| {
        let name = entry.file_name().display().to_string();
        depth > 0
            && !name.starts_with('.')
            && !is_generated_folder(&name)
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
    };
    let beneath = folder.read_dir().into_iter().flatten().flatten().filter(is_open);
    let mut found: Vec<_> =
        beneath.flat_map(|entry| repositories_in(&entry.path(), depth - 1)).collect();
    found.extend(folder.join(".git").exists().then(|| folder.into()));
    found.sort();
    found
}
