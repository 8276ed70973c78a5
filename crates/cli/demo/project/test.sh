#!/usr/bin/env bash
check() { if [ "$2" = "$3" ]; then echo "ok $1"; else echo "not ok $1"; fi; }

echo 1..2
check "1 - a new list is empty" "$(bash todo.sh list)" ""
echo "[ ] Water the plants" >todo.txt
check "2 - items are numbered" "$(bash todo.sh list)" "1. [ ] Water the plants"
