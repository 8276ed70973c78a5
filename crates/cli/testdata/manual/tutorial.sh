#!/usr/bin/env bash
# The tutorial lays out its own project.
cd ~ || exit
