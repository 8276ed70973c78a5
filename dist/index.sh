#!/usr/bin/env bash
# Writes the files that all platforms share: the installers, the formula and npm's launcher.
#
#     OUROBOROS_RELEASES=URL dist/index.sh FOLDER
#
# They list the platforms that dist/package.sh has put in FOLDER, so this comes after the last one.
set -euo pipefail
: "${OUROBOROS_RELEASES:?set it to the address at which the folder will be served}"
here=$(cd "$(dirname "$0")" && pwd)
cd "${1:?name a folder}"
version=$(cat VERSION)

python3 "$here/packages.py" launcher . "$version"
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
