//! Git as the user would run it: with their identity, their hooks and their key.
//!
//! Everywhere else we keep all three away from it.

mod commit;
mod head;
mod hooks;
mod push;

pub use self::commit::NewCommit;
pub use self::head::IndexUpdate;
pub use self::push::UsersRemote;
