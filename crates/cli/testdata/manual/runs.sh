#!/usr/bin/env bash
# The demo's project, with the Seed of an interview.

todo_project
interviewed
