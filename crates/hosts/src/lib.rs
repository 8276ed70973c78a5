//! Ouroboros inside a user's agent: the skills, and what typed `ooo …` means.

mod dispatch;
mod skills;

pub use self::dispatch::dispatch;
pub use self::skills::{SKILLS, Skill};
