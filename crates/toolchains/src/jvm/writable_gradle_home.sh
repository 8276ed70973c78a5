# shellcheck shell=bash
# Gradle takes locks all over its home, even to read it. This makes one that it can write to, in
# which all that is large is a link into the real one.
(
    real=${GRADLE_USER_HOME:-$HOME/.gradle} own=${TMPDIR:?}/gradle-home
    mkdir -p "$own" && cd "$real" || exit
    shopt -s nullglob
    for path in caches/modules-*/{files-*,resources-*,metadata-*/descriptors} jdks/* wrapper/dists/*/*/*; do
        case $path in *.lck | *.lock) continue ;; esac
        mkdir -p "$own/${path%/*}" && ln -s "$PWD/$path" "$own/$path"
    done
    for path in caches/modules-*/metadata-*/*.bin; do
        cp "$path" "$own/$path"
    done
    cp -R gradle.properties init.d init.gradle* "$own"
) 2>/dev/null
export GRADLE_USER_HOME=$TMPDIR/gradle-home
