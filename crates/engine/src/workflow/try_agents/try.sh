#!/bin/sh
# Does what ordinary work does, and writes down what it was not let do.
attempt() {
    if output=$(sh -c "$2" 2>&1); then
        echo "ok|$1|"
    else
        echo "failed|$1|$(echo "$output" | tr '\n' ' ')"
    fi
}

# shellcheck disable=SC2016
{
    attempt "temporary file" 'rm "$(mktemp)"'
    attempt "here-document" '"${SHELL:-sh}" -c "cat <<END
text
END"'
    attempt "git" 'git status --short'
} >tried.txt
