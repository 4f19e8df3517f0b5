#!/usr/bin/env bash
# Installs the kernel headers alone, and runs a kernel on the CPU from outside the checkout.
set -euo pipefail

root=$(dirname "$0")/../..
# shellcheck source=tests/package/expect.sh
source "$(dirname "$0")/expect.sh"

cmake -S "$root" -B "$scratch/headers" -G Ninja -DTILERY_KERNEL_ONLY=ON -DTILERY_LLVM_CONFIG=OFF
cmake --install "$scratch/headers" --prefix "$scratch/prefix"
cmake -S "$root/examples/kernel" -B "$scratch/build" -G Ninja -DCMAKE_PREFIX_PATH="$scratch/prefix"
cmake --build "$scratch/build"
expect "the program" "$("$scratch/build/compact")" "2 3 5 7 11 13 17 19 23 29 31 37"
