# shellcheck shell=bash
# Read by the other scripts in this folder, which run in the repository's root.

version=$(sed -n 's/^version = "\(.*\)"\r*$/\1/p' Cargo.toml)

fail() {
  echo "error: $*" >&2
  exit 2
}

# This machine as the archives name it, such as linux-amd64.
platform() {
  local os arch
  case $(uname -s) in
    Linux) os=linux ;;
    Darwin) os=darwin ;;
    MINGW* | MSYS* | CYGWIN*) os=windows ;;
    *) fail "there is no release for $(uname -s)" ;;
  esac
  case $(uname -m) in
    x86_64) arch=amd64 ;;
    aarch64 | arm64) arch=arm64 ;;
    *) fail "there is no release for $(uname -m)" ;;
  esac
  echo "$os-$arch"
}

# The platform in an archive's name.
platform_of() {
  local rest=${1##*"driftgate-$version-"}
  echo "${rest%.tar.gz}"
}

binary_name() {
  if [[ $1 == windows-* ]]; then echo driftgate.exe; else echo driftgate; fi
}

sha256() {
  if command -v sha256sum > /dev/null; then sha256sum; else shasum -a 256; fi < "$1" | cut -d ' ' -f 1
}

# Where the image and the chart are published. Empty unless REGISTRY, or a workflow's repository, says.
registry() {
  local owner=${GITHUB_REPOSITORY:-}
  echo "${REGISTRY:-${owner:+ghcr.io/${owner%%/*}}}" | tr '[:upper:]' '[:lower:]'
}

# The address of a release's files.
download_url() {
  echo "${GITHUB_SERVER_URL:-https://github.com}/$1/releases/download/v$version"
}
