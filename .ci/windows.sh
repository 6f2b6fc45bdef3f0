#!/usr/bin/env bash
# Runs the demo, and the tests of files, readers and the command, with Windows' Python under Wine.
# Usage: .ci/windows.sh [PYTEST ARGUMENTS...]. With arguments, only those tests run.
set -euo pipefail
cd "$(dirname "$0")/.."
. .ci/uv.sh

selection=(
    tests/windows
    tests/python/test_files.py
    tests/python/io/test_file_contents.py
    tests/python/io/tables
    tests/python/io/markers
    tests/python/io/cells/test_tenx.py
    tests/python/io/cells/test_other_formats.py
    tests/python/cli/test_command.py
)

home=$HOME/.cache/schilda-ci/windows
export WINEPREFIX=$home/prefix WINEDEBUG=-all WINEPATH="Z:$home/python;Z:$home/python/Library/bin"
# Wine's own C runtime lacks crealf. Its .NET and browser would be downloaded, and are not needed.
export WINEDLLOVERRIDES='ucrtbase=n,b;mscoree=;mshtml='
export PYTHONPATH=Z:$PWD/py NUMBA_CACHE_DIR=Z:$home/numba

install() {
    rm -rf "$home"
    install_uv "$home/uv"
    CONDA_OVERRIDE_WIN=10 micromamba create --quiet --yes --platform win-64 --prefix "$home/python" \
        --channel conda-forge python=3.11
    "$home/uv/bin/uv" pip install --quiet --python-platform x86_64-pc-windows-msvc --python-version 3.11 \
        --only-binary :all: --target "$home/python/Lib/site-packages" \
        --requirements pyproject.toml hypothesis openpyxl pytest zstandard
    # Wine 8 lacks ProcessPrng, which libraries written in Rust call.
    printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng=advapi32.SystemFunction036\n' >"$home/random.def"
    ld -m i386pep --shared -e 0 -o "$home/python/bcryptprimitives.dll" "$home/random.def"
    wineboot --init
    wine winecfg -v win10
    cp pyproject.toml "$home/installed"
}

# Python under Wine cannot start on a terminal's or a file's handles, so it gets pipes.
python() {
    true | wine "$home/python/python.exe" "$@" 2>&1 | cat
}

cmp --silent pyproject.toml "$home/installed" || install >&2

if ((!$#)); then
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    python -m schilda annotate py/schilda/data/pancreas.h5ad --groupby cluster --tissue pancreas \
        -o "Z:$work/labels.csv" -o "Z:$work/labelled.h5ad" --report "Z:$work/report.html"
    grep -q 'type B pancreatic cell' "$work/labels.csv"
    grep -q 'type B pancreatic cell' "$work/report.html"
    set -- "${selection[@]}"
fi
python -m pytest -q -p no:cacheprovider "$@"
