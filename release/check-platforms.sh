#!/usr/bin/env bash
# Runs clippy on the binary for macOS and Windows, from Linux.
set -euo pipefail
cd "$(dirname "$0")/.."

# A few dependencies have C or assembly, which would need those systems' compilers. Nothing is linked here, so this
# program takes the place of the compiler and the archiver, and writes empty files.
stand_in=${CARGO_TARGET_DIR:-$PWD/target}/no-compiler
mkdir -p "${stand_in%/*}"
cat > "$stand_in" << 'END'
#!/bin/sh
for argument; do
  case $argument in
    # Only Microsoft's compiler takes this flag.
    '-?') exit 1 ;;
    /*/out/*.[oa]) : > "$argument" ;;
  esac
done
END
chmod +x "$stand_in"

for target in aarch64-apple-darwin x86_64-pc-windows-gnu; do
  rustup target add "$target"
  env "CC_${target//-/_}=$stand_in" "AR_${target//-/_}=$stand_in" AWS_LC_SYS_PREBUILT_NASM=1 \
    cargo clippy --locked --package driftgate --bin driftgate --target "$target" -- -D warnings
done
