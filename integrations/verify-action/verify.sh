#!/usr/bin/env bash
# The action's last step. It exits as `ouroboros verify` does.
set -euo pipefail
: "${BASE:?set the input base, or run this on a pull request}"
out=$(mktemp -d "$RUNNER_TEMP/ouroboros.XXXXXX")
[ "$(git rev-parse --is-shallow-repository)" = false ] || git fetch --quiet --unshallow

flags=(--base "$BASE" --head HEAD --junit "$out/verify.xml" --markdown "$out/verify.md")
[ "${STRICT:-}" != true ] || flags+=(--strict)
if [ -n "${SEED:-}" ]; then
    # From the base, so that a pull request cannot lower its own bar.
    git show "$BASE:$SEED" >"$out/seed.yaml"
    flags+=(--seed "$out/seed.yaml")
fi

# What the change's tests print must not be taken for commands to the runner.
pause=$RANDOM$RANDOM$RANDOM
echo "::stop-commands::$pause"
status=0
ouroboros verify "${flags[@]}" 2>&1 || status=$?
echo "::$pause::"

if [ -e "$out/verify.md" ]; then
    # GitHub drops the whole of a summary that is over 1 MiB.
    head -c 1000000 "$out/verify.md" >>"$GITHUB_STEP_SUMMARY"
    verdicts=(approved rejected "" unverified)
    printf 'verdict=%s\njunit=%s\n' "${verdicts[status]}" "$out/verify.xml" >>"$GITHUB_OUTPUT"
fi
exit $status
