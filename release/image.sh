#!/usr/bin/env bash
# Writes dist/driftgate-<version>.oci.tar, with an image for each Linux archive in dist/. It needs no container engine.
set -euo pipefail
cd "$(dirname "$0")/.."
source release/common.sh

command -v buildah > /dev/null || fail "buildah is needed to make the image, and is not on PATH"
work=$(mktemp -d)
# In a user namespace, the store holds files that only its root may delete.
trap 'rm -rf "$work" 2> /dev/null || command buildah unshare rm -rf "$work"' EXIT
buildah() {
  command buildah --root "$work/store" --runroot "$work/run" --storage-driver vfs "$@"
}

labels=(--label "org.opencontainers.image.version=$version")
if [[ -n ${GITHUB_REPOSITORY:-} ]]; then
  labels+=(--label "org.opencontainers.image.source=${GITHUB_SERVER_URL:-https://github.com}/$GITHUB_REPOSITORY")
fi
for archive in dist/driftgate-"$version"-linux-*.tar.gz; do
  [[ -e $archive ]] || fail "dist/ has no archive for Linux; run make dist"
  platform=$(platform_of "$archive")
  mkdir "$work/$platform"
  tar -C "$work/$platform" -xzf "$archive"
  # The archive takes the place of the Dockerfile's build stage, and its last stage runs as it is.
  buildah build --quiet --isolation chroot --timestamp 0 --platform "${platform/-//}" "${labels[@]}" \
    --build-context "build=$work/$platform" --manifest driftgate --file Dockerfile . > /dev/null
done
rm -f "dist/driftgate-$version.oci.tar"
buildah manifest push --quiet --all driftgate "oci-archive:dist/driftgate-$version.oci.tar:$version"
