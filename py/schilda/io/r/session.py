"""An R inside this process, through rpy2, with the R package's functions in it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from schilda.errors import InputError, SchildaError, install_command

INSTALL = f"Install R, then run: {install_command('rpy2', 'anndata2ri')}"
R_PACKAGES = ("jsonlite", "Matrix", "rlang")
_LIBRARY_PATH = "LD_LIBRARY_PATH"
_SOURCE = """function(files) {
    functions <- new.env(parent = baseenv())
    for (file in files) sys.source(file, functions)
    functions
}"""


def call_r(name: str, *args: Any) -> Any:
    """Call a function of R/rpy2.R, or one that it can see."""
    reply = _functions()["for_python"](name, *(_r().NULL if arg is None else arg for arg in args))
    if reply.names[0] == "error":
        raise InputError(f"From R: {reply[0][0]}")
    return reply[0]


def as_raw(values: bytearray) -> Any:
    return _r().ByteSexpVector.from_memoryview(memoryview(values))


@contextmanager
def _library_path_kept() -> Iterator[None]:
    """rpy2 puts the system's libraries first, so a Python started later would load another Python's libpython."""
    before = os.environ.get(_LIBRARY_PATH)
    try:
        yield
    finally:
        os.environ.pop(_LIBRARY_PATH, None)
        if before is not None:
            os.environ[_LIBRARY_PATH] = before


@cache
def _r() -> Any:
    if not (os.environ.get("R_HOME") or shutil.which("R")):
        raise SchildaError(f"R objects need R, and there is none on the PATH. {INSTALL}")
    try:
        from rpy2 import rinterface

        with _library_path_kept():
            rinterface.initr()
    except Exception as error:  # An rpy2 that does not fit this R fails in many ways.
        raise SchildaError(f"R objects need rpy2, which did not load ({error}). {INSTALL}") from error
    return rinterface


@cache
def _functions() -> Any:
    r = _r()
    for package in R_PACKAGES:
        if not r.baseenv["requireNamespace"](package, quietly=True)[0]:
            raise SchildaError(f'R lacks the package {package}. In R, run: install.packages("{package}")')
    # A wheel has the R code beside the core; a checkout has it at the top.
    core = Path(__file__).parents[2]
    folder = core / "R" if (core / "R").is_dir() else core.parents[1] / "R"
    return r.evalr(_SOURCE)(r.StrSexpVector(sorted(map(str, folder.glob("*.R")))))
