"""A graph's literature layer as triples, in the notation of NeuroCellKG's splits."""

import pandas as pd

from schilda.errors import InputError
from schilda.graph.knowledge import Graph
from schilda.literature.sources import import_command

GENE = "GENE:"


def triples_of(graph: Graph) -> pd.DataFrame:
    """Papers are left out, as in the paper, and so are inherited fingerprints, which repeat others."""

    def edges(table: str, head: str, tail: str) -> pd.DataFrame:
        return graph.table(table, [head, tail]).rename_columns(["head", "tail"]).to_pandas()

    prints = graph.table("fingerprints").to_pandas().query("inherited_from == ''")
    regulates, pairs = edges("regulates", "factor", "cell_type"), edges("interacts_with", "gene", "partner")
    is_a = edges("is_a", "child", "parent")
    relations = {
        "REGULATES": regulates,
        "MARKER_OF": pd.DataFrame({"head": prints.gene, "tail": prints.node}),
        "INTERACTS_WITH": pd.concat([pairs, pairs.rename(columns={"head": "tail", "tail": "head"})]),
        "BELONGS_TO": edges("belongs_to", "child", "parent"),
        "PART_OF": edges("hierarchy_part_of", "child", "parent"),
        # Records on ontology terms have no hierarchy to tie them together.
        "IS_A": is_a[is_a["head"].isin(regulates["tail"])],
    }
    parts = [rows.assign(relation=relation) for relation, rows in relations.items() if len(rows)]
    if not parts:
        raise InputError(
            f"The graph has no regulators, fingerprints or interactions. Run: {import_command()}"
        )
    triples = pd.concat(parts)[["head", "relation", "tail"]]
    return triples.replace(r"^(human|mouse):", GENE, regex=True).drop_duplicates(ignore_index=True)
