#!/bin/sh
# Installs Ouroboros into ~/.local, or into OUROBOROS_PREFIX. It edits no file of yours.
set -eu

fail() {
    echo "error: $1" >&2
    exit 1
}

# In a function, so that a download that was cut off runs nothing.
main() {
    releases=${OUROBOROS_RELEASES:-@RELEASES@}
    prefix=${OUROBOROS_PREFIX:-$HOME/.local}
    case $(uname -s) in
    Linux) system=linux ;;
    Darwin) system=macos ;;
    *) fail "this installer is for Linux, macOS and WSL 2. On Windows, use install.ps1." ;;
    esac
    archive=ouroboros-$(uname -m | sed s/arm64/aarch64/)-$system.tar.gz

    stage=$(mktemp -d)
    trap 'rm -rf "$stage"' EXIT
    for file in "$archive" "$archive.sha256"; do
        curl -fsSL --proto-redir =https -o "$stage/$file" "$releases/$file" ||
            fail "$releases/$file cannot be fetched. If this machine has no archive, build it with Cargo."
    done
    sum=$({ sha256sum "$stage/$archive" 2>/dev/null || shasum -a 256 "$stage/$archive"; } | cut -c1-64)
    [ "$sum" = "$(cut -c1-64 "$stage/$archive.sha256")" ] ||
        fail "$archive does not have its checksum. Nothing was installed."
    tar -xzf "$stage/$archive" -C "$stage"

    share=$prefix/share
    mkdir -p "$prefix/bin" "$share/man/man1" "$share/bash-completion/completions" \
        "$share/zsh/site-functions" "$share/fish/vendor_completions.d"
    cp "$stage/ouroboros" "$prefix/bin/ouroboros.new"
    version=$("$prefix/bin/ouroboros.new" --version) || {
        rm "$prefix/bin/ouroboros.new"
        fail "the program does not start on this machine. Build it with Cargo."
    }
    if [ -L "$prefix/bin/ouroboros" ]; then
        mv "$prefix/bin/ouroboros" "$prefix/bin/ouroboros-previous"
        echo "A link had that name, perhaps to Python Ouroboros. It is now ouroboros-previous."
    fi
    mv "$prefix/bin/ouroboros.new" "$prefix/bin/ouroboros"
    cp "$stage"/man/* "$share/man/man1"
    cp "$stage/completions/ouroboros.bash" "$share/bash-completion/completions/ouroboros"
    cp "$stage/completions/ouroboros.zsh" "$share/zsh/site-functions/_ouroboros"
    cp "$stage/completions/ouroboros.fish" "$share/fish/vendor_completions.d"

    echo "Installed $version in $prefix/bin."
    [ "$(command -v ouroboros)" = "$prefix/bin/ouroboros" ] || echo "Put $prefix/bin first on your PATH."
    command -v git >/dev/null || echo "It needs git, which is not installed."
    # This script may be on stdin, so the answer comes from the terminal itself.
    if [ -t 1 ] && printf "Set it up in your coding agents now? [y/N] " && read -r answer </dev/tty && [ "$answer" = y ]; then
        "$prefix/bin/ouroboros" setup </dev/tty
    else
        echo "Next: \`ouroboros demo\` shows the loop, and \`ouroboros setup\` puts it into your coding agents."
    fi
}

main
