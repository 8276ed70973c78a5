#!/usr/bin/env bash
# Adds this machine's archive, wheel and npm package to a release's folder, all from one program.
#
#     OUROBOROS_RELEASES=URL dist/package.sh FOLDER [PROGRAM]
#
# URL is where the folder will be served. Without a PROGRAM, one is built that knows that address.
# It needs npm and what dist/requirements.txt lists. A program that is too large, or needs too new
# a glibc, is refused. With OUROBOROS_TRIAL=1 it is packed so that neither registry would take it.
set -euo pipefail
: "${OUROBOROS_RELEASES:?set it to the address at which the folder will be served}"
folder=${1:?name a folder}
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=dist/platform.sh
source "$here/platform.sh"
program=${2:-$("$here/build.sh")}

largest=35000000
faults=()
size=$(($(wc -c <"$program")))
echo "The program has $size bytes." >&2
((size <= largest)) || faults+=("it has more than $largest bytes")
if [ $system = linux ]; then
    if needed=$(readelf --version-info "$program" | grep -oP 'GLIBC_\K[0-9.]+' | sort -V | tail -1); then
        echo "Its newest symbol is of glibc $needed." >&2
        printf '%s\n' "$needed" $glibc | sort -VC || faults+=("it needs a glibc newer than $glibc")
    else
        faults+=("the glibc that it needs cannot be read")
    fi
fi
case $system in
linux) tag=manylinux_${glibc/./_}_$processor ;;
macos) tag=macosx_${macos/./_}_${processor/aarch64/arm64} ;;
windows) tag=win_amd64 ;;
esac
if ((${#faults[@]})); then
    printf 'The program is not fit to publish: %s.\n' "${faults[@]}" >&2
    [ "${OUROBOROS_TRIAL:-}" = 1 ] || exit 1
    tag=linux_$processor
fi

version=$("$program" --version | cut -d' ' -f2)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cp "$program" "$stage/ouroboros$suffix"
cp "$here/../LICENSE" "$stage"
"$program" man-pages "$stage/man" >/dev/null
mkdir "$stage/completions"
for shell in bash zsh fish powershell; do
    "$program" completions $shell >"$stage/completions/ouroboros.$shell"
done

mkdir -p "$folder"
cd "$folder"
python3 "$here/packages.py" program . "$version" "$stage/ouroboros$suffix" "$processor-$system" "$tag"
# Released copies of `ouroboros update` ask for these three files, and for the program at the root.
archive=ouroboros-$processor-$system.tar.gz
tar -czf "$archive" -C "$stage" "ouroboros$suffix" LICENSE man completions
{ sha256sum "$archive" 2>/dev/null || shasum -a 256 "$archive"; } >"$archive.sha256"
echo "$version" >VERSION
"$here/index.sh" .
