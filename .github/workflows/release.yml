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
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.system }}
    steps:
      # The program holds scripts and prompts from the checkout, which must keep their line ends.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install -r dist/requirements.txt
      - run: dist/package.sh release
      - name: The tag is the program's version
        run: test "v$(cat release/VERSION)" = "$GITHUB_REF_NAME"
      - name: Each way of installing works
        if: runner.os == 'Linux'
        run: |
          integrations/verify-action/sandbox.sh
          pip install uv pipx
          tools/releases.py target/*/dist/ouroboros
      - uses: actions/upload-artifact@v6
        with:
          name: program-${{ matrix.system }}
          path: |
            release/ouroboros-*
            release/pypi
            release/npm/*-linux-*
            release/npm/*-darwin-*
            release/npm/*-win32-*

  github:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v7
        with:
          pattern: program-*
          path: release
          merge-multiple: true
      - run: |
          echo "${GITHUB_REF_NAME#v}" >release/VERSION
          dist/index.sh release
      - uses: actions/upload-artifact@v6
        with:
          name: packages
          path: |
            release/pypi
            release/npm
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes release/{VERSION,install.*,ouroboros*}
        env:
          GH_TOKEN: ${{ github.token }}

  # Each registry has a job of its own, so that one can be run again without the other.
  pypi:
    needs: github
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: packages
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: pypi
          skip-existing: true

  npm:
    needs: github
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: packages
      # Publishing with no token needs npm 11.5.1, which Node 24 has.
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - name: Publish the programs, and then the launcher that depends on them
        run: |
          publish() {
            id=$(tar -xzOf "$1" package/package.json | jq -r '.name + "@" + .version')
            [ -n "$(npm view "$id" version 2>/dev/null)" ] || npm publish "./$1" --tag "$2"
          }
          version=${GITHUB_REF_NAME#v}
          for program in npm/*-"$version"-*.tgz; do
            publish "$program" platform
          done
          publish npm/*-"$version".tgz latest
