#!/usr/bin/env bash
# The demo's project, before anything is asked of it.

todo_project
