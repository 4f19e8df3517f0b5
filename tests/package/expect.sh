# shellcheck shell=bash
# What the checks of packages share.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

expect() {
  [[ $2 == "$3" ]] || { echo "$1: expected '$3', got '$2'" >&2 && exit 1; }
}
