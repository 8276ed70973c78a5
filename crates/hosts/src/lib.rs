//! Ouroboros inside a user's agent: installing it there and undoing that, the skills, and typed `ooo …`.

mod dispatch;
mod edit;
mod install;
mod skills;
mod target;

pub use self::dispatch::dispatch;
pub use self::install::{Change, Installer, Outcome, replace};
pub use self::skills::{SKILLS, Skill};
pub use self::target::Launcher;
