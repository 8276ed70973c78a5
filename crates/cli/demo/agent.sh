#!/usr/bin/env bash
# Stands in for the model and the worker. Every reply was written beforehand.
set -eu
here=$(dirname "$0")
prompt=$(cat)

case "$OUROBOROS_ROLE" in
worker) cp "$here/work/$((OUROBOROS_ATTEMPT > 1 ? 2 : 1)).sh" todo.sh ;;
interviewer)
    answers=$(grep -c '^A[0-9]*: ' <<<"$prompt" || true)
    cat "$here/replies/interviewer-$((answers > 2 ? 2 : answers)).json"
    ;;
*) cat "$here/replies/$OUROBOROS_ROLE.json" ;;
esac
