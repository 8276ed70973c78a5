#!/usr/bin/env bash
# Makes bubblewrap work on GitHub's own Linux runners, which are thrown away after the job. Any other
# machine is left as it is. It never fails the job, because the verdict says what was enforced.
set -uo pipefail

works() {
    bwrap --unshare-user-try --unshare-pid --unshare-net --ro-bind / / --dev /dev --proc /proc true
}

if [ "${RUNNER_OS:-}" != Linux ] || works 2>/dev/null; then
    exit 0
fi
if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] && sudo -n true 2>/dev/null; then
    if ! command -v bwrap >/dev/null; then
        sudo -n apt-get update -qq
        sudo -n apt-get install -y -qq --no-install-recommends bubblewrap
    fi
    # Ubuntu 24.04 lets no program use a user namespace unless it has an AppArmor profile.
    if command -v bwrap >/dev/null && ! works 2>/dev/null; then
        sudo -n sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
    fi
fi
works || echo "::warning::Bubblewrap does not work on this runner, so checks get a weaker sandbox and strict approves nothing."
