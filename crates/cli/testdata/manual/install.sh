#!/usr/bin/env bash
# The demo brings its own project, so there is nothing to set up.
