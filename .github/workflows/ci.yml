# This workflow passes actionlint, but has not yet run on GitHub.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  RUSTUP_TOOLCHAIN: "1.100"
  CARGO_INCREMENTAL: 0
  CARGO_PROFILE_DEV_DEBUG: false
  # Many tests expect panics, whose backtraces are slow to print.
  RUST_BACKTRACE: 0

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      # The compile-fail tests and the doctests compare text that has LF line ends.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: .ci/test

  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      TARGETS: >-
        aarch64-apple-darwin,x86_64-pc-windows-msvc,powerpc-unknown-linux-gnu,wasm32-unknown-unknown,wasm32-unknown-emscripten,wasm32-wasip1
    steps:
      - uses: actions/checkout@v5
      - run: >-
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          --component clippy,rustfmt,rust-src --target "$TARGETS"
      - run: cargo fmt --all --check
      - run: cargo clippy --workspace --all-targets --all-features -- -D warnings
      - run: .ci/features
      - run: .ci/loom
      - run: .ci/package
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - run: .ci/portable
      - run: .ci/targets wasm32-wasip1

  miri:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      RUSTUP_TOOLCHAIN: nightly
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install nightly --profile minimal --component miri,rust-src
      - run: .ci/miri
