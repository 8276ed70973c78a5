#!/usr/bin/env bash
# A to-do list, kept in todo.txt.
set -eu
touch todo.txt

case "${1:-}" in
list) awk '{ print NR ". " $0 }' todo.txt ;;
*)
    echo "usage: todo.sh list" >&2
    exit 2
    ;;
esac
