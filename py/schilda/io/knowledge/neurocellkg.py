"""The files of the NeuroCellKG release, from a folder or from its repository."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pandas as pd

from schilda import progress
from schilda.errors import InputError, listed, worded
from schilda.graph.factors import FACTOR
from schilda.io.file_contents import damaged, first_bytes, text_lines
from schilda.io.knowledge.string_tables import read_pairs
from schilda.io.tables.table_files import read_table
from schilda.literature.records import COLUMNS, REQUIRED
from schilda.literature.release import COMMIT, REPOSITORY, Release

logger = logging.getLogger(__name__)

HOST = "https://raw.githubusercontent.com"
HIERARCHY = "cell_hierarchy/neural_cells.csv"
FINGERPRINTS = "molecular_fingerprints/marker_genes.tsv"
PAIRS = "ppi/string_ppi.tsv"
EVIDENCE = "regulatory_triples/regulatory_triples.tsv"
SPLITS = tuple(f"kge_splits/{split}.txt" for split in ("train", "valid", "test"))


def download(folder: Path) -> None:
    """Only the evidence table may be missing, since the splits stand in for it."""
    address = f"{HOST}/{REPOSITORY}/{COMMIT}/data"
    logger.info("Downloading NeuroCellKG from %s.", address)
    for name in progress.track([HIERARCHY, FINGERPRINTS, PAIRS, *SPLITS, EVIDENCE], "Downloading"):
        try:
            with urlopen(f"{address}/{name}", timeout=60) as reply:
                (folder / Path(name).name).write_bytes(reply.read())
        except (OSError, HTTPException) as error:
            if isinstance(error, HTTPError):
                error.close()
                if name == EVIDENCE and error.code == HTTPStatus.NOT_FOUND:
                    continue
            raise InputError(
                f"Could not download {address}/{name}: {error}. Nothing was imported. Try again, or copy "
                f"{REPOSITORY} from GitHub and name its folder{worded('', command=' with --from')}."
            ) from error


def read_release(folder: Path) -> Release:
    """`folder` is the repository, its `data` folder, or one that holds the files side by side."""
    if not (cells := _find(folder, HIERARCHY)):
        raise InputError(f"{folder} has no {HIERARCHY}. Name a copy of {REPOSITORY}, or its data folder.")
    markers, pairs = _find(folder, FINGERPRINTS), _find(folder, PAIRS)
    records, splits = _evidence(folder), [path for name in SPLITS if (path := _find(folder, name))]
    edges = [edge for path in splits for edge in _bare_edges(path)]
    if edges and records is None:
        logger.warning(
            "There is no evidence table (%s), so regulators come from %s, with no direction, sentence or PMID.",
            EVIDENCE,
            listed(path.name for path in splits),
        )
    return Release(
        cells=_table(cells, ["cell_name", "level", "parent"], ["description", "description_source"]),
        markers=_table(markers, ["cell_type", "gene_symbol", "rank", "score"], ["ensembl_id"])
        if markers
        else None,
        pairs=read_pairs(pairs, 0)[0] if pairs else None,
        records=records,
        split_edges=pd.DataFrame(edges, columns=list(REQUIRED)) if edges else None,
    )


def _find(folder: Path, name: str) -> Path | None:
    places = (folder / "data" / name, folder / name, folder / Path(name).name)
    return next(filter(Path.is_file, places), None)


def _table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> pd.DataFrame:
    table = read_table(path, expected=[*required, *optional])
    if missing := [column for column in required if column not in table]:
        raise damaged(path.name, f"it has no column {listed(missing)}")
    return table


def _evidence(folder: Path) -> pd.DataFrame | None:
    path = _find(folder, EVIDENCE)
    # Git LFS leaves a pointer in place of a large file that was not fetched.
    if not path or first_bytes(path).startswith(b"version https://git-lfs"):
        return None
    return _table(path, REQUIRED, list(COLUMNS))


def _bare_edges(path: Path) -> list[tuple[str, str]]:
    triples = [line.strip().split("\t") for line in text_lines(path) if line.strip()]
    if broken := next((triple for triple in triples if len(triple) != 3), None):
        raise damaged(path.name, f"{' '.join(broken)[:60]!r} is not a head, a relation and a tail")
    return [
        (_repaired(head.removeprefix(FACTOR)), tail)
        for head, relation, tail in triples
        if relation == "REGULATES"
    ]


def _repaired(name: str) -> str:
    """The release's splits were encoded twice, which garbles the Greek letters in factors' names."""
    with suppress(UnicodeError):
        return name.encode("latin-1").decode()
    return name
