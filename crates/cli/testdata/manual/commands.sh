#!/usr/bin/env bash
# A Seed that the demo's worker meets.

todo_project
cat >seed.yaml <<'END'
goal: Let todo.sh add items
acceptance_criteria:
  - description: An added item is listed
    verify_command: bash todo.sh add Milk && bash todo.sh list | grep Milk
END
