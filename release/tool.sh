#!/usr/bin/env bash
# Runs a program from PATH. One that is not there is first installed from conda-forge, into the user's cache.
set -euo pipefail

program=$1
command -v "$program" > /dev/null && exec "$@"
case $program in
  actionlint) package=actionlint=1.7.12 ;;
  cargo-deny) package=cargo-deny=0.19.0 ;;
  cosign) package=cosign=3.0.4 ;;
  helm) package=kubernetes-helm=4.2.0 ;;
  jq) package=jq=1.8.1 ;;
  shellcheck) package=shellcheck=0.11.0 ;;
  skopeo) package=skopeo=1.22.0 ;;
  *) echo "error: $program is needed, and is not on PATH" >&2 && exit 2 ;;
esac

# The tests keep their programs in the same way.
prefix="${XDG_CACHE_HOME:-$HOME/.cache}/driftgate/tools/${package/=/-}"
if [[ ! -e $prefix.complete ]]; then
  installer=$(command -v micromamba || command -v mamba || command -v conda) \
    || { echo "error: $program is needed: put it on PATH, or else micromamba, mamba or conda" >&2 && exit 2; }
  "$installer" create --yes --quiet --override-channels --channel conda-forge --prefix "$prefix" "$package" >&2
  touch "$prefix.complete"
fi
PATH="$prefix/bin:$PATH" exec "$@"
