#!/usr/bin/env bash
# A Seed whose check needs a variable. Every mechanism limits the variables, so any machine prints the same.

todo_project
cat >seed.yaml <<'END'
goal: Let todo.sh add items
acceptance_criteria:
  - description: An added item is listed
    verify_command: bash todo.sh add "${ITEM:?}" && bash todo.sh list | grep Milk
END
cp ~/.demo/work/2.sh todo.sh
