"""The tables of a graph, format version 2.

Genes are identified as `human:CD3D` or `mouse:Cd3d`, cell types by Cell Ontology id and tissues by
UBERON id. Every row names its source, so that a source can be left out.
"""

import pyarrow as pa

FORMAT_VERSION = 2
SPECIES = ("human", "mouse")
# A source's `role` in the manifest tells the annotator how to weigh its markers.
ROLES = {
    "types": "ranked lists for each cell type, with the tissues that it is found in",
    "organs": "ranked lists for each organ's labels, with how often each label is used there",
    "consensus": "genes weighted by how many collections agree on them",
    "literature": "genes weighted by how many papers cite them",
    "signatures": "gene sets of mixed length and quality",
    "user": "a few genes that the user listed for this run",
    "atlas": "ranked lists from a differential test on labelled cells",
}
DEFAULT_ROLE = "atlas"

_TEXT, _TEXTS, _NUMBER = pa.string(), pa.list_(pa.string()), pa.float32()


def _table(**columns: pa.DataType) -> pa.Schema:
    return pa.schema({**columns, "source": _TEXT})


TABLES = {
    # Nodes
    "genes": _table(id=_TEXT, symbol=_TEXT, species=_TEXT, biotype=_TEXT),
    "cell_types": _table(id=_TEXT, name=_TEXT, definition=_TEXT, synonyms=_TEXTS, replaces=_TEXTS),
    "tissues": _table(id=_TEXT, name=_TEXT, synonyms=_TEXTS),
    "pathways": _table(id=_TEXT, name=_TEXT),
    # More about nodes. A gene's other names are upper case; `kind` is "ensembl" or "alias".
    "gene_names": _table(name=_TEXT, gene=_TEXT, kind=_TEXT),
    # Entrez ids, and the symbols and ids of species that the graph has no genes of, with the gene that stands
    # for each. They are apart from `gene_names`, since few runs need them.
    "external_names": _table(name=_TEXT, species=_TEXT, gene=_TEXT),
    # `chromosome` is "1" to "22", "X" or "Y", and `arm` is "p" or "q".
    "gene_positions": _table(gene=_TEXT, chromosome=_TEXT, start=pa.int32(), arm=_TEXT),
    # `usage` is "common", "occasional" or "rare"; `called` holds the names that authors write.
    "cell_type_notes": _table(
        cell_type=_TEXT, usage=_TEXT, lineage=pa.bool_(), widespread=pa.bool_(), called=_TEXTS, differs=_TEXT
    ),
    # Edges
    "is_a": _table(child=_TEXT, parent=_TEXT),
    "part_of": _table(child=_TEXT, parent=_TEXT),
    "ortholog_of": _table(mouse=_TEXT, human=_TEXT, support=_NUMBER),
    "found_in": _table(cell_type=_TEXT, tissue=_TEXT, weight=_NUMBER),
    "participates_in": _table(gene=_TEXT, pathway=_TEXT),
    "has_activity_in": _table(pathway=_TEXT, cell_type=_TEXT, weight=_NUMBER),
    "coexpressed_in": _table(gene=_TEXT, partner=_TEXT, cell_type=_TEXT, weight=_NUMBER),
    # A negative weight speaks against the type. `profile` tells apart the lists that one source has
    # for one type; `citations` holds PMIDs joined by commas.
    "marker_of": _table(
        gene=_TEXT,
        cell_type=_TEXT,
        weight=_NUMBER,
        species=_TEXT,
        tissue=_TEXT,
        profile=_TEXT,
        citations=_TEXT,
    ),
}

# What `literature` adds. A graph may have none of these, as the bundled one has none.
LITERATURE_TABLES = {
    # Nodes, with ids such as `L3:Microglia`, `FACTOR:LPS` and `PMID:8035215`
    "hierarchy": _table(id=_TEXT, name=_TEXT, level=pa.int8(), definition=_TEXT, reference=_TEXT),
    "factors": _table(id=_TEXT, name=_TEXT, kind=_TEXT, subkind=_TEXT),
    "papers": _table(id=_TEXT, pmid=_TEXT),
    # Level 3 belongs to level 2, which is part of level 1.
    "belongs_to": _table(child=_TEXT, parent=_TEXT),
    "hierarchy_part_of": _table(child=_TEXT, parent=_TEXT),
    # A node is its Cell Ontology term where `exact`, and otherwise lies somewhere below it.
    "anchored_to": _table(node=_TEXT, cell_type=_TEXT, exact=pa.bool_()),
    # Apart from `marker_of`, so that they change no label. `inherited_from` is a node's id, or empty.
    "fingerprints": _table(gene=_TEXT, node=_TEXT, rank=pa.int32(), weight=_NUMBER, inherited_from=_TEXT),
    # `cell_type` is a hierarchy node or an ontology term. `direction` is that of the effect that
    # followed the action: 1, -1, or 0 where none is given.
    "regulates": _table(
        factor=_TEXT,
        cell_type=_TEXT,
        pmid=_TEXT,
        action=_TEXT,
        mentioned=_TEXT,
        effect=_TEXT,
        direction=pa.int8(),
        sentence=_TEXT,
        confidence=_NUMBER,
    ),
    "mentions": _table(paper=_TEXT, factor=_TEXT),
    # Each pair once. The weight is STRING's combined score from 0 to 1, or missing.
    "interacts_with": _table(gene=_TEXT, partner=_TEXT, weight=_NUMBER),
}
TABLES |= LITERATURE_TABLES
