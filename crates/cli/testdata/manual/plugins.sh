#!/usr/bin/env bash
# The example plugin, and a branch for it to count.

todo_project
cp -R "$REPOSITORY/examples/line-count" ~
git switch -qc feature
printf 'Milk\nBread\n' >shopping.txt
commit "Add a shopping list"
git switch -q main
