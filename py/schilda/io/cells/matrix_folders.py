"""Finds the matrix, and any clusters, in the output folder of Cell Ranger or of Parse Biosciences' pipeline."""

from itertools import product
from pathlib import Path

from anndata import AnnData

from schilda.errors import InputError, listed
from schilda.io.cells import other_formats, tenx

# From the run's folder, or any below it, down to the matrix of cells. The nearest comes first.
_ABOVE_FILTERED = ("", "count/", "outs/", "*/", "*/count/", "per_sample_outs/*/", "per_sample_outs/*/count/")
_PLACES = (
    "*",
    *(
        f"{run}{above}{filtered}"
        for run, above, filtered in product(
            ("", "outs/"), _ABOVE_FILTERED, ("*filtered*/*", "filtered_*/*/*")
        )
        if run + above not in ("outs/outs/", "outs/*/", "outs/*/count/")
    ),
    "*/*",
)
_CLUSTERS = ("gene_expression_graphclust", "graphclust", "gex/graphclust")


def open_folder(path: Path) -> AnnData:
    """`path` is the matrix's folder, one above it, or the .mtx file."""
    matrix = _find_matrix(path) if path.is_dir() else path
    if matrix.with_name(other_formats.PARSE_GENES).exists():
        return other_formats.open_parse(path, matrix)
    return tenx.open_matrix_market(path, matrix)


def own_clusters(path: Path) -> Path | None:
    """Cell Ranger's graph-based clusters of the matrix that `path` leads to, if they lie beside it."""
    if path.is_dir():
        path = _find_matrix(path)
    # Version 2 has a folder for the genome within that of the matrix.
    folders = [path.parent] if path.suffix == ".h5" else list(path.resolve().parents[1:3])
    tables = (
        folder / "analysis/clustering" / name / "clusters.csv" for folder, name in product(folders, _CLUSTERS)
    )
    return next(filter(Path.is_file, tables), None)


def _find_matrix(folder: Path) -> Path:
    for place in _PLACES:
        # macOS leaves a "._" twin beside each file on a foreign disk.
        found = sorted(file for file in folder.glob(place) if tenx.MATRIX_NAME.fullmatch(file.name))
        found = [file for file in found if not file.name.startswith(".")]
        if "filtered" in place:
            found = [file for file in found if "unfiltered" not in file.parent.name]
        # A file that was unpacked beside its original is the same matrix.
        found = [file for file in found if file.suffix != ".gz" or file.with_suffix("") not in found]
        # Parse's pipeline also joins all samples in one.
        found = [file for file in found if file.parent.parent.name in ("all-sample", "all-well")] or found
        if len(found) == 1:
            return found[0]
        if found:
            names = listed(file.relative_to(folder).as_posix() for file in found)
            raise InputError(f"{folder} holds several matrices: {names}. Give the path of one.")
    raise InputError(
        f"The folder {folder} holds no matrix.mtx and is no zarr store. Give Cell Ranger's "
        "filtered_feature_bc_matrix folder or .h5 file, or another file of cells or markers."
    )
