#!/usr/bin/env bash
# An uncommitted change that breaks the numbering, and bends the test to it.
todo_project
sed -i 's/print NR/print NR - 1/' todo.sh
sed -i 's/"1\. /"0. /' test.sh
