# shellcheck shell=bash
# Functions that the scripts in this directory share. They source it from the repository's root.

HOST=$(rustc --print host-tuple)
MACOS=aarch64-apple-darwin
WINDOWS=x86_64-pc-windows-msvc
WASM=wasm32-unknown-unknown

# Makes std's source and std for macOS, Windows and wasm available. If the default toolchain lacks
# one (`rustup component add` and `rustup target add` install them), this switches to conda-forge's,
# which is older than `rust-version`. Also enables the unstable `-Zbuild-std`.
use_cross_toolchain() {
  local version=1.96.0 prefix=$PWD/target/toolchain rustlib
  export RUSTC_BOOTSTRAP=1
  rustlib=$(rustc --print sysroot)/lib/rustlib
  [[ -d $rustlib/src && -d $rustlib/$MACOS && -d $rustlib/$WINDOWS && -d $rustlib/$WASM ]] && return
  # Without dependencies, which are only a C toolchain.
  [[ -d $prefix/lib/rustlib/$MACOS ]] || micromamba create --quiet --yes --no-deps --prefix "$prefix" \
    --channel conda-forge {rust,rust-src,rust-std-{"$HOST","$MACOS","$WINDOWS","$WASM"}}=$version
  export PATH=$prefix/bin:$PATH RUSTC_WORKSPACE_WRAPPER=$PWD/.ci/rustc-wrapper
}

# install_packages PACKAGE.. installs those of Debian's packages that are missing.
install_packages() {
  dpkg --status "$@" &>/dev/null && return
  apt-get update --quiet
  apt-get install --quiet --yes --no-install-recommends "$@"
}

# run_sanitized_tests NAME [ARGUMENT..] runs `cargo test` in the build directory target/NAME. It
# skips the test that $SKIP names, if any.
run_sanitized_tests() {
  local name=$1 program
  shift
  if [[ $# == 0 ]]; then
    set -- --no-fail-fast --lib
    for program in tests/*/main.rs; do
      program=$(basename "${program%/*}")
      # The first only runs the compiler, and the others need `--all-features`.
      [[ $program == @(compile_fail|integrations|tracing) ]] || set -- "$@" --test "$program"
    done
  fi
  [[ " $* " == *" -- "* ]] || set -- "$@" --
  # `--target` keeps RUSTFLAGS away from build scripts and macros. Sanitizers are slow to print the
  # backtraces of the many panics that tests expect.
  CARGO_PROFILE_TEST_DEBUG=line-tables-only RUST_BACKTRACE=0 \
    cargo test --ignore-rust-version --target "$HOST" --target-dir "target/$name" \
    "$@" ${SKIP:+--skip "$SKIP"}
}
