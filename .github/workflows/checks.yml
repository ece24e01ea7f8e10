name: Checks
on:
  pull_request:
  push: {branches: [main]}
  workflow_call:
permissions: {contents: read}
env: {RUSTUP_TOOLCHAIN: "1.95"}
defaults:
  run: {shell: bash}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - name: Put the runner's conda on PATH
        run: echo "$CONDA/condabin" >> "$GITHUB_PATH"
      - run: .ci/run

  # The tests need Linux. Elsewhere, the binary must build and do its simplest job.
  other-platforms:
    strategy:
      matrix: {runner: [macos-15, windows-2025]}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo run --locked -- check examples/argocd-application.yaml
