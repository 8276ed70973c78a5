#!/usr/bin/env bash
# Builds the program for Linux on Arm as a release links it, and runs the demo under emulation.
#
# It needs what dist/requirements.txt lists, bubblewrap, and Debian's qemu-user and libc6-arm64-cross.
# Where the toolchain has no standard library for Arm, that is built too, from the component rust-src.
set -euo pipefail
cd "$(dirname "$0")/.."
source dist/platform.sh
export CARGO_TARGET_DIR=$PWD/target/arm
target=aarch64-unknown-linux-gnu

flags=(--locked --package ouroboros-cli --target "$target.$glibc")
if [ -d "$(rustc --print target-libdir --target $target)" ]; then
    cargo zigbuild "${flags[@]}"
else
    RUSTC_BOOTSTRAP=1 cargo zigbuild "${flags[@]}" -Zbuild-std
fi

home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
cd "$home"
# The demo exits with 0 only if its work is approved.
env -i HOME="$home" PATH=/usr/bin:/bin LANG=C.UTF-8 \
    qemu-aarch64 -L /usr/aarch64-linux-gnu "$CARGO_TARGET_DIR/$target/debug/ouroboros" demo
