#!/usr/bin/env bash
# Type-checks the Windows build on Linux. It needs that target's standard library:
#
#     rustup target add x86_64-pc-windows-msvc
#
# or RUSTFLAGS=--sysroot=FOLDER, with a toolchain that has it. No C is compiled: nothing is linked.
set -euo pipefail
cd "$(dirname "$0")/.."
mkdir -p target/windows
cat >target/windows/no-cc <<'END'
#!/bin/sh
for word; do
    [ "${last:-}" != -o ] || : >"$word"
    case $word in -Fo* | -out:*) word=${word#-Fo} && : >"${word#-out:}" ;; esac
    last=$word
done
END
chmod +x target/windows/no-cc
CC_x86_64_pc_windows_msvc=$PWD/target/windows/no-cc AR_x86_64_pc_windows_msvc=$PWD/target/windows/no-cc \
    AWS_LC_SYS_PREBUILT_NASM=1 cargo check --locked --target x86_64-pc-windows-msvc "$@"
