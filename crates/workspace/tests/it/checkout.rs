use std::sync::Arc;

use ouroboros_workspace::{BasePack, Checkout, TempFolder};

use crate::project::{COMMIT, TestProject, sh, wait};

#[test]
fn a_checkout_has_neither_the_seed_nor_the_history() {
    let project = TestProject::new(&format!("echo secret >seed; echo a >a; {COMMIT}"));
    let work = project.work(
        "test ! -e seed; git fsck; test -z \"$(git status -s)\"
         test -z \"$(git log --all -p | grep secret)\"; echo forged >seed
         mkdir app; cd app; git init -q; echo x >made",
    );
    assert_eq!(project.changed_paths(&work), ["app/made"]);
}

#[test]
fn checkouts_that_share_the_bases_pack_are_whole_and_have_nothing_of_one_another() {
    let project = TestProject::new(&format!("echo secret >seed; echo a >a; echo b >b; {COMMIT}"));
    let (repository, scratch) = (&project.repository, TempFolder::new().unwrap());
    let work = project.work("echo private >a");
    let other = project.work("echo c >c").candidate;
    let pack = Arc::new(BasePack::new(repository.tree(&work.base).unwrap(), scratch.path().into()));

    let spoil = "chmod u+w .git/objects/pack/*; truncate -s 9 .git/objects/pack/*";
    for (commit, expected) in [
        (&work.candidate, "b private"),
        (&work.base, "a b"),
        (&work.candidate, "a b private"),
        (&work.base, "a b"),
        (&other, "a b c"),
    ] {
        let (tree, withheld) = (repository.tree(commit).unwrap(), ["seed".into()]);
        let place = TempFolder::new_in(scratch.path()).unwrap();
        let checkout =
            Checkout::create(repository, &tree, &withheld, None, pack.clone(), place.path());
        let script = format!(
            "git fsck >&2; test -z \"$(git status -s)\"
             git cat-file --batch-all-objects --batch | grep -axE '[a-z]+' | sort | xargs; {spoil}"
        );
        assert_eq!(sh(wait(checkout).unwrap().path(), &script).trim(), expected);
    }
}

#[test]
fn restoring_resetting_and_stashing_give_back_the_file_as_it_was_handed_over() {
    let filter = |clean: &str, smudge: &str| {
        format!(
            "echo 'f filter=x' >.gitattributes; git config filter.x.required true
             git config filter.x.clean '{clean}'; git config filter.x.smudge '{smudge}'"
        )
    };
    // This one's key is in the user's `.git`, by a path from their own folder.
    let keyed = filter("sh .git/key", "sh .git/key") + "; echo 'tr a-mn-z n-za-m' >.git/key";
    let salted = filter("date +%s%N$$; cat", "tail -n +2");
    for (conversion, content) in [
        (keyed.as_str(), r"plain\n"),
        (&salted, r"plain\n"),
        ("git config core.autocrlf true", r"one\r\ntwo\r\n"),
        ("mkdir -p .git/info; echo 'f eol=crlf' >.git/info/attributes", r"one\r\ntwo\r\n"),
        ("echo 'f working-tree-encoding=UTF-16LE' >.gitattributes", r"a\0\n\0"),
    ] {
        let project = TestProject::new(&format!(
            "git init -q; {conversion}; printf '{content}' >f; {COMMIT}"
        ));
        let work = project.work(&format!(
            "is_as_it_was() {{ printf '{content}' | cmp f -; test -z \"$(git status -s)\"; }}
             is_as_it_was; git fsck
             for undo in 'checkout -- f' 'restore f' 'reset --hard' stash; do
                 echo more >>f; git $undo; is_as_it_was
             done
             touch -d 2001-01-01 f; echo ok >done"
        ));
        assert_eq!(project.changed_paths(&work), ["done"], "{conversion}");
    }
}

#[test]
fn a_file_that_was_committed_unconverted_is_no_change_of_the_workers() {
    let project = TestProject::new(&format!(
        r"printf 'one\r\n' >f; touch -d 2001-01-01 f; {COMMIT}; echo 'f text' >.gitattributes"
    ));
    assert_eq!(project.changed_paths(&project.work("touch f done")), ["done"]);
}

#[test]
fn modes_and_links_are_captured_where_the_users_disk_has_neither() {
    let project = TestProject::new(&format!(
        "echo a >old; {COMMIT}; git config core.fileMode false; git config core.symlinks false"
    ));
    let work = project.work("echo b >new; chmod +x old new; ln -s old link");
    let files = project.repository.files(&work.candidate).unwrap();
    assert_eq!(files.values().map(|f| &f.mode).collect::<Vec<_>>(), ["120000", "100755", "100755"]);
}
