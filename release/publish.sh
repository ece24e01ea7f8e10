#!/usr/bin/env bash
# Pushes the image and the chart in dist/ to the registry, and prints the name of each with its digest.
set -euo pipefail
cd "$(dirname "$0")/.."
source release/common.sh

registry=$(registry)
[[ -n $registry ]] || fail "set REGISTRY to where they should go, such as registry.example.com/platform"
digest=$(mktemp)
trap 'rm -f "$digest"' EXIT

# The policy is about signatures on the source, which is a local file.
release/tool.sh skopeo --insecure-policy copy --all --preserve-digests --digestfile "$digest" \
  "oci-archive:dist/driftgate-$version.oci.tar" "docker://$registry/driftgate:$version" >&2
echo "$registry/driftgate@$(< "$digest")"

pushed=$(release/tool.sh helm push "dist/driftgate-$version.tgz" "oci://$registry/charts" 2>&1) || fail "$pushed"
echo "$registry/charts/driftgate@${pushed##*Digest: }"
