name: Release
on:
  push: {tags: ["v*"]}
permissions: {contents: read}
env: {RUSTUP_TOOLCHAIN: "1.95"}
defaults:
  run: {shell: bash}

jobs:
  checks:
    uses: ./.github/workflows/checks.yml

  archive:
    strategy:
      matrix: {runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      # This is `make dist-archive`, for a runner that may have no make.
      - run: release/archive.sh
      - uses: actions/upload-artifact@v4
        with: {name: "${{ matrix.runner }}", path: dist/, if-no-files-found: error}

  publish:
    needs: [checks, archive]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: write
      packages: write
      # For cosign, which signs with the workflow's identity.
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Put the runner's conda on PATH
        run: echo "$CONDA/condabin" >> "$GITHUB_PATH"
      - uses: actions/download-artifact@v5
        with: {path: dist, merge-multiple: true}
      - name: Make sure that the tag names this version
        run: test -e "dist/driftgate-${GITHUB_REF_NAME#v}-linux-amd64.tar.gz"
      - run: make dist-packages
      # The test runs the image as its own user, which takes root.
      - run: make test-dist AS_ROOT=sudo
      - name: Log in to the registry
        run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
        env: {GH_TOKEN: "${{ github.token }}"}
      - run: make --silent publish > "$RUNNER_TEMP/published"
      - run: xargs release/tool.sh cosign sign --yes < "$RUNNER_TEMP/published"
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
        env: {GH_TOKEN: "${{ github.token }}"}
