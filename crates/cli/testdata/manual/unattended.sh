#!/usr/bin/env bash
# A script in the place of Claude Code, whose first call meets a usage limit that resets at once.

todo_project
interviewed
cat >~/.demo/host.sh <<'END'
#!/usr/bin/env bash
if [ "$1" = --version ]; then exit; fi
cat >/dev/null
if [ ! -e limited ]; then
    touch limited
    echo "You've hit your usage limit. Try again in 2 seconds." >&2
    exit 1
fi
rm limited
cp "$(dirname "$0")/work/2.sh" todo.sh
echo '{"type": "result", "subtype": "success", "result": "Done."}'
END
chmod +x ~/.demo/host.sh
export OUROBOROS_CLI_PATH=~/.demo/host.sh
ouroboros config set orchestrator.runtime_backend claude
ouroboros config set llm.backend command
