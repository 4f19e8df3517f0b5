#!/usr/bin/env bash
# A build that lacks several packages names them all at once.
set -euo pipefail

# shellcheck source=tests/package/expect.sh
source "$(dirname "$0")/expect.sh"

message=$(cmake -S "$(dirname "$0")/../.." -B "$scratch" -G Ninja -DTILERY_SLEEF=OFF \
  -DTILERY_LLVM_CONFIG=OFF -DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON 2>&1 || true)
expect "the advice" "$(grep -o 'apt-get.*' <<<"$message")" \
  "apt-get install llvm-19-dev libfmt-dev libsleef-dev"
