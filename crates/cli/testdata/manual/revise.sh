#!/usr/bin/env bash
# An approved run, and the agents' replies to one revision of it.

todo_project
approved_run
role reviser <<'END'
echo '{"contradicts": [2], "changed_criteria": [{"number": 2, "asked_for_by": "exit with 2",
  "text": "A blank title is refused with status 2, and nothing is added"}]}'
END
role check-author <<'END'
echo '{"criteria": [{"number": 2, "cases": [{"command": "bash todo.sh add \"\" 2>&1; echo $?",
  "stdout": "a title is needed\n2"}]}]}'
END
role worker <<'END'
sed 's/exit 1/exit 2/' "$here/work/2.sh" >todo.sh
END
