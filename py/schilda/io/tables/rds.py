"""Tables and gene lists that R saved with saveRDS, read without R."""

import re
import struct
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from schilda.errors import InputError
from schilda.io.file_contents import contents, damaged
from schilda.io.limits import check_limit

RDS_START = re.compile(rb"(RD[XAB]\d\n)?([XB]\n[\x00\x02\x03]\x00\x00|A\r?\n[23]\r?\n)")

# R's codes for the types of object.
_TEXT, _LIST, _S4 = 16, 19, 25
# The first slots of Bioconductor's List and DataFrame, in which scran returns its tables.
_TABLE_SLOTS = (b"listData", b"rownames")


class NotATableError(InputError):
    """An R file that holds something other than tables or gene lists, such as a Seurat object."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path.name} holds an R object that is not a marker table, perhaps a Seurat object. In R, write "
            "its markers with write.csv(FindAllMarkers(object), ...) and pass that file."
        )
        self.path = path


def read_rds(path: Path, start: bytes) -> pd.DataFrame | dict[str, pd.DataFrame]:
    """A table, or tables by name. A vector of genes becomes a table with a `gene` column."""
    if not may_be_table(start, path):
        raise NotATableError(path)
    content = _parsed(contents(path, text=False), path)
    if isinstance(content, SimpleNamespace) and not hasattr(content, "nrows"):
        content = getattr(content, "listData", None)
    if isinstance(content, list):
        content = dict(enumerate(content, 1))
    if isinstance(content, dict):
        return {str(name): _frame(each, path) for name, each in content.items()}
    return _frame(content, path)


def may_be_table(start: bytes, path: Path) -> bool:
    """Decided from the first object's type, since a Seurat object may take gigabytes."""
    if not start.startswith(b"X\n"):
        return start.startswith(b"A")  # The text form has no fixed offsets, and nobody uses it for big data.
    try:
        version, _, _, encoding_length = struct.unpack_from(">4I", start, 2)
        offset = 18 + encoding_length if version == 3 else 14
        kind = start[offset + 3]
        if kind == _LIST and start[offset + 11] == _S4:
            kind, offset = _S4, offset + 8
    except (struct.error, IndexError) as error:
        raise damaged(path.name, "it ends within R's header") from error
    return start[offset + 20 :].startswith(_TABLE_SLOTS) if kind == _S4 else kind in (_TEXT, _LIST)


def _parsed(data: bytes, path: Path) -> Any:
    import rdata

    unpackers = dict(rdata.parser.DEFAULT_ALTREP_MAP)
    for kind in (b"compact_intseq", b"compact_realseq"):
        unpackers[kind] = partial(_sequence, unpackers[kind], path.name)
    with warnings.catch_warnings():
        warnings.simplefilter(
            "ignore"
        )  # It warns of each R class, such as a tibble, that it reads as its base.
        try:
            parsed = rdata.parser.parse_data(data, extension=".rds", altrep_constructor_dict=unpackers)
        except InputError:
            raise
        except NotImplementedError as error:
            raise NotATableError(path) from error
        except Exception as error:  # The parser has no error class of its own.
            raise damaged(path.name, "R's data cannot be read to their end") from error
        try:
            convert = rdata.conversion.SimpleConverter(default_encoding="utf-8").convert
            content = convert(parsed)
            if parsed.object.info.type.value != _TEXT:
                return content
            return _shaped(content, rdata.conversion.convert_attrs(parsed.object, convert))
        except Exception as error:
            raise NotATableError(path) from error


def _sequence(unpack: Callable[[Any], Any], source: str, state: Any) -> Any:
    """R saves 1:n as three numbers, however large n is."""
    check_limit(state.value[0], "rows", source)
    return unpack(state)


def _shaped(text: np.ndarray, attributes: Mapping[str, Any]) -> Any:
    """rdata drops the names and dimensions of text, which here tell the clusters apart."""
    if "dim" in attributes:
        columns = attributes.get("dimnames", [None, None])[1]
        return pd.DataFrame(text.reshape(attributes["dim"], order="F"), columns=columns)
    names = attributes.get("names")
    if names is not None and any("," in str(genes) for genes in text):
        return pd.DataFrame({"cluster": names, "genes": text})
    return text


def _frame(content: Any, path: Path) -> pd.DataFrame:
    if isinstance(content, pd.DataFrame):
        return content
    if isinstance(content, SimpleNamespace) and hasattr(content, "nrows"):
        columns = content.listData.items()
        vectors = {name: column for name, column in columns if np.ndim(column) == 1}
        return pd.DataFrame(vectors, index=content.rownames if np.ndim(content.rownames) == 1 else None)
    if content is None or getattr(content, "size", None) == 0:
        return pd.DataFrame({"gene": []})
    if getattr(content, "dtype", np.dtype(float)).kind not in "UO" or content.ndim != 1:
        raise NotATableError(path)
    return pd.DataFrame({"gene": content.tolist()})
