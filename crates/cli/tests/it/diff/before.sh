#!/usr/bin/env bash
# The files that after.sh changes in every way. `tools/page_diffs.py` uses both too.
mkdir src
cat >src/access.rs <<'END'
/* Who may do what.
   A guest may read.
   A member may write.
   An owner may delete.
   Nobody else may do anything.
   There are no exceptions.
   Ask before changing this.
   Really.
   Thank you. */
pub fn may_delete(user: &User) -> bool {
    user.role == "owner"
}
END
echo 'An old note' >gone.txt
seq 1 20 >moved.txt
seq 101 120 >edited.txt
echo 'echo run' >run.sh
echo 'A file for now' >becomes-link
printf 'one\ntwo\n' >ends.txt
printf 'last\n' >tail.txt
printf '\0\1\2' >picture.bin
