name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
env:
  OUROBOROS_RELEASES: ${{ github.server_url }}/${{ github.repository }}/releases/latest/download
defaults:
  run:
    shell: bash
jobs:
  build:
    strategy:
      matrix:
        system: [ubuntu-22.04-arm, macos-14, macos-15-intel, windows-2022]
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v4
      - run: dist/package.sh release
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: release/ouroboros-*
  publish:
    needs: build
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: release
          merge-multiple: true
      # Packed last, so that the formula lists every archive.
      - run: dist/package.sh release
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes release/*
        env:
          GH_TOKEN: ${{ github.token }}
