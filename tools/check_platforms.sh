#!/usr/bin/env bash
# Type-checks the workspace for macOS and Windows, on Linux. It needs their standard libraries:
#
#     rustup target add aarch64-apple-darwin x86_64-pc-windows-msvc
#
# or a toolchain first on PATH that has them. Nothing is linked, so no C needs to be compiled.
set -euo pipefail
cd "$(dirname "$0")/.."
# The toolchain may not be the usual one, whose builds it would otherwise make stale.
export CARGO_TARGET_DIR=$PWD/target/platforms
mkdir -p "$CARGO_TARGET_DIR"

# This stands in for the C compiler and the archiver, and leaves empty the files that they would write.
no_cc=$CARGO_TARGET_DIR/no-cc
cat >"$no_cc" <<'END'
#!/bin/sh
for word; do
    case ${last:-} in -o | cq | cqD) : >"$word" ;; esac
    case $word in -Fo* | -out:*) word=${word#-Fo} && : >"${word#-out:}" ;; esac
    last=$word
done
END
chmod +x "$no_cc"
export {CC,AR}_{aarch64_apple_darwin,x86_64_pc_windows_msvc}="$no_cc"

cargo check --locked --workspace --all-targets --target aarch64-apple-darwin "$@"
# The tests of ouroboros-workspace use Unix's modes and links. The others bring in its library.
cargo check --locked --workspace --exclude ouroboros-workspace --all-targets --target x86_64-pc-windows-msvc "$@"
