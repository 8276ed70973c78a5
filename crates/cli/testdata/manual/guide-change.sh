#!/usr/bin/env bash
# The demo's project with a remote, an agent that can do one revision, and a stand-in for `gh`.
todo_project
git init -q --bare ~/origin.git
git remote add origin ~/origin.git
git push -qu origin main

role reviser <<'END'
echo '{"added_criteria": ["`todo.sh add` prints the number of the new item"]}'
END
role check-author <<'END'
if grep -q "number of the new item" <<<"$prompt"; then
    echo '{"criteria": [{"number": 4, "cases": [{"command": "bash todo.sh add A 2>&1", "output_contains": "1"}]}]}'
else
    cat "$here/replies/check-author.json"
fi
END
role worker <<'END'
cp "$here/work/2.sh" todo.sh
if grep -q "number of the new item" <<<"$prompt"; then
    sed -i '/>>todo.txt$/a\    echo "added as $(wc -l <todo.txt)" >&2' todo.sh
fi
END
role judge <<'END'
fourth='{"number": 4, "finding": "met", "reason": "It counts the lines."},'
grep -q "number of the new item" <<<"$prompt" || fourth=
sed "s/\"criteria\": \[/& $fourth/" "$here/replies/judge.json"
END

mkdir ~/bin
PATH=~/bin:$PATH
cat >~/bin/gh <<'END'
#!/usr/bin/env bash
printf 'HTTP/2.0 200 OK\r\n\r\n'
case "$*" in
*pulls\?*) echo '[]' ;;
*pulls*) echo '{"number": 7, "node_id": "7", "draft": false, "title": "", "html_url": "https://github.com/you/todo/pull/7"}' ;;
*) echo '{"full_name": "you/todo", "default_branch": "main"}' ;;
esac
END
chmod +x ~/bin/gh
