#!/usr/bin/env bash
# Plays every role, both when tools/record_release.py records a release and when the tests resume it.
# Whoever installs it puts two definitions before it: `story`, which is list, files or greeting, and
# `tell CALL`, which reports a call and may hold it back. Old fixtures need the stories as they are,
# so add a story rather than change one.
story=${story:?}
prompt=$(cat)
call=$OUROBOROS_ROLE
if [ "$call" = worker ]; then
    call=generation-$OUROBOROS_GENERATION-criterion-$OUROBOROS_CRITERIA-attempt-$OUROBOROS_ATTEMPT
fi
tell "$call"

# Each check prints its own name and a sum of the files, by which a test sees that it ran twice.
checks() {
    local number=0 command criteria=""
    for command; do
        number=$((number + 1))
        command="echo check $number on \$(grep -H '' * | cksum); $command"
        criteria+="${criteria:+, }{\"number\": $number, \"cases\": [{\"command\": \"$command\"}]}"
    done
    echo "{\"criteria\": [$criteria]}"
}

judgement() {
    local count=$1 uncertainty=$2 number criteria=""
    for number in $(seq "$count"); do
        criteria+="${criteria:+, }{\"number\": $number, \"reason\": \"It does.\", \"finding\": \"met\"}"
    done
    echo "{\"criteria\": [$criteria], \"goal_alignment\": 1, \"uncertainty\": $uncertainty, \"score\": 0.9}"
}

round() {
    echo "{\"goal\": $1, \"constraints\": $1, \"success\": $1, \"context\": $1, \"questions\": [$2]}"
}

# Only a host reports tokens and rate limits and is routed, so one story's worker is Claude Code.
host_result() {
    echo "{\"type\": \"result\", \"subtype\": \"success\", \"is_error\": $1, \"result\": \"$2\"," \
        '"total_cost_usd": 0.01, "usage": {"input_tokens": 100, "output_tokens": 20}}'
}

case $story/$call in
*/voter) echo '{"approve": true, "reason": "It does what was asked."}' ;;
*/arbiter) echo '{"ruling": "uphold", "reason": "The check says what its criterion says."}' ;;

# Units 1 and 2 conflict, unit 3 needs a retry, and unit 4 waits for unit 2.
list/check-author) checks 'grep -x 1 list' 'grep -x 2 list' 'test -e third' 'grep -x 2 copy' ;;
list/planner)
    echo '{"units": [{"criteria": [1]}, {"criteria": [2]}, {"criteria": [3]}, {"criteria": [4], "needs": [2]}]}'
    ;;
list/*-criterion-[12]-attempt-1) echo "$OUROBOROS_CRITERIA" >>list ;;
# It adds nothing, so the list is whole only if the attempt was given both sides of the conflict.
list/*-criterion-[12]-attempt-*) grep '^[0-9]' list | sort -u -o list ;;
list/*-criterion-3-attempt-1) echo "a first try" >draft ;;
list/*-criterion-3-attempt-*) mv draft third ;;
list/*-criterion-4-*) cp list copy ;;
list/judge) judgement 4 0.5 ;;

# The first generation leaves a file out, and the second meets a rate limit halfway through it.
files/check-author) checks 'test -e first' 'test -e second' ;;
files/planner) echo '{"units": [{"criteria": [1]}, {"criteria": [2]}]}' ;;
files/generation-1-criterion-1-*) echo one >first && host_result false Done. ;;
files/generation-1-criterion-2-*) host_result false Done. ;;
files/generation-2-criterion-2-*)
    if [ -e half ]; then
        mv half second && host_result false Done.
    else
        echo two >half && host_result true "You have reached your usage limit."
    fi
    ;;
files/wonder) echo '{"questions": ["What is the second file for?"]}' ;;
files/reflect) echo '{"ontology": [{"action": "add", "name": "size", "type": "number", "description": "In bytes"}]}' ;;
files/judge) judgement 2 0.1 ;;

# The request is clear once the last question, which `auto` may not guess at, has its answer.
greeting/interviewer)
    if grep -q 'A guest account' <<<"$prompt"; then
        round 0.9 ''
    else
        round 0.5 '{"text": "Which language?", "options": ["POSIX sh", "Python"], "section": "constraints"},
            {"text": "Where does it print?", "options": ["To standard output"], "section": "outputs"},
            {"text": "Which account does it use?", "options": ["The shared one"], "stakes": "credentials"}'
    fi
    ;;
greeting/seed-writer)
    echo '{"goal": "Greet the user", "ontology": {"name": "Greeting", "description": "A line", "fields": []},
        "acceptance_criteria": [{"text": "greet.sh prints hello", "from": ["R"],
            "example": {"when": "sh greet.sh", "then": "hello"}}]}'
    ;;
greeting/check-author) checks 'sh greet.sh | grep -x hello' ;;
greeting/generation-*) echo 'echo hello' >greet.sh ;;
greeting/judge) judgement 1 0.1 ;;

*)
    echo "the story $story has no $call" >&2
    exit 1
    ;;
esac
