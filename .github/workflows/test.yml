name: Test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true
defaults:
  run:
    shell: bash
jobs:
  # A test whose tool a runner lacks is left out here. .ci/run installs them all, and leaves none out.
  unix:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - run: integrations/verify-action/sandbox.sh
      - run: cargo test --workspace --locked --no-fail-fast

  # Windows is experimental and has no sandbox, and the other crates' tests assume Unix. So this
  # shows only that the program builds and starts there, and that the rules hold.
  windows:
    runs-on: windows-2025
    timeout-minutes: 60
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
      - run: cargo run --locked --package ouroboros-cli -- --version
      - run: cargo test --locked --package ouroboros-core
