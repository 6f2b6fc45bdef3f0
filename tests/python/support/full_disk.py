"""Runs each writer over its own output with too little room. The limit is the whole process's."""

import errno
import gc
import os
import resource
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import schilda
from schilda.files import replacing
from schilda.io.inputs import open_anndata
from schilda.io.outputs import write_result, write_table
from tests.python.support.textbook import FORMATS, contents

CUTS = 6


@contextmanager
def room(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def write_figure(path):
    figure = Figure()
    figure.subplots().set_axis_off()
    figure.axes[0].plot(np.random.default_rng(0).random(2000))
    with replacing(path) as draft:
        figure.savefig(draft)


def writers(folder):
    table = pd.DataFrame(np.random.default_rng(0).random((200, 2)), columns=["a", "b"])
    cells = anndata.read_h5ad(FORMATS / "annotated-1.h5ad")
    with anndata.settings.override(allow_write_nullable_strings=True):
        cells.write_zarr(folder / "cells.zarr")
    labelled = partial(write_result, schilda.results(cells))
    return {
        **{f"table.{kind}": partial(write_table, table) for kind in ("csv", "csv.gz", "xlsx", "parquet")},
        "result.json": partial(labelled, None),
        "memory.h5ad": partial(labelled, cells),
        "file.h5ad": partial(labelled, open_anndata(FORMATS / "annotated-1.h5ad")),
        "zarr.h5ad": partial(labelled, open_anndata(folder / "cells.zarr")),
        "model.npz": schilda.load_classifier(FORMATS / "classifier-1.npz").save,
        "model.links": schilda.load_link_model(FORMATS / "ranker-1.links").save,
        "figure.pdf": write_figure,
        "graph": schilda.load_graph(FORMATS / "graph-1").save,
    }


def check(write, path):
    path.parent.mkdir()
    write(path)
    before = contents(path.parent)
    # Dates are compressed into some files, whose size then varies a little.
    for size in np.linspace(0, max(map(len, before.values())) - 100, CUTS).astype(int).tolist():
        message = "no error"
        try:
            with room(size):
                write(path)
        except schilda.InputError as error:
            message = str(error)
        assert message.startswith(f"Could not write {path}: {os.strerror(errno.EFBIG)}."), (size, message)
        assert (contents(path.parent), list(path.parent.iterdir())) == (before, [path])


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for name, write in writers(folder).items():
        check(write, folder / name / name)
        print(name)
    gc.collect()
