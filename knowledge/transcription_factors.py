"""Write the list of human transcription factors that `regulators` ranks: python -m knowledge.transcription_factors"""

import sqlite3
import tomllib
from contextlib import closing

from knowledge.recipe import KNOWLEDGE
from knowledge.recipe.carriers import Carriers
from schilda.files import replacing
from schilda.graph.knowledge import load_graph
from schilda.transcription_factors.specificity import FACTOR_LIST

# DNA-binding transcription factor activity, by protein family (IBA) or by a DNA-binding domain (ISA).
# The other evidence codes add abundant proteins of other work, such as ENO1 and PCBP1.
QUERY = """
    SELECT DISTINCT symbol FROM go_mf_all JOIN gene_info USING (_id)
    WHERE go_id = 'GO:0003700' AND evidence IN ('IBA', 'ISA')
"""
# Model-labelled: the sequence-specific factors among those that have the term by other evidence alone.
ADDED = ["BNC1", "FEZF2", "HOXC12", "MECP2", "TRPS1", "ZBTB10", "ZFX", "ZGLP1", "ZNF711"]
HEADER = """\
# Human genes with the Gene Ontology's DNA-binding transcription factor activity (GO:0003700; CC BY 4.0),
# by way of org.Hs.eg.db, with a few model-labelled additions. Written by knowledge/transcription_factors.py.
"""


def main() -> None:
    pins = tomllib.loads((KNOWLEDGE / "sources.toml").read_text(encoding="utf-8"))["carriers"]
    carriers = Carriers(pins, KNOWLEDGE.parent / ".cache" / "sources")
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(carriers.read("r-bioc-org.hs.eg.db", "/org.Hs.eg.sqlite"))
        symbols = [symbol for (symbol,) in database.execute(QUERY)]
    genes = load_graph().genes
    found = genes.resolve([*symbols, *ADDED], "human")
    with replacing(FACTOR_LIST) as draft:
        draft.write_text(HEADER + "\n".join(sorted(set(genes.symbols(found[found >= 0])))) + "\n", "utf-8")


if __name__ == "__main__":
    main()
