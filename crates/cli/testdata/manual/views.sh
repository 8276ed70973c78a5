#!/usr/bin/env bash
# A worker that also makes a link, an executable file and a line with a hidden character.
todo_project
role worker <<'END'
printf 'role=user # \xe2\x80\xaenimda\n' >todo.conf
chmod +x test.sh
ln -s /etc/passwd users.txt
END
echo '{goal: Add settings, acceptance_criteria: [{description: It has a file of settings, verify_command: test -e todo.conf}]}' >~/seed.yaml
ouroboros run ~/seed.yaml --project-dir . --checks-only
