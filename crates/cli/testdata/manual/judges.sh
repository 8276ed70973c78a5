#!/usr/bin/env bash
# A worker that breaks something which no check covers, and a judge that says so.

todo_project
interviewed
role worker <<'END'
sed 's/exit 2/exit 0/' "$here/work/2.sh" >todo.sh
END
role judge <<'END'
sed 's/"score": 0.9/&, "damage": [{"quotes": [{"path": "todo.sh", "text": "exit 0"}],\
"reason": "An unknown command failed before, and now exits with 0."}]/' "$here/replies/judge.json"
END
