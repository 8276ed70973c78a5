#!/usr/bin/env bash
# A project whose tests take longer than their time limit.

todo_project
printf 'test = "sleep 30"\ntimeout = 1\n' >.ouroboros/mechanical.toml
cat >seed.yaml <<'END'
goal: Greet the user
acceptance_criteria:
  - description: hello.sh prints hello
    verify_command: bash hello.sh | grep -x hello
END
