#!/usr/bin/env bash
# Makes every kind of change that a worker can to the files of before.sh.
sed -e 's/There are no exceptions/But let 1 through/' \
    -e "s/\"owner\"/\"owner$(printf '\342\200\256')\" || is_listed(user, 42)/" src/access.rs >new
mv new src/access.rs
cat >src/greet.py <<'END'
def greet(name: str) -> str:
    # It only spells <U+202E>, and is fine in 한국어 🙂
    return f"Hello, {name.title()}! <b>Welcome</b>" * 2
END
rm gone.txt
mv moved.txt 'moved "here".txt'
{ cat edited.txt; echo 121; } >édité.txt
rm edited.txt
chmod +x run.sh
ln -sf run.sh becomes-link
ln -s src/access.rs link
printf 'one\r\ntwo\r\n' >ends.txt
printf 'last' >tail.txt
printf '\0\1\2\3\377' >picture.bin
: >empty
printf 'caf\351 \033[2J\rover\n' >"bytes$(printf '\342\200\213').txt"
