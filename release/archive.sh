#!/usr/bin/env bash
# Writes dist/driftgate-<version>-<os>-<arch>.tar.gz for this machine.
set -euo pipefail
cd "$(dirname "$0")/.."
source release/common.sh

platform=$(platform)
content=$(mktemp -d)
trap 'rm -rf "$content"' EXIT
release/build.sh "$content/$(binary_name "$platform")"
cp LICENSE "$content"
mkdir -p dist
tar -C "$content" -czf "dist/driftgate-$version-$platform.tar.gz" "$(binary_name "$platform")" LICENSE
