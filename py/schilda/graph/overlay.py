"""One more source, held in memory, over a stored graph."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from schilda.graph.schema import TABLES
from schilda.graph.store import Readable


class Overlay:
    """The base's markers for the cell types in `replaced` are hidden."""

    def __init__(
        self,
        base: Readable,
        source: str,
        about: Mapping[str, str],
        tables: Mapping[str, pd.DataFrame],
        version: str,
        replaced: Sequence[str] = (),
    ) -> None:
        self._base, self._source, self._replaced = base, source, pa.array(replaced, pa.string())
        self._tables = {
            name: pa.Table.from_pandas(rows.assign(source=source), TABLES[name], preserve_index=False)
            for name, rows in tables.items()
            if len(rows)
        }
        added = [{"table": name, "source": source, "rows": len(rows)} for name, rows in self._tables.items()]
        sources = base.manifest["sources"]
        self.manifest = base.manifest | {
            "version": f"{base.manifest['version']}+{version}",
            "sources": sources | {source: sources.get(source, {}) | dict(about)},
            "files": base.manifest["files"] + added,
        }

    def read(
        self, table: str, columns: Sequence[str], sources: Iterable[str], coded: bool = False
    ) -> pa.Table:
        wanted = set(sources)
        ours = self._source in wanted and table in self._tables
        if table == "marker_of":
            rows = self._base.read(table, list({*columns, "cell_type"}), wanted, coded and not ours)
            rows = rows.filter(pc.invert(pc.is_in(rows["cell_type"], self._replaced))).select(columns)
        else:
            rows = self._base.read(table, columns, wanted, coded and not ours)
        return pa.concat_tables([rows, self._tables[table].select(columns)]) if ours else rows
