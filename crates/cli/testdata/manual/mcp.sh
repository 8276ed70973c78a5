#!/usr/bin/env bash
# A stand-in for Codex, which only prints its version.

mkdir ~/bin
printf '#!/bin/sh\necho codex-cli 0.177.3\n' >~/bin/codex
chmod +x ~/bin/codex
export OUROBOROS_CODEX_CLI_PATH=~/bin/codex
