use ouroboros_workspace::Error;

use crate::project::{COMMIT, STRIP_KEYS, TestProject, TestWork, sh};

#[test]
fn apply_merges_with_later_edits_and_can_be_repeated_and_undone() {
    let project = TestProject::new("seq 9 >n; echo x >gone");
    let work = project.work("seq 10 >n; rm gone; mkdir d; echo y >d/new");
    project.sh("seq 0 9 >n");
    let before = project.disk();
    assert_eq!(project.apply(&work).unwrap().files, ["d/new", "gone", "n"]);
    assert_eq!(project.sh("cat n d/new; ls -A"), project.sh("seq 0 10; printf 'y\nd\nn\n'"));
    assert!(project.apply(&work).unwrap().files.is_empty());
    assert_eq!(project.undo().unwrap(), ["d/new", "gone", "n"]);
    assert!(project.undo().unwrap().is_empty());
    assert_eq!(project.disk(), before);
}

#[test]
fn what_the_user_has_stays() {
    // What the user has before the work, the work, what they do meanwhile, and what must then hold.
    for (before, work, meanwhile, holds) in [
        ("chmod 600 a", "echo x >>a", "", "stat -c %a a | grep -x 600"),
        ("chmod 640 a", "chmod +x a", "", "stat -c %a a | grep -x 750"),
        ("chmod 400 a", "mv a moved", "", "stat -c %a moved | grep -x 400"),
        ("git config core.fileMode false; chmod 755 a", "echo x >>a", "", "test -x a"),
        ("git config core.fileMode false", "chmod +x a", "", "test -x a"),
        ("echo kept >d/x.log", "rm -r d", "", "test ! -e d/f; grep kept d/x.log"),
        ("mkdir -p e/empty", "echo x >e", "", "grep x e"),
        ("", "mv d e; ln -s e d", "", "test -L d; test -f e/f"),
        ("mkdir d/e; echo 1 >d/e/g", "rm -r d; ln -s d d", "", "test -L d"),
        ("", "rm a; mkdir a; echo x >a/f", "", "grep x a/f"),
        ("", "echo x >>a", "mv a moved", "test ! -e a; grep x moved"),
        ("", "echo x >d/new", "mv d e", "test ! -e d; grep x e/new"),
        ("", "mv d e", "echo mine >d/mine", "test -f e/f; grep mine d/mine"),
        ("echo 1 >u", "echo x >>u", "echo u >>.gitignore", "grep x u"),
        (
            "git update-index --skip-worktree a",
            "echo x >>a",
            "sed -i 1imine a",
            "grep x a; grep mine a",
        ),
        ("git sparse-checkout set none", "echo x >>d/f", "", "git status -s | grep 'M d/f'"),
        (
            "git config filter.strip.clean 'date +%N$$; cat'
             git config filter.strip.smudge 'sed 1d'
             echo mine >>s.cfg",
            "echo x >>s.cfg",
            "touch s.cfg",
            "grep mine s.cfg; grep x s.cfg",
        ),
        ("sed -i 2iKEY=1 s.cfg", "echo x >>s.cfg", "", "grep KEY=1 s.cfg; grep x s.cfg"),
        ("echo KEY=1 >>s.cfg", "echo x >>s.cfg", "", "grep KEY=1 s.cfg; grep x s.cfg"),
        (
            "echo 'a text' >>.gitattributes; sed -i 's/$/\\r/' a",
            "echo x >>a",
            "",
            "grep x a; test $(grep -c $'\\r' a) = 10",
        ),
        (
            "echo 1 >$'caf\\xe9'; echo 2 >$'\\xff\\n*'",
            "echo x >>caf*; rm $'\\xff'*; echo y >$'-\\xe9'",
            "",
            "grep x $'caf\\xe9'; grep y ./$'-\\xe9'; test ! -e $'\\xff\\n*'",
        ),
    ] {
        let project = usual_project(before);
        let made = project.work(work);
        project.sh(meanwhile);
        let (disk, index) = (project.disk(), project.sh("cksum .git/index"));
        project.apply(&made).unwrap_or_else(|error| panic!("{before} | {work}: {error}"));
        assert_eq!(project.sh("cksum .git/index"), index);
        project.sh(holds);
        project.undo().unwrap();
        assert_eq!(project.disk(), disk, "{before} | {work}");
    }
}

fn usual_project(then: &str) -> TestProject {
    TestProject::new(&format!(
        "{STRIP_KEYS}; echo '*.log' >.gitignore; seq 9 >a; mkdir d; seq 20 40 >d/f; seq 50 59 >s.cfg
         {COMMIT}\n{then}"
    ))
}

#[test]
fn a_refusal_names_its_file_and_writes_nothing() {
    for (work, meanwhile, kind, file) in [
        ("echo theirs >a", "echo ours >a", "Conflict", "a"),
        ("rm a", "echo ours >a", "Conflict", "a"),
        ("mkdir b; echo theirs >b/c", "echo ours >b", "Conflict", "b"),
        ("echo theirs >b", "echo ours >b; echo b >>.gitignore", "InTheWay", "b"),
        ("mkdir b; echo theirs >b/c", "echo ours >b; echo b >>.gitignore", "InTheWay", "b"),
        ("mkdir b; echo theirs >b/c", "ln -s d b; echo b >>.gitignore", "InTheWay", "b"),
        ("mv d e; ln -s e d", "mkdir d/deep; echo ours >d/deep/x.log", "InTheWay", "d/deep/x.log"),
        ("rm s.cfg", "echo KEY=1 >>s.cfg", "Unfiltered", "s.cfg"),
        ("echo new >s.cfg", "sed -i 3iKEY=1 s.cfg", "Unfiltered", "s.cfg"),
    ] {
        let project = usual_project("");
        let made = project.work(&format!("{work}; echo other >other"));
        project.sh(meanwhile);
        let before = project.disk();
        let refused = project.apply(&made).unwrap_err();
        assert_eq!(format!("{refused:?}"), format!("{kind}([{file:?}])"), "{work}");
        assert_eq!(project.disk(), before);
    }
}

#[test]
fn an_undo_never_takes_a_later_edit_with_it() {
    for (edit, refused) in [
        ("echo mine >>a", Some("a")),
        ("echo mine >>new/f", Some("new/f")),
        ("mkdir d; echo mine >d/f", Some("d/f")),
        ("chmod 600 a", Some("a")),
        ("echo mine >new/mine", None),
        ("rm -r new", None),
    ] {
        let project = usual_project("");
        project.apply(&project.work("echo x >>a; rm -r d; mkdir new; echo y >new/f")).unwrap();
        project.sh(edit);
        let edited = project.disk();
        match (project.undo(), refused) {
            (Err(Error::EditedSinceApply(files)), Some(file)) => {
                assert_eq!((files, project.disk()), (vec![file.into()], edited));
            }
            (Ok(_), None) => {
                assert_eq!(project.sh("git status -s -uno"), "");
                assert_eq!(project.disk().get("new/mine"), edited.get("new/mine"));
            }
            (undone, _) => panic!("{edit}: {undone:?}"),
        }
    }
}

#[test]
fn work_that_was_thrown_away_and_now_conflicts_is_not_said_to_be_there() {
    let project = usual_project("");
    let work = project.work("echo x >>a; echo 1 >first");
    project.apply(&work).unwrap();
    project.sh("git checkout -q .; rm first; echo other >>a");
    assert!(matches!(project.apply(&work), Err(Error::Conflict(files)) if files == ["a"]));
}

#[test]
fn a_sparse_file_is_sparse_again_after_an_undo() {
    let project = usual_project("git sparse-checkout set none");
    project.apply(&project.work("echo x >>d/f")).unwrap();
    project.sh("git status");
    project.undo().unwrap();
    assert_eq!(project.sh("git status -s; ls"), "a\ns.cfg\n");
}

#[cfg(target_os = "linux")]
#[test]
fn extended_attributes_stay() {
    let project = usual_project("");
    let (file, mut value) = (project.folder.join("a"), [0; 4]);
    rustix::fs::setxattr(&file, "user.tag", b"mine", rustix::fs::XattrFlags::empty()).unwrap();
    project.apply(&project.work("echo x >>a")).unwrap();
    assert_eq!(rustix::fs::getxattr(&file, "user.tag", &mut value[..]), Ok(4));
    assert_eq!(&value, b"mine");
}

#[test]
fn applying_again_brings_what_is_new_or_what_the_user_has_thrown_away() {
    for (meanwhile, more_work, written) in [
        ("sed -i s/^x/mine/ a; rm first", "echo 2 >second", &["second"][..]),
        ("git add -A; git commit -qm m", "sed -i s/^x/y/ a", &["a"]),
        ("git checkout -q .; rm first", "echo 2 >second", &["a", "first", "second"]),
        ("git stash -q", "", &["a"]),
        ("sed -i s/^x/mine/ a", "", &[]),
    ] {
        let project = usual_project("");
        let first = project.work("echo x >>a; echo 1 >first");
        project.apply(&first).unwrap();
        project.sh(meanwhile);
        let before = project.disk();
        let candidate = project.change(&first.candidate, |folder| drop(sh(folder, more_work)));
        assert_eq!(project.apply(&TestWork { candidate, ..first }).unwrap().files, written);
        if !written.is_empty() {
            project.undo().unwrap();
        }
        assert_eq!(project.disk(), before, "{meanwhile}");
    }
}
