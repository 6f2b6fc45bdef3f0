"""R objects in Python: .rds files and live rpy2 objects. The R package's own code takes them apart."""

import gzip
import json
import os
import sys
import warnings
import zlib
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from schilda.errors import SchildaError
from schilda.files import replacing
from schilda.io.file_contents import first_bytes
from schilda.io.r import values
from schilda.io.r.session import INSTALL, as_raw, call_r
from schilda.io.tables import rds
from schilda.result.changes import Changes, for_new_run
from schilda.result.container import Container
from schilda.result.result import Result

if TYPE_CHECKING:
    from anndata import AnnData


def needs_r(x: Any) -> bool:
    """Tables and gene lists in .rds files are read without R."""
    if not isinstance(x, str | os.PathLike):
        sexp = sys.modules.get("rpy2.rinterface_lib.sexp")
        return sexp is not None and isinstance(x, sexp.Sexp)
    path = Path(x).expanduser()
    if path.suffix.lower() != ".rds":
        return False
    start = first_bytes(path)
    return bool(rds.RDS_START.match(start)) and not rds.may_be_table(start, path)


def open_object(x: Any) -> Any:
    return call_r("read_object", str(Path(x).expanduser())) if isinstance(x, str | os.PathLike) else x


def as_python(x: Any) -> Any:
    """An R table or list as a DataFrame or a mapping. Anything else comes back as it is."""
    return exported("as_data", x) if needs_r(x) else x


def exported(name: str, x: Any, *args: Any) -> Any:
    """What the R function `name` gives for an object. Its matrices stay in R until they are read."""
    outbox = call_r("new_outbox")

    def fetch(matrix: int, block: int) -> list[Any]:
        parts = call_r("serve_matrix", outbox, matrix, block)
        return [bytes(part.memoryview()) if block else part[0] for part in parts]

    return values.from_r(call_r("export_value", name, outbox, open_object(x), *args)[0], fetch)


def container_of(x: Any) -> Container:
    return exported("describe_runs", x)


def changed(x: Any, changes: Changes) -> Any:
    """A copy of an object, with these changes."""
    value, numbers = values.to_r(changes)
    return call_r("import_value", "apply_changes", open_object(x), json.dumps(value), *map(as_raw, numbers))


def labelled(x: Any, result: Result, key_added: str = "hilda") -> Any:
    """A copy of a Seurat object or SingleCellExperiment with `result` in it, as `annotate_hilda` returns it."""
    x = open_object(x)
    return x if result.dry_run else changed(x, for_new_run(container_of(x), result, key_added))


def write_object(x: Any, path: Path) -> None:
    """saveRDS reports no fault in its last writes, so the file is read back before it replaces another."""
    with replacing(path) as draft:
        try:
            call_r("saveRDS", x, str(draft))
            with gzip.open(draft) as file:
                if not file.seek(0, os.SEEK_END):
                    raise EOFError("the file is empty")
        except (SchildaError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            with draft.open("ab") as probe:  # R does not tell the cause, and the system does.
                probe.write(bytes(2**16))
            raise OSError(f"R did not save it whole ({error})") from error


def check_experiment_writer() -> None:
    """That all which `as_experiment` needs is installed."""
    call_r("loadNamespace", "SingleCellExperiment")
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            import_module("anndata2ri")
    except ImportError as error:
        raise SchildaError(f"Writing an AnnData as .rds needs anndata2ri. {INSTALL}") from error


def as_experiment(adata: "AnnData") -> Any:
    """A SingleCellExperiment of X, the layers, `obs`, `var`, `obsm` and what R can hold of `uns`."""
    check_experiment_writer()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        import anndata2ri
        from rpy2.robjects import StrVector, default_converter

        with (default_converter + anndata2ri.converter).context() as converter:
            experiment = converter.py2rpy(adata)
    # The conversion makes column names syntactic, which would lose the clusters' column "Cell types".
    return call_r("name_cell_columns", experiment, StrVector(adata.obs.columns.astype(str)))
