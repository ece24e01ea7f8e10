#!/bin/sh
# Builds the release binary for this machine, and copies it to the path in the first argument.
# The Dockerfile and `make dist` both build with this script.
set -eu

target=$(rustc --print host-tuple)
suffix=
case $target in
  # macOS has no static system library.
  *-apple-*) flags= ;;
  *-windows-*) flags="-C target-feature=+crt-static" suffix=.exe ;;
  *) flags="-C target-feature=+crt-static" ;;
esac
# Naming the target keeps the static flag away from procedural macros.
RUSTFLAGS=$flags cargo build --locked --release --bin driftgate --target "$target"
cp "${CARGO_TARGET_DIR:-target}/$target/release/driftgate$suffix" "$1"
