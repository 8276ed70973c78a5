name: Ouroboros verify
description: Judges a pull request by the project's own checks, with no model and no key.
inputs:
  base:
    description: The commit that the change is meant for.
    default: ${{ github.event.pull_request.base.sha }}
  seed:
    description: The path of a Seed whose criteria are decided too. It is read from the base.
    default: ""
  strict:
    description: Refuse new tests as sole proof, old failures and a missing sandbox.
    default: "false"
outputs:
  verdict:
    description: approved, rejected or unverified.
    value: ${{ steps.verify.outputs.verdict }}
  junit:
    description: The path of the result as JUnit XML.
    value: ${{ steps.verify.outputs.junit }}
runs:
  using: composite
  steps:
    # Started in the judged checkout, rustup would let the pull request choose its judge's compiler.
    - shell: bash
      working-directory: ${{ github.action_path }}
      run: command -v ouroboros || cargo install --locked --path ../../crates/cli
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/sandbox.sh"
    - id: verify
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/verify.sh"
      env:
        BASE: ${{ inputs.base }}
        SEED: ${{ inputs.seed }}
        STRICT: ${{ inputs.strict }}
