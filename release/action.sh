#!/usr/bin/env bash
# The step of action.yml, which gives it its inputs as variables. It runs in the repository that is checked.
set -euo pipefail
workspace=$PWD
cd "$(dirname "$0")/.."
source release/common.sh

# Puts the release that this script belongs to into a folder. If that is not published, it is built.
install_into() {
  local archive url
  archive=driftgate-$version-$(platform).tar.gz
  url=$(download_url "${ACTION_REPOSITORY:-}")
  if [[ -n ${ACTION_REPOSITORY:-} ]] && curl --fail --silent --location --output "$1/SHA256SUMS" "$url/SHA256SUMS"; then
    curl --fail --silent --show-error --location --output "$1/$archive" "$url/$archive"
    grep --quiet --fixed-strings --line-regexp "$(sha256 "$1/$archive")  $archive" "$1/SHA256SUMS" \
      || fail "$archive does not have the checksum that SHA256SUMS gives"
    tar -C "$1" -xzf "$1/$archive"
  else
    echo "No release $version was found, so driftgate is built from source. That takes some minutes."
    release/build.sh "$1/$(binary_name "$(platform)")"
  fi
}

if ! command -v driftgate > /dev/null; then
  folder=$(mktemp -d)
  trap 'rm -rf "$folder"' EXIT
  install_into "$folder"
  PATH=$folder:$PATH
fi

arguments=(check --render --format=github "--fail-on=$INPUT_FAIL_ON")
[[ -z $INPUT_APPLIED_BY ]] || arguments+=("--applied-by=$INPUT_APPLIED_BY")
[[ -z $INPUT_BASELINE ]] || arguments+=("--baseline=$INPUT_BASELINE")
[[ -z $INPUT_CONFIG ]] || arguments+=("--config=$INPUT_CONFIG")
[[ $INPUT_ALLOW_NETWORK != true ]] || arguments+=(--allow-network)
while read -r pattern; do
  [[ -z $pattern ]] || arguments+=("--exclude=$pattern")
done <<< "$INPUT_EXCLUDE"
cd "$workspace"
driftgate "${arguments[@]}" -- "$INPUT_PATH"
