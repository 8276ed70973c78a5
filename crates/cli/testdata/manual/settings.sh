#!/usr/bin/env bash
# The example starts with no settings.
