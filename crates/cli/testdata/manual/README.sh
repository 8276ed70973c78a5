#!/usr/bin/env bash
# The demo's project, with its scripted agent.
todo_project
