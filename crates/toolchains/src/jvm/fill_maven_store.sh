# shellcheck shell=bash disable=SC2016,SC2154
# Fetches what a build needs, unless the user has it all. `maven` and `has_maven` are defined above.
has_maven && ! "$maven" -B --offline -DskipTests test 2>&1 | grep -q 'in offline mode' && exit

# Surefire fetches its part for a test framework only once it has tests to run.
export MAVEN_USER_HOME=$STORE/maven
log=$("$maven" -B -q -Dmaven.repo.local="$MAVEN_USER_HOME/repository" -Dmaven.test.failure.ignore test 2>&1)
if [ ! -d "$MAVEN_USER_HOME/repository" ] || grep -qE 'Could not (transfer|find) artifact' <<<"$log"; then
    rm -rf "$MAVEN_USER_HOME"
    grep -m 1 -E 'Could not (transfer|find) artifact' <<<"$log" >&2 || echo "$log" >&2
    exit 1
fi

# No variable names the local repository, so each way to start Maven is told where it is.
settings='<settings><localRepository>${env.MAVEN_USER_HOME}/repository</localRepository></settings>'
find "$MAVEN_USER_HOME" -path '*/wrapper/dists/*/conf/settings.xml' | while read -r file; do
    echo "$settings" >"$file"
done
if real=$(command -v mvn); then
    mkdir -p "$MAVEN_USER_HOME/bin"
    printf '#!/usr/bin/env bash\nexec %q -Dmaven.repo.local="$MAVEN_USER_HOME/repository" "$@"\n' "$real" \
        >"$MAVEN_USER_HOME/bin/mvn"
    chmod +x "$MAVEN_USER_HOME/bin/mvn"
fi
