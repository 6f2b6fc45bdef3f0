"""The sheets of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
import zlib
from functools import partial, reduce

from schilda.errors import InputError, listed
from schilda.io.file_contents import damaged
from schilda.io.limits import check_limit
from schilda.io.tables.sheets import GridSheet, HeaderScore, Sheet
from schilda.io.tables.table_values import cell_text

ZIP_MAGIC = b"PK\x03\x04"
XLS_MAGIC = b"\xd0\xcf\x11\xe0"

_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


def workbook_sheets(data: bytes, source: str, score: HeaderScore) -> list[Sheet]:
    """Hidden sheets are left out."""
    import python_calamine as calamine

    try:
        if data.startswith(ZIP_MAGIC):
            _check_size(data, source)
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            check_limit(len(workbook.sheet_names), "clusters", source)
            grids = {
                tab.name: workbook.get_sheet_by_name(tab.name, load_merged_cells=False).to_python()
                for tab in workbook.sheets_metadata
                if tab.visible == calamine.SheetVisibleEnum.Visible
                and tab.typ == calamine.SheetTypeEnum.WorkSheet
            }
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise damaged(source, error) from error
    except calamine.CalamineError as error:
        raise InputError(
            f"{source} cannot be opened as a workbook ({error}). Save it as .xlsx with no password."
        ) from error
    sheets: list[Sheet] = []
    for name, grid in grids.items():
        check_limit(len(grid), "rows", source)
        rows = [[cell_text(cell) for cell in row] for row in grid]
        sheets.append(
            GridSheet(partial(enumerate, rows, 1), f"{source} (sheet {name!r})", name.strip(), score)
        )
    return sheets


def _check_size(data: bytes, source: str) -> None:
    """A sheet is held as a full rectangle, so one stray cell far away can exhaust the memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        if not {"[Content_Types].xml", "content.xml"} & set(archive.namelist()):
            raise InputError(
                f"{source} is a zip archive of {listed(archive.namelist(), 3)}, not a workbook. "
                "Unpack it, and give the table's own file."
            )
        check_limit(sum(part.file_size for part in parts), "bytes when decompressed", source)
        for part in parts:
            if part.filename.startswith("xl/worksheets/"):
                with archive.open(part) as stream:
                    extent = _EXTENT.search(stream.read(4096))
                if extent:
                    columns = reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, extent[1], 0)
                    check_limit(columns * int(extent[2]), "cells in a sheet", source)
