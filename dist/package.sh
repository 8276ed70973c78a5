#!/usr/bin/env bash
# Adds this machine's archive to a release's folder, and writes the files that go with the archives.
#
#     OUROBOROS_RELEASES=URL dist/package.sh FOLDER [PROGRAM]
#
# URL is where the folder will be served. Without a PROGRAM, one is built that knows that address.
set -euo pipefail
: "${OUROBOROS_RELEASES:?set it to the address at which the folder will be served}"
mkdir -p "${1:?name a folder}"
folder=$(cd "$1" && pwd)
here=$(cd "$(dirname "$0")" && pwd)
program=${2:-}
if [ -z "$program" ]; then
    cargo build --release --locked --manifest-path "$here/../Cargo.toml"
    program=${CARGO_TARGET_DIR:-$here/../target}/release/ouroboros
fi

suffix=""
case $(uname -s) in
Linux) system=linux ;;
Darwin) system=macos ;;
*) system=windows suffix=.exe ;;
esac
archive=ouroboros-$(uname -m | sed s/arm64/aarch64/)-$system.tar.gz
version=$("$program" --version | cut -d' ' -f2)

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cp "$program$suffix" "$stage/ouroboros$suffix"
cp "$here/../LICENSE" "$stage"
"$program" man-pages "$stage/man" >/dev/null
mkdir "$stage/completions"
for shell in bash zsh fish powershell; do
    "$program" completions $shell >"$stage/completions/ouroboros.$shell"
done
tar -czf "$folder/$archive" -C "$stage" "ouroboros$suffix" LICENSE man completions

cd "$folder"
{ sha256sum "$archive" 2>/dev/null || shasum -a 256 "$archive"; } >"$archive.sha256"
echo "$version" >VERSION
for installer in install.sh install.ps1; do
    sed "s|@RELEASES@|$OUROBOROS_RELEASES|" "$here/$installer" >"$installer"
done

{
    cat <<END
class Ouroboros < Formula
  desc "From a vague request to verified code"
  version "$version"
  license "MIT"
END
    for sum in ouroboros-*-{linux,macos}.tar.gz.sha256; do
        [[ -e $sum && $sum =~ ^ouroboros-(.*)-(linux|macos) ]] || continue
        [ "${BASH_REMATCH[1]}" = aarch64 ] && processor=arm || processor=intel
        cat <<END

  on_${BASH_REMATCH[2]} do
    on_$processor do
      url "$OUROBOROS_RELEASES/${sum%.sha256}"
      sha256 "$(cut -c1-64 "$sum")"
    end
  end
END
    done
    cat <<'END'

  def install
    bin.install "ouroboros"
    man1.install Dir["man/*.1"]
    generate_completions_from_executable(bin/"ouroboros", "completions")
  end

  def caveats
    "Run `ouroboros setup` to install it into your agents."
  end

  test do
    assert_match version.to_s, shell_output("#{bin}/ouroboros --version")
  end
end
END
} >ouroboros.rb
