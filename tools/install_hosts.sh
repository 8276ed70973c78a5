#!/usr/bin/env bash
# Installs the pinned agents that real_hosts.py drives, and nothing outside DIR. Needs micromamba.
#   tools/install_hosts.sh DIR
set -euo pipefail
mkdir -p "$1"
cd "$1"
export HOME=$PWD/home MAMBA_ROOT_PREFIX=$PWD/mamba
[ -x runtime/bin/node ] || micromamba create --yes --quiet --prefix "$PWD/runtime" --channel conda-forge nodejs=24 python=3.13 pip
export PATH=$PWD/runtime/bin:$PATH

npm install --silent --prefix . @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 \
    @google/gemini-cli@0.72.0 @github/copilot@1.0.102 opencode-ai@1.19.5 bun@1.5.0 pnpm@10 \
    @modelcontextprotocol/server-filesystem @modelcontextprotocol/sdk@1.32.3 @modelcontextprotocol/conformance@0.1.16
npm install --silent --prefix . --ignore-scripts @earendil-works/pi-coding-agent@1.10.0 \
    @oh-my-pi/pi-coding-agent@18.2.3 @xai-official/grok@1.0.41
python -m venv python
python/bin/pip install --quiet 'hermes-agent[mcp,acp]==0.19.0' deepseek-harness-runtime-bin==0.2.1rc2
python -m venv sdk
sdk/bin/pip install --quiet mcp==2.4.1

mkdir -p bin
node -e 'fs.writeFileSync("bin/grok", zlib.brotliDecompressSync(fs.readFileSync(process.argv[1])), {mode: 0o755})' \
    node_modules/@xai-official/grok-linux-*/bin/grok.br
for name in claude codex gemini copilot opencode pi omp bun pnpm mcp-server-filesystem; do
    ln -sf "$PWD/node_modules/.bin/$name" bin/
done
ln -sf "$PWD/python/bin/hermes" "$PWD/python/bin/dsh" "$PWD/runtime/bin/node" bin/
