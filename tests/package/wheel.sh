#!/usr/bin/env bash
# Packs the build in folder $1 as a wheel with interpreter $2, and uses it in a fresh environment.
set -euo pipefail

here=$(realpath "$(dirname "$0")")
# shellcheck source=tests/package/expect.sh
source "$here/expect.sh"
unset PYTHONPATH

"$here/../../scripts/wheel" "$1" "$scratch" "$2"
"$2" -m venv --without-pip "$scratch/venv"
"$2" -m pip --python "$scratch/venv" install --quiet --no-compile "$scratch"/*.whl
cd "$scratch"

venv/bin/python - <"$here/installed.py"
expect "the command" "$(venv/bin/tilery eval 'sum(arange(101))')" 5050
loaded=$(LD_DEBUG=files venv/bin/tilery eigh matrix.npy --values values.npy 2>&1)
expect "the command's OpenBLAS" "$(grep -c 'calling init:.*scipy_openblas32/lib/' <<<"$loaded")" 1
