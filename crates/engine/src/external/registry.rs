//! The repositories that interviews draw on, besides the one they are held in.

use std::path::{Path, PathBuf};

use ouroboros_core::event::{Registered, Registry};
use ouroboros_core::id::SessionId;
use ouroboros_core::log::OrLog;
use ouroboros_toolchains::is_generated_folder;

use crate::folders::entries;
use crate::{Engine, Error, Result};

const SESSION: &str = "registry";
const DEEPEST: usize = 3;

/// Every change returns the whole list as it then is.
#[derive(Clone, Copy)]
pub struct RepositoryRegistry<'a> {
    engine: &'a Engine,
}

impl Engine {
    pub fn registry(&self) -> RepositoryRegistry<'_> {
        RepositoryRegistry { engine: self }
    }
}

impl RepositoryRegistry<'_> {
    /// Those of Python Ouroboros, until the user changes the list here.
    pub fn list(self) -> Result<Vec<Registered>> {
        if let Some(own) = self.engine.journal.latest::<Registry>(&SessionId::new(SESSION))? {
            return Ok(own.repositories);
        }
        // A fault in its database must stop no interview.
        let original = self.engine.original().repositories();
        Ok(original.or_log("the repositories of Python Ouroboros are left out").unwrap_or_default())
    }

    /// Registers every git repository within a few levels of `root`.
    pub fn scan(self, root: &Path) -> Result<Vec<Registered>> {
        let found = repositories_in(&real_folder(root)?, DEEPEST);
        self.change(|all| {
            for path in found {
                find_or_add(all, path);
            }
            Ok(())
        })
    }

    pub fn register(
        self,
        path: &Path,
        name: Option<String>,
        desc: Option<String>,
        is_default: bool,
    ) -> Result<Vec<Registered>> {
        let path = self.engine.folders.project(&real_folder(path)?)?;
        self.change(|all| {
            let known = find_or_add(all, path);
            known.name = name.unwrap_or(known.name.clone());
            known.desc = desc.unwrap_or(known.desc.clone());
            known.is_default |= is_default;
            Ok(())
        })
    }

    /// Makes exactly these the defaults. Each is a number in the list, a name or a path.
    pub fn set_defaults(self, chosen: &[String]) -> Result<Vec<Registered>> {
        self.change(|all| {
            let places =
                chosen.iter().map(|typed| position_of(all, typed)).collect::<Result<Vec<_>>>()?;
            for (at, known) in all.iter_mut().enumerate() {
                known.is_default = places.contains(&at);
            }
            Ok(())
        })
    }

    pub fn unregister(self, typed: &str) -> Result<Vec<Registered>> {
        self.change(|all| {
            all.remove(position_of(all, typed)?);
            Ok(())
        })
    }

    fn change(
        self,
        change: impl FnOnce(&mut Vec<Registered>) -> Result<()>,
    ) -> Result<Vec<Registered>> {
        let session = self.engine.session(&SessionId::new(SESSION))?;
        let mut repositories = self.list()?;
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

fn find_or_add(all: &mut Vec<Registered>, path: PathBuf) -> &mut Registered {
    let at = all.iter().position(|known| known.path == path).unwrap_or(all.len());
    if at == all.len() {
        let name = path.file_name().unwrap_or_default().display().to_string();
        all.push(Registered { path, name, desc: String::new(), is_default: false });
    }
    &mut all[at]
}

fn position_of(all: &[Registered], typed: &str) -> Result<usize> {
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

/// It looks inside no repository but the one that it starts from, which may hold others.
fn repositories_in(folder: &Path, depth: usize) -> Vec<PathBuf> {
    if depth < DEEPEST && folder.join(".git").exists() {
        return vec![folder.into()];
    }
    let is_searched = |entry: &std::fs::DirEntry| {
        let name = entry.file_name().display().to_string();
        depth > 0
            && !name.starts_with('.')
            && !is_generated_folder(&name)
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
    };
    let beneath = entries(folder).filter(is_searched);
    let mut found: Vec<_> =
        beneath.flat_map(|entry| repositories_in(&entry.path(), depth - 1)).collect();
    found.extend(folder.join(".git").exists().then(|| folder.into()));
    found.sort();
    found
}
