name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal --component clippy,rustfmt --no-self-update
      # The runner's conda is what installs the control plane and the linters.
      - run: echo "$CONDA/condabin" >>"$GITHUB_PATH"
      - run: bash .ci/run
