#!/usr/bin/env bash
# Checks that an install on Windows and on both kinds of Mac compiles nothing.
set -euo pipefail
cd "$(dirname "$0")/.."
. .ci/uv.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
install_uv "$work/uv"
export MACOSX_DEPLOYMENT_TARGET=14.0

# Each system with its newest Python. numba left Intel Macs before Python 3.14.
for system in x86_64-pc-windows-msvc:3.14 aarch64-apple-darwin:3.14 x86_64-apple-darwin:3.13; do
    platform=${system%:*}
    for python in 3.11 "${system#*:}"; do
        # First the versions that pip would choose, with or without a wheel. Then the same, from wheels alone.
        resolve=("$work/uv/bin/uv" pip compile --quiet --python-platform "$platform" --python-version "$python")
        "${resolve[@]}" pyproject.toml --extra dask >"$work/chosen.txt"
        "${resolve[@]}" "$work/chosen.txt" --only-binary :all: >/dev/null
        echo "Wheels exist for Python $python on $platform"
    done
done
