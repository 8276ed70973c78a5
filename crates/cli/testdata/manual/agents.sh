#!/usr/bin/env bash
# An agent of two lines, and a Seed that it meets.

todo_project
rm ~/.ouroboros/settings.yaml
cat >~/my-agent.sh <<'END'
prompt=$(cat)
echo "echo hello" >hello.sh
END
cat >seed.yaml <<'END'
goal: Greet the user
acceptance_criteria:
  - description: hello.sh prints hello
    verify_command: bash hello.sh | grep -x hello
END
