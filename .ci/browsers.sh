#!/usr/bin/env bash
# Runs COMMAND with geckodriver on the PATH. Debian has Firefox, but not its driver.
set -euo pipefail

prefix=$HOME/.cache/schilda-ci/geckodriver
[ -x "$prefix/bin/geckodriver" ] || micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge geckodriver
PATH=$PATH:$prefix/bin exec "$@"
