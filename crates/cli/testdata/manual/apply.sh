#!/usr/bin/env bash
# The demo's project, with an approved run.

todo_project
approved_run
