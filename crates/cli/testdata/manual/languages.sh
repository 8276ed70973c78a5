#!/usr/bin/env bash
# A repository with a Python project and a JavaScript project.

git init -q
mkdir -p api/tests web
printf '%s\n' '[project]' 'name = "api"' '[tool.pytest.ini_options]' '[tool.ruff]' >api/pyproject.toml
echo 'def test_nothing(): pass' >api/tests/test_api.py
echo '{"scripts": {"build": "vite build", "test": "vitest run"}}' >web/package.json
commit "Start the API and the web app"
