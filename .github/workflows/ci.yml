name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  # The crates' rust-version. The scripts say so if the two differ.
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt,rust-src
      # The scripts use apt-get only as root.
      - run: >-
          sudo apt-get update && sudo apt-get install --yes --no-install-recommends
          qemu-system-arm qemu-user gcc-arm-linux-gnueabihf libc6-dev-armhf-cross
      - run: scripts/test

  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          # The checks need the last release's commit, and a git dependency cannot be shallow.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: >-
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          --target x86_64-pc-windows-msvc,aarch64-apple-darwin,aarch64-linux-android
      - run: scripts/release
