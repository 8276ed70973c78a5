#!/usr/bin/env bash
# A run that is killed during its worker's second attempt.

todo_project
interviewed
role worker <<'END'
if [ "$OUROBOROS_ATTEMPT" = 1 ]; then
    cp "$here/work/1.sh" todo.sh
elif [ ! -e "$here/killed" ]; then
    sleep 60
else
    cp "$here/work/2.sh" todo.sh
fi
END
ouroboros run last >~/progress 2>&1 &
run=$!
until grep -q "attempt 2" ~/progress; do
    kill -0 "$run"
    sleep 0.1
done
kill -KILL "$run"
wait "$run" || true
touch ~/.demo/killed
