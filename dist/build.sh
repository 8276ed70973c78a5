#!/usr/bin/env bash
# Builds the program that is published for this machine, and prints its path.
set -euo pipefail
# Cargo reads .cargo/config.toml only from the folder that it is started in.
cd "$(dirname "$0")/.."
source dist/platform.sh

target=$(rustc --print host-tuple)
flags=(--locked --profile dist --package ouroboros-cli)
if [ $system = linux ]; then
    # Zig links against an old glibc, whichever one this machine has.
    cargo zigbuild "${flags[@]}" --target "$target.$glibc"
else
    MACOSX_DEPLOYMENT_TARGET=$macos cargo build "${flags[@]}" --target "$target"
fi
cd "${CARGO_TARGET_DIR:-target}"
echo "$PWD/$target/dist/ouroboros$suffix"
