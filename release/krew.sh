#!/usr/bin/env bash
# Writes dist/driftgate.yaml, the krew manifest for the archives in dist/.
set -euo pipefail
cd "$(dirname "$0")/.."
source release/common.sh

# Outside a workflow the address is a placeholder, and `kubectl krew install --archive` names the file.
repository=${GITHUB_REPOSITORY:-OWNER/driftgate}
exec > dist/driftgate.yaml
cat << END
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: driftgate
spec:
  version: v$version
  homepage: ${GITHUB_SERVER_URL:-https://github.com}/$repository
  shortDescription: Explain and find drift in Argo CD and Flux apps
  description: |
    Says which field of an Argo CD or Flux app differs from Git, who changed
    it and what to do. Also audits a cluster, and checks manifests for drift.
  platforms:
END
for archive in dist/driftgate-"$version"-*.tar.gz; do
  platform=$(platform_of "$archive")
  cat << END
    - selector:
        matchLabels: {os: ${platform%-*}, arch: ${platform#*-}}
      uri: $(download_url "$repository")/${archive#dist/}
      sha256: "$(sha256 "$archive")"
      bin: $(binary_name "$platform")
END
done
