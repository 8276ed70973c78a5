#!/usr/bin/env bash
# The demo's run, with the scripted agent in every role.

todo_project
approved_run
