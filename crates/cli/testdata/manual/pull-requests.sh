#!/usr/bin/env bash
# An approved run, in a repository that has a remote.

todo_project
git init -q --bare ~/origin.git
git remote add origin ~/origin.git
git push -q origin main
approved_run
