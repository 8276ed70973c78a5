#!/usr/bin/env bash
# Runs the verify action's sandbox step on pretended runners, and checks what it asks of root there.
set -euo pipefail
step=$(cd "$(dirname "$0")/.." && pwd)/integrations/verify-action/sandbox.sh
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

# The runner is a folder whose files say what it has: bwrap, sudo, and apparmor or seccomp, each of
# which stops bwrap. It is all of PATH, so that the step cannot reach this machine's own sudo.
cat >"$root/bwrap" <<'END'
#!/bin/sh
[ ! -e apparmor ] && [ ! -e seccomp ]
END
cat >"$root/sudo" <<'END'
#!/bin/sh
case $* in
*" install "*bubblewrap) echo install >>did && /bin/cp ../bwrap . ;;
*" sysctl -w kernel.apparmor_restrict_unprivileged_userns=0") echo sysctl >>did && /bin/rm -f apparmor ;;
esac
END
touch "$root/apparmor" "$root/seccomp"
chmod +x "$root/bwrap" "$root/sudo"

while IFS='|' read -r system owner has expected; do
    cd "$(mktemp -d "$root/runner.XXXXXX")"
    for file in $has; do cp "$root/$file" .; done
    touch did
    said=$(env -i PATH="$PWD" RUNNER_OS="$system" RUNNER_ENVIRONMENT="$owner" "$BASH" "$step" 2>&1)
    [[ $said != *::warning::* ]] || echo warn >>did
    [ "$(xargs <did)" = "$expected" ] || {
        echo "On $system, $owner, with $has: expected '$expected', and got '$(xargs <did)'." >&2
        exit 1
    }
done <<'END'
Linux|github-hosted|sudo apparmor|install sysctl
Linux|github-hosted|sudo|install
Linux|github-hosted|sudo bwrap apparmor|sysctl
Linux|github-hosted|sudo bwrap|
Linux|github-hosted|sudo seccomp|install sysctl warn
Linux|github-hosted|apparmor|warn
Linux|self-hosted|sudo apparmor|warn
Linux|self-hosted|sudo bwrap|
macOS|github-hosted|sudo|
Windows|github-hosted||
END
