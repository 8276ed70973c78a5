# shellcheck shell=bash disable=SC2154
# Fetches what a build needs, unless the user has it all. `gradle` and `has_gradle` are defined above.
# Gradle fetches a task's packages only when it runs the task.
lacking='for offline mode|Plugin \[id: .* was not found|Could not (resolve|download|GET)|^Exception in thread "main"'
has_gradle && ! "$gradle" --offline --continue test 2>&1 | grep -qE "$lacking" && exit

export GRADLE_USER_HOME=$STORE/gradle
if "$gradle" --continue --rerun-tasks test 2>&1 | grep -E "$lacking" >&2; then
    rm -rf "$GRADLE_USER_HOME"
    exit 1
fi
