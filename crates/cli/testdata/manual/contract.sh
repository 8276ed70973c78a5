#!/usr/bin/env bash
# The demo's run, whose checks the scripted check author wrote.

todo_project
approved_run
