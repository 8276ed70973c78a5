//! Any tree, any change, stopped anywhere. `APPLY_CASES` sets how many are drawn.

use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ouroboros_workspace::{Error, FilesLock, name, removals_done, remove};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::project::{COMMIT, Disk, STRIP_KEYS, TestProject, TestWork, sh, undo_with, wait};

/// There are few, so that paths often meet. One is filtered, and one is ignored.
const NAMES: [&str; 7] = ["a", "d", "s.cfg", "x.log", "caf\u{fffd}E9", "-a *\n\"", "한"];
const CONTENT_OF_THE_USER: &str = "mine";

#[derive(Debug, Clone)]
enum FileEdit {
    Write,
    Append,
    Remove,
    Link,
    Folder,
    Mode(u32),
    MoveTo(String),
}

#[derive(Debug, Clone, Copy)]
enum Interruption {
    Kill,
    /// As on a full disk.
    Fault,
    /// A fault, and then a kill this far into the rollback.
    KillInRollback(usize),
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Operation {
    Apply,
    Undo,
}

fn path() -> impl Strategy<Value = String> {
    (vec(select(&NAMES[..2]), 0..3), select(&NAMES[..]))
        .prop_map(|(folders, file)| [folders, vec![file]].concat().join("/"))
}

/// Each is made to a file that is there, if it has an index, and otherwise at its own path.
fn edits(
    count: std::ops::Range<usize>,
) -> impl Strategy<Value = Vec<(Option<Index>, String, FileEdit)>> {
    let edit = prop_oneof![
        4 => Just(FileEdit::Write),
        4 => Just(FileEdit::Append),
        2 => Just(FileEdit::Remove),
        1 => Just(FileEdit::Link),
        1 => Just(FileEdit::Folder),
        2 => select(&[0o600, 0o640, 0o700, 0o755][..]).prop_map(FileEdit::Mode),
        1 => path().prop_map(FileEdit::MoveTo),
    ];
    vec((any::<Option<Index>>(), path(), edit), count)
}

/// Makes the edits as `author`, who signs each line that they write with a number of its own.
fn make(root: &Path, edits: &[(Option<Index>, String, FileEdit)], author: &str) {
    for (number, (existing, own_path, edit)) in edits.iter().enumerate() {
        let found = sh(root, r"find . -mindepth 1 -name '.git*' -prune -o -print0 | sort -z");
        let found: Vec<_> = found.split_terminator('\0').collect();
        let existing = existing.filter(|_| !found.is_empty()).map(|index| *index.get(&found));
        let path = root.join(name::to_path(existing.unwrap_or(own_path)));
        let line = format!("{author} {number}");
        let make_room = |path: &Path| {
            for above in path.ancestors().skip(1).take_while(|above| *above != root) {
                if above.is_symlink() || above.is_file() {
                    remove(above).unwrap();
                }
            }
            remove(path).unwrap();
            fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        };
        let is_real = path.canonicalize().is_ok_and(|real| real == path);
        match edit {
            FileEdit::Append if is_real && path.is_file() => {
                let old = fs_err::read_to_string(&path).unwrap();
                // The worker adds at the end and the user at the start, so most of these merge.
                let new = match author {
                    "worker" => format!("{old}{line}\n"),
                    _ => format!("{line}\nKEY={line}\n{old}"),
                };
                fs_err::write(&path, new).unwrap();
            }
            FileEdit::Mode(mode) if is_real => {
                let mode = if path.is_dir() { mode | 0o700 } else { *mode };
                fs_err::set_permissions(&path, PermissionsExt::from_mode(mode)).unwrap();
            }
            FileEdit::MoveTo(target) if is_real => {
                let (aside, target) = (root.join("aside"), root.join(name::to_path(target)));
                fs_err::rename(&path, &aside).unwrap();
                make_room(&target);
                fs_err::rename(aside, target).unwrap();
            }
            _ => {
                make_room(&path);
                match edit {
                    FileEdit::Remove => {}
                    FileEdit::Link => symlink("d", &path).unwrap(),
                    FileEdit::Folder => fs_err::create_dir(&path).unwrap(),
                    _ => fs_err::write(&path, format!("{line}\n").repeat(5)).unwrap(),
                }
            }
        }
    }
}

/// A lock whose checkpoint number `at` stops the writing, and the count of those that were reached.
fn stopping(project: &TestProject, at: usize, how: Interruption) -> (FilesLock, Arc<AtomicUsize>) {
    let reached = Arc::new(AtomicUsize::new(0));
    let counter = reached.clone();
    // Nothing that writes the user's files acts when it is dropped, so unwinding leaves what a kill
    // does.
    let kill = || resume_unwind(Box::new("killed"));
    let lock = project.lock().with_checkpoint(move || {
        match (counter.fetch_add(1, Ordering::Relaxed).checked_sub(at), how) {
            (None, _) => Ok(()),
            (Some(_), Interruption::Kill) => kill(),
            (Some(since), Interruption::KillInRollback(later)) if since > later => kill(),
            (Some(_), _) => Err(io::ErrorKind::StorageFull.into()),
        }
    });
    (lock, reached)
}

/// The lines that only the user wrote. No commit holds those that are ignored, filtered or new.
fn users_lines(disk: &Disk) -> Vec<&str> {
    let lines = disk.values().flat_map(|(_, content)| content.lines());
    lines.filter(|line| line.contains(CONTENT_OF_THE_USER)).collect()
}

/// Everything that the user's files and the store of kept files hold.
fn everywhere(project: &TestProject) -> String {
    wait(removals_done());
    project.sh("find . -path ./.git/objects -prune -o -type f -exec cat {} +")
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("APPLY_CASES").map_or(60, |cases| cases.parse().unwrap()),
        rng_seed: RngSeed::Fixed(15),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_byte_is_lost_and_the_next_call_ends_in_one_of_two_states(
        (committed, staged, unstaged) in (edits(4..12), edits(0..3), edits(0..4)),
        (worked, meanwhile) in (edits(2..8), edits(0..4)),
        stops in vec(
            (
                select(&[Operation::Apply, Operation::Undo][..]),
                any::<Index>(),
                prop_oneof![
                    Just(Interruption::Kill),
                    Just(Interruption::Fault),
                    (0..8_usize).prop_map(Interruption::KillInRollback),
                ],
                select(&[Operation::Apply, Operation::Undo][..]),
            ),
            4,
        ),
    ) {
        let project = TestProject::made_by(|folder| {
            let folder = &folder.canonicalize().unwrap();
            sh(folder, &format!("{STRIP_KEYS}; echo '*.log' >.gitignore"));
            make(folder, &committed, "committed");
            sh(folder, COMMIT);
            make(folder, &staged, "staged");
            sh(folder, "git add -A");
            make(folder, &unstaged, "unstaged");
        });
        let base = project.repository.snapshot().unwrap().commit;
        let candidate = project.change(&base, |folder| make(folder, &worked, "worker"));
        let work = TestWork { base, candidate };
        make(&project.folder.canonicalize().unwrap(), &meanwhile, CONTENT_OF_THE_USER);
        let (before, index) = (project.disk(), project.sh("cksum .git/index"));

        // A first round that nothing stops shows the two states, and how many points each call has.
        let (lock, reached) = stopping(&project, usize::MAX, Interruption::Kill);
        if let Err(refusal) = project.apply_with(&lock, &work) {
            let is_refusal =
                matches!(refusal, Error::Conflict(_) | Error::InTheWay(_) | Error::Unfiltered(_));
            prop_assert!(is_refusal, "{refusal}");
            println!("refused: {refusal:?}");
            prop_assert_eq!(project.disk(), before);
            return Ok(());
        }
        let (after, points_of_apply) = (project.disk(), reached.swap(0, Ordering::Relaxed));
        for line in users_lines(&before) {
            prop_assert!(users_lines(&after).contains(&line), "`{line}` is gone");
        }
        for (path, (_, content)) in &before {
            let is_ignored = path.split('/').any(|part| part == "x.log");
            let is_tracked = project.repository.files(&work.base).unwrap().contains_key(path);
            if is_ignored && !is_tracked && !content.is_empty() {
                prop_assert_eq!(after.get(path), before.get(path), "{} is ignored", path);
            }
        }
        undo_with(&lock).unwrap();
        prop_assert_eq!(&project.disk(), &before);
        let points_of_undo = reached.load(Ordering::Relaxed);
        drop(lock);
        println!("applied with {points_of_apply} points, and undone with {points_of_undo}");

        for (stopped, point, how, next) in stops.into_iter().filter(|_| before != after) {
            let (start, points) = match stopped {
                Operation::Apply => (project.undo().map(|_| &before), points_of_apply),
                Operation::Undo => (project.apply(&work).map(|_| &after), points_of_undo),
            };
            let (start, (lock, _)) = (start.unwrap(), stopping(&project, point.index(points), how));
            let ended = catch_unwind(AssertUnwindSafe(|| match stopped {
                Operation::Apply => project.apply_with(&lock, &work).map(drop),
                Operation::Undo => undo_with(&lock).map(drop),
            }));
            drop(lock);
            if let Ok(ended) = ended {
                prop_assert!(matches!(ended, Err(Error::NotWritten { .. })), "{ended:?}");
                prop_assert_eq!(&project.disk(), start);
            }
            let kept = everywhere(&project);
            let files = before.iter().filter(|(_, (mode, _))| mode.starts_with("100"));
            for (path, (_, content)) in files {
                prop_assert!(kept.contains(content), "what {path} held is nowhere");
            }
            let end = match next {
                Operation::Apply => project.apply(&work).map(|_| &after),
                Operation::Undo => project.undo().map(|_| &before),
            };
            prop_assert_eq!(&project.disk(), end.unwrap());
        }
        prop_assert_eq!(project.sh("cksum .git/index"), index);
    }
}
