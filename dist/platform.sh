# shellcheck shell=bash disable=SC2034
# What the scripts that source this need to know about the machine that they build for.

# The oldest systems that a release runs on. Rust itself supports no older glibc.
glibc=2.17
macos=11.0

processor=$(uname -m | sed s/arm64/aarch64/)
suffix=""
case $(uname -s) in
Linux) system=linux ;;
Darwin) system=macos ;;
*) system=windows suffix=.exe ;;
esac
