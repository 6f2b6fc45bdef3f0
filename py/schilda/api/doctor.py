"""Checks of the installation. They run even where a library is missing or broken."""

import platform
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module, metadata

import schilda
from schilda.errors import install_command

# Import name to distribution name.
REQUIRED = {
    "anndata": "anndata",
    "anyio": "anyio",
    "fastobo": "fastobo",
    "filelock": "filelock",
    "jinja2": "jinja2",
    "matplotlib": "matplotlib",
    "h5py": "h5py",
    "neo4j": "neo4j",
    "numba": "numba",
    "numpy": "numpy",
    "openai": "openai",
    "pandas": "pandas",
    "pyarrow": "pyarrow",
    "pydantic": "pydantic",
    "python_calamine": "python-calamine",
    "rdata": "rdata",
    "rich": "rich",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "threadpoolctl": "threadpoolctl",
    "typer": "typer",
    "xlsxwriter": "xlsxwriter",
    "zarr": "zarr",
}

OPTIONAL = {
    "anndata2ri": "writing an AnnData as .rds",
    "distributed": "Dask clusters",
    "rpy2": "reading R objects from Python",
    "torch": "scBERT and RotatE",
}


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str
    required: bool = True


def run_checks() -> list[Check]:
    return [
        Check(
            "schilda", True, f"{schilda.__version__} on Python {platform.python_version()} ({sys.executable})"
        ),
        *(_library(module, name) for module, name in REQUIRED.items()),
        _attempt("graph", _read_graph, "Install schilda again."),
        _attempt("kernel", _run_kernel, f"Run: {install_command('--upgrade', 'numba')}"),
        *(_extra(name, use) for name, use in OPTIONAL.items()),
    ]


def _attempt(name: str, trial: Callable[[], str], remedy: str) -> Check:
    try:
        return Check(name, True, trial())
    except Exception as error:  # A broken installation can raise anything.
        return Check(name, False, f"{str(error).rstrip('.')}. {remedy}")


def _extra(name: str, use: str) -> Check:
    """Not imported: PyTorch takes seconds, and rpy2 starts an R."""
    try:
        return Check(name, True, metadata.version(name), required=False)
    except metadata.PackageNotFoundError:
        return Check(name, False, f"Only for {use}. Run: {install_command(name)}", required=False)


def _library(module: str, name: str) -> Check:
    def load() -> str:
        import_module(module)
        return metadata.version(name)

    return _attempt(name, load, f"Run: {install_command(name)}")


def _read_graph() -> str:
    from schilda.graph.schema import TABLES

    graph = schilda.load_graph()
    return f"version {graph.version}, {sum(len(graph.table(name)) for name in TABLES):,} rows, all readable"


def _run_kernel() -> str:
    import numpy as np

    from schilda.stats.compiled import thread_count
    from schilda.stats.expression import Expression
    from schilda.stats.markers import compare_groups

    counts = np.repeat(np.eye(2, dtype=np.float32), 3, axis=0)
    compare_groups(Expression(counts, ["a", "b"], True, "X"), np.repeat([0, 1], 3), ["a", "b"])
    return f"compiles and runs, on {thread_count()} threads"
