#!/usr/bin/env bash
# An interview and an approved run.

todo_project
approved_run
