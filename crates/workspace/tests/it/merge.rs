use ouroboros_core::id::CommitId;
use ouroboros_workspace::Merged;

use crate::project::{COMMIT, TestProject, sh};

struct Sides {
    project: TestProject,
    ours: CommitId,
    theirs: CommitId,
    merged: Merged,
}

fn merge(ours: &str, theirs: &str) -> Sides {
    let project = TestProject::new(&format!(
        "mkdir d; seq 20 >d/a; seq 30 50 >d/b
         printf '<<<<<<< merged\n>>>>>>> yours\n' >manual; {COMMIT}"
    ));
    let (ours, theirs) = (project.work(ours), project.work(theirs));
    let merged = project.repository.merge(&ours.base, &ours.candidate, &theirs.candidate).unwrap();
    Sides { project, ours: ours.candidate, theirs: theirs.candidate, merged }
}

#[test]
fn a_merge_follows_renames() {
    for (ours, theirs, file, line) in [
        ("mv d/a moved", "echo new >>d/a", "moved", "new"),
        ("echo new >>d/a", "mv d/a moved", "moved", "new"),
        ("mv d e", "echo new >d/c", "e/c", "new"),
        ("mkdir x y; mv d/a x; mv d/b y", "echo new >d/c", "d/c", "new"),
    ] {
        let Sides { project, merged, .. } = merge(ours, theirs);
        assert_eq!(merged.conflicts, [""; 0], "{ours} | {theirs}");
        assert_eq!(project.sh(&format!("git show {}:{file} | tail -1", merged.tree)).trim(), line);
    }
}

#[test]
fn a_conflict_is_open_only_while_what_the_merge_made_is_left() {
    let append = ("echo 1 >>manual", "echo 2 >>manual");
    let displace = ("mkdir x; echo 1 >x/f", "echo 2 >x");
    for ((ours, theirs), resolution, open) in [
        (append, "echo 3 >>manual", 1),
        (append, "sed -i '/^<.*-0-g/d' manual", 1),
        (append, "sed -i '/-0-g/d; /^=======$/d' manual", 0),
        (append, "rm manual", 0),
        (displace, "true", 1),
        (displace, "mv x~* y", 0),
        (("rm d/a", "echo 2 >>d/a"), "true", 0),
    ] {
        let sides = merge(ours, theirs);
        let repository = &sides.project.repository;
        assert_eq!(sides.merged.conflicts.len(), 1);
        let marked = repository.commit(&sides.merged.tree, None, "Both sides").unwrap();
        let resolved = sides.project.change(&marked, |folder| drop(sh(folder, resolution)));
        let resolved = repository.tree(&resolved).unwrap();
        let still =
            repository.open_conflicts(&sides.merged, [&sides.ours, &sides.theirs], &resolved);
        assert_eq!(still.unwrap().len(), open, "{resolution}");
    }
}
