//! What can go wrong with git and with files. Each message has a cause, and then a hint.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use ouroboros_core::text;

const LISTED_FILES: usize = 20;
const SHOWN_REFUSAL: usize = 3_000;
const FREE_SPACE: &str = "Free some space, and try again.";
const ALLOW_ACCESS: &str = "Give yourself access to it, and try again.";
const DISK_FULL: [&str; 3] = ["no space left", "out of diskspace", "quota exceeded"];

/// A failure that git's message can be recognised as.
struct GitFault {
    /// Any one of these is enough. Git is run with `LC_ALL=C`, so they are the same everywhere.
    words: &'static [&'static str],
    cause: &'static str,
    hint: &'static str,
}

const UNKNOWN_GIT_FAULT: GitFault = GitFault {
    words: &[],
    cause: "git has failed",
    hint: "See whether `git status` works in the project's folder.",
};

/// The first that fits is used.
const GIT_FAULTS: [GitFault; 10] = [
    GitFault { words: &DISK_FULL, cause: "the disk is full", hint: FREE_SPACE },
    GitFault {
        words: &["dubious ownership"],
        cause: "the repository belongs to another user",
        hint: "Run this as its owner, or trust it with `git config --global --add \
               safe.directory FOLDER`.",
    },
    GitFault {
        words: &["filter", "git-lfs"],
        cause: "a filter of this repository, such as Git LFS, has failed",
        hint: "Install or unlock what the filter needs, so that `git status` and `git checkout` \
               work here.",
    },
    GitFault {
        words: &[
            "permission denied",
            "insufficient permission",
            "read-only file",
            "unable to create dir",
        ],
        cause: "git may not read or write a file",
        hint: ALLOW_ACCESS,
    },
    // Git leaves out the reason when a write is cut short.
    GitFault {
        words: &["unable to write"],
        cause: "a file could not be written, as on a full disk",
        hint: FREE_SPACE,
    },
    GitFault {
        words: &[".lock': file exists"],
        cause: "another git process holds a lock, or has left one behind",
        hint: "Wait for it to end. If none is running, delete that `.lock` file.",
    },
    GitFault {
        words: &["exists; cannot create"],
        cause: "a branch is in the way of the one for this run",
        hint: "Give it another name with `git branch -m OLD NEW`.",
    },
    GitFault {
        words: &["promisor", "could not read from remote", "unable to access"],
        cause: "the remote that has this repository's files cannot be reached",
        hint: "Check that `git fetch` works here.",
    },
    GitFault {
        words: &["corrupt", "is empty", "bad signature", "index file"],
        cause: "the repository is damaged",
        hint: "`git fsck` and `git status` show where.",
    },
    GitFault {
        words: &[
            "bad object",
            "bad file",
            "bad revision",
            "needed a single revision",
            "not a tree",
            "valid object",
        ],
        cause: "a commit that is needed is no longer in the repository",
        hint: "If `ouroboros cleanup` has removed this run, or the repository was cloned anew, \
               start a new run.",
    },
];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("git cannot be started: {0}\nInstall git and put it on PATH.")]
    NoGit(io::Error),
    #[error("{0} is too old to merge without touching your files\nInstall git 2.38 or later.")]
    OldGit(String),
    #[error("{}", explain_git(.command, .message))]
    Git { command: String, message: String },
    #[error("{cause}\nCheck the address, and that git reaches it without asking for a password.")]
    Remote { cause: String },
    #[error(
        "no git repository tracks {} any longer\nPut its `.git` back, or start a new run.",
        .0.display()
    )]
    Untracked(PathBuf),
    #[error(
        "the history in {} is gone\n`ouroboros cleanup` removes it. Start a new run.",
        .0.display()
    )]
    NoHistory(PathBuf),
    #[error(
        "these files have changed in a way that conflicts: {}\nNothing was written.",
        list(.0)
    )]
    Conflict(Vec<String>),
    #[error(
        "git does not know your name and address\nNothing was written. Set them with `git config \
         user.name NAME` and `git config user.email ADDRESS`."
    )]
    NoIdentity,
    #[error(
        "a {0} is under way in this repository\nNothing was written. Finish or abort it first."
    )]
    OperationUnderWay(&'static str),
    #[error(
        "you have staged changes that conflict with the work, and that only your index holds: {}\n\
         Nothing was written. Commit or unstage them, and try again.",
        list(.0)
    )]
    StagedInTheWay(Vec<String>),
    /// A hook, a key or a remote of the user's has said no.
    #[error("{cause}:\n{said}\nYour files, index and branches are as they were. {hint}")]
    Refused { cause: String, said: String, hint: &'static str },
    #[error(
        "these files of yours are in no commit, and stand where others must go: {}\nNothing was \
         written. Move them elsewhere, and try again.",
        list(.0)
    )]
    InTheWay(Vec<String>),
    #[error(
        "these files hold something that git's filters keep out of commits, and the work would \
         destroy it: {}\nNothing was written. Move them elsewhere, let `git restore FILE` make \
         them anew, and try again.",
        list(.0)
    )]
    Unfiltered(Vec<String>),
    #[error(
        "these files were edited after the apply: {}\nNothing was written. Take those edits \
         back, or undo the work by hand.",
        list(.0)
    )]
    EditedSinceApply(Vec<String>),
    #[error("{cause}\nYour files are as they were. {}", hint(.cause))]
    NotWritten { cause: io::Error },
    #[error(
        "{cause}\nOnly some files were written, and what they held is kept. Remove the cause. \
         Then `ouroboros apply {run}` finishes, and `ouroboros apply {run} --undo` restores."
    )]
    PartlyWritten { run: String, cause: io::Error },
    #[error("{0}\n{hint}", hint = hint(.0))]
    Io(#[from] io::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// The same fault, for a command whose failure lies with a repository elsewhere.
    pub(crate) fn of_remote(self) -> Self {
        let Self::Git { command, message } = self else { return self };
        let subcommand = command.split(' ').next().unwrap_or_default();
        let said = message.lines().next().unwrap_or_default();
        Self::Remote { cause: format!("`git {subcommand}` failed: {said}") }
    }

    /// The same fault, for a command whose whole output is what the user needs to read.
    pub(crate) fn refusal(self, cause: &str, hint: &'static str) -> Self {
        let Self::Git { message, .. } = self else { return self };
        let said = text::clip(&message, SHOWN_REFUSAL)
            .lines()
            .map(|line| format!("  {line}"))
            .collect::<Vec<_>>();
        Self::Refused { cause: cause.into(), said: said.join("\n"), hint }
    }

    /// Whether git has refused a file, as opposed to being unable to store any.
    pub(crate) fn may_be_about_one_file(&self) -> bool {
        let Self::Git { message, .. } = self else { return false };
        let general =
            ["insufficient permission", "read-only file", "unable to write", ".lock", "signal: "];
        !DISK_FULL.iter().chain(&general).any(|words| message.to_lowercase().contains(words))
    }
}

fn explain_git(command: &str, message: &str) -> String {
    let lowered = message.to_lowercase();
    let fits = |fault: &&GitFault| fault.words.iter().any(|words| lowered.contains(words));
    let GitFault { cause, hint, .. } = GIT_FAULTS.iter().find(fits).unwrap_or(&UNKNOWN_GIT_FAULT);

    let subcommand = command.split(' ').next().unwrap_or_default();
    let said: Vec<_> = message.lines().map(str::trim).filter(|l| !l.is_empty()).take(3).collect();
    format!("{cause} (`git {subcommand}` says: {})\n{hint}", said.join("; "))
}

fn hint(error: &io::Error) -> &'static str {
    match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => FREE_SPACE,
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => ALLOW_ACCESS,
        _ => "Remove the cause, and try again.",
    }
}

fn list(files: &[String]) -> String {
    match files.split_at(files.len().min(LISTED_FILES)) {
        (all, []) => all.join(", "),
        (some, rest) => format!("{} and {} more", some.join(", "), rest.len()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_git_error_has_a_cause_and_a_hint() {
        for (message, cause) in [
            ("fatal: unable to write loose object file: No space left on device", "disk is full"),
            ("error: unable to write file 'z'", "full disk"),
            ("fatal: detected dubious ownership in repository at '/p'", "another user"),
            ("fatal: x.bin: smudge filter lfs failed", "a filter"),
            ("error: insufficient permission for adding an object", "may not read or write"),
            ("fatal: Unable to create '/p/.git/packed-refs.lock': File exists.", "holds a lock"),
            ("fatal: 'refs/heads/ooo' exists; cannot create 'refs/heads/ooo/1'", "in the way"),
            ("fatal: could not fetch 1234 from promisor remote", "cannot be reached"),
            ("fatal: Needed a single revision", "no longer in the repository"),
            ("fatal: something\nnew", "git has failed"),
        ] {
            let explained = super::explain_git("some-command --flag", message);
            let lines: Vec<_> = explained.lines().collect();
            assert!(lines.len() == 2 && lines[0].contains(cause), "{explained}");
        }
    }
}
