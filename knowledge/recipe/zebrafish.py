"""The project's own, model-labelled zebrafish organs. Genes that have no human counterpart get nodes of their own."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from knowledge.recipe import KNOWLEDGE, organs
from knowledge.recipe.mappings import read_table
from knowledge.recipe.materials import Materials, Tables
from knowledge.recipe.orthologs import loci_of
from schilda.graph.genes import Genes

FISH = "zebrafish"


def read(materials: Materials, others: Tables, folder: Path = KNOWLEDGE / FISH) -> Tables:
    """`others` is the rest of the graph, so that a list's genes are read just as a user's will be."""
    files = organs.rows_in(folder)
    written = sorted(set(" ".join(pd.concat(files.values())["markers"]).upper().split()))
    symbols = _symbols(materials, written)
    symbols = symbols[symbols.isin(symbols[written])]
    known = _counterparts(others, symbols.index.tolist())
    # All the names of a gene lead to one node, though the databases may know only one of them.
    genes = known.groupby(symbols).transform("first").fillna(f"{FISH}:" + symbols)
    own = genes[genes.str.startswith(FISH)].drop_duplicates()
    return organs.tables(files, materials, lambda symbol, _: genes.get(symbol.upper()), [FISH]) | {
        "genes": pd.DataFrame({"id": own, "symbol": symbols[own.index], "species": FISH, "biotype": ""}),
        "external_names": genes[genes != known].rename("gene").reset_index().assign(species=FISH),
    }


def _symbols(materials: Materials, written: list[str]) -> pd.Series:
    """Each gene's symbol, by its upper-case symbols and ids. Older references have symbols that these sources lack."""
    retired = read_table("retired_symbols").query("species == @FISH")
    renamed = dict(zip(retired["retired"].str.upper(), retired["symbol"].str.upper(), strict=True))
    loci = loci_of(materials.carriers, FISH).drop_duplicates("name").set_index("name")["locus"].to_dict()
    loci = {name: name for name in [*written, *renamed, *renamed.values()]} | loci
    for old, new in renamed.items():
        renamed[old] = loci[new]
    symbols = {name: renamed.get(name) or renamed.get(locus, locus) for name, locus in loci.items()}
    return pd.Series(symbols).sort_index().str.lower().rename_axis("name")


def _counterparts(graph: Tables, names: list[str]) -> pd.Series:
    def table(name: str, columns: list[str]) -> pa.Table:
        return pa.table({column: graph[name][column].tolist() for column in columns})

    genes = Genes(
        table("genes", ["id", "symbol", "species"]),
        table("ortholog_of", ["mouse", "human", "support"]),
        table,
    )
    found = genes.resolve(names, FISH)
    return pd.Series(
        genes.ids.take(pa.array(found, mask=found < 0)).to_pylist(), pd.Index(names, name="name")
    )
