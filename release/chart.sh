#!/usr/bin/env bash
# Writes dist/driftgate-<version>.tgz. Where a registry is known, the chart's default image is the one there.
set -euo pipefail
cd "$(dirname "$0")/.."
source release/common.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R charts/driftgate "$work"
registry=$(registry)
if [[ -n $registry ]]; then
  sed "s|^  repository: driftgate$|  repository: $registry/driftgate|" charts/driftgate/values.yaml > "$work/driftgate/values.yaml"
fi
release/tool.sh helm package "$work/driftgate" --destination dist > /dev/null
[[ -e dist/driftgate-$version.tgz ]] || fail "the chart's version is not $version, as that in Cargo.toml is"
