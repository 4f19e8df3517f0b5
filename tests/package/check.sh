#!/usr/bin/env bash
# Installs the build in folder $1, moves the installation, and uses it from outside the checkout.
set -euo pipefail

example=$(dirname "$0")/../../examples/package
# shellcheck source=tests/package/expect.sh
source "$(dirname "$0")/expect.sh"

cmake --install "$1" --prefix "$scratch/first"
mv "$scratch/first" "$scratch/prefix"
cp -r "$example" "$scratch/source"
cmake -S "$scratch/source" -B "$scratch/build" -G Ninja \
  -DCMAKE_CXX_COMPILER=g++ -DCMAKE_PREFIX_PATH="$scratch/prefix"
cmake --build "$scratch/build"

expect "the program" "$("$scratch/build/classify")" "[1 2 0 1]"
expect "the installed command" "$("$scratch/prefix/bin/tilery" eval 'sum(arange(101))')" 5050
symbols=$(nm --dynamic --defined-only --demangle "$scratch"/prefix/lib*/libtilery.so)
expect "foreign exports" "$(grep -v 'tilery::' <<<"$symbols" || true)" ""
