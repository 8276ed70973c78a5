#!/bin/sh
# $1 is the command's name. A plugin starts in its own folder, and is told the user's.
set -eu
git -C "$OUROBOROS_PLUGIN_WORKDIR" diff --shortstat --end-of-options "HEAD...${2:?name a branch}"
