#!/usr/bin/env bash
# A to-do list, kept in todo.txt.
set -eu
touch todo.txt

case "${1:-}" in
list) awk '{ print NR ". " $0 }' todo.txt ;;
add) echo "[ ] $2" >>todo.txt ;;
done)
    sed "$2s/^\[ \]/[x]/" todo.txt >todo.new
    mv todo.new todo.txt
    ;;
*)
    echo "usage: todo.sh list | add TITLE | done NUMBER" >&2
    exit 2
    ;;
esac
