//! Ouroboros inside a user's agent: installing it there and undoing that, the skills, and what a
//! typed `ooo …` means.

mod artefact;
mod dispatch;
mod edit;
mod install;
mod skills;

pub use self::artefact::{ArtefactKind, Launcher};
pub use self::dispatch::dispatch;
pub use self::install::{
    ForeignEntries, HostFileChange, InstallMode, InstallOutcome, Installer, replace_file,
};
pub use self::skills::{SKILLS, Skill};
