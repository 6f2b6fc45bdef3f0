#!/usr/bin/env bash
# Tests this checkout with the oldest or the newest versions that pyproject.toml allows.
# Usage: .ci/versions.sh oldest|newest [PYTEST ARGUMENTS...]. The default is a few tests for each dependency.
set -euo pipefail
cd "$(dirname "$0")/.."
. .ci/uv.sh

# Later releases are left out, so that a result changes with the checkout alone. Move both on together.
released_before=2027-01-01
newest_python=3.14

selection=(
    test_dependencies.py # anndata, dask, numba, zarr
    io/cells/test_tenx.py::test_each_form_gives_the_markers_of_its_genes # h5py, scipy
    test_formats.py # numpy, pandas, pyarrow
    cli/test_cli.py::test_progress_shows_on_a_terminal # rich
    cli/test_cli.py::test_cells_are_labelled_in_place_when_asked # typer
    cli/test_cli.py::test_help_has_an_example
    test_files.py # filelock
    io/knowledge/test_obo.py # fastobo
    llm/test_connection.py # anyio, openai, pydantic
    io/markers/test_marker_tables.py::test_files_written_by_r_give_the_planted_markers # rdata
    io/markers/test_marker_tables.py::test_workbook_with_a_sheet_per_cluster # python-calamine
    graph/test_neo4j_session.py # neo4j
    io/test_outputs.py::test_formulas_are_text_in_a_workbook # xlsxwriter
    report/test_report.py::test_hostile_text_stays_text # jinja2, matplotlib
    classifier/test_study.py::test_smote_makes_new_cells_between_two_of_their_type # scikit-learn
)

fail() {
    echo "versions.sh: $*" >&2
    exit 1
}

which=${1:-}
[[ $which == oldest || $which == newest ]] || fail "say which versions. Usage: .ci/versions.sh oldest|newest"
shift

home=$HOME/.cache/schilda-ci/versions-$which
python=$home/venv/bin/python

install() {
    local base=python3 resolution=lowest-direct uv=$home/uv/bin/uv
    rm -rf "$home"
    install_uv "$home/uv"
    if [[ $which == newest ]]; then
        command -v micromamba >/dev/null || fail "micromamba is missing, so Python cannot be installed. Put it on PATH."
        micromamba create --quiet --yes --prefix "$home/python" --channel conda-forge \
            "python=$newest_python.*=*_cp${newest_python/./}"
        base=$home/python/bin/python resolution=highest
    fi
    export UV_EXCLUDE_NEWER=$released_before
    "$uv" venv --quiet --python "$base" "$home/venv"
    # Only the direct dependencies are old, as after installing schilda into an environment of some age.
    "$uv" pip install --quiet --python "$python" --resolution "$resolution" --editable '.[dask]'
    "$uv" pip install --quiet --python "$python" hypothesis openpyxl pytest zstandard
    wanted >"$home/installed"
}

wanted() {
    pwd
    echo "$released_before $newest_python"
    cat pyproject.toml
}

mkdir -p "$(dirname "$home")"
{
    flock 9
    wanted | cmp --silent - "$home/installed" || install
} 9>"$home.lock" >&2

(($#)) || set -- "${selection[@]/#/tests/python/}"

# Old libraries call what their own dependencies have since deprecated.
options=()
[[ $which == newest ]] || options=(-W ignore::DeprecationWarning -W ignore::PendingDeprecationWarning)

# Kernels compiled by one numba must not displace those of another, in a job that runs beside this one.
export NUMBA_CACHE_DIR=$home/numba MPLCONFIGDIR=$home/matplotlib
exec "$python" -m pytest -q -p no:cacheprovider "${options[@]}" "$@"
