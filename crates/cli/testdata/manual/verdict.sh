#!/usr/bin/env bash
# A Seed whose three criteria get three kinds of evidence.

todo_project
cat >seed.yaml <<'END'
goal: Let todo.sh add items
acceptance_criteria:
  - description: An added item is listed
    verify_command: bash todo.sh add Milk && bash todo.sh list | grep Milk
  - description: An unknown command is still refused
    verify_command: "! bash todo.sh fly"
    preserves: true
  - The usage message is easy to read
END
