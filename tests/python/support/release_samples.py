"""A tiny, invented release in NeuroCellKG's layout, for the graph in formats/graph-1."""

from pathlib import Path

import pandas as pd

from schilda.io.knowledge import neurocellkg

TINY = Path(__file__).parents[1] / "formats" / "graph-1"
CELLS = """cell_name,level,parent,description,description_source
Lymphoid,1,,"Two lines,
of text",https://example.org/CL:0000576
Monocyte,1,,,
T cell,2,Lymphoid,,
B lineage,2,Lymphoid,,obo/CL_0000236
T cell,3,T cell,,
Gut T cell,3,T cell,,
Marsh B cell,3,B lineage,,
"""
MARKERS = [("B lineage", gene) for gene in ("MS4A1", "CD79A", "CD14")] + [("T cell", "CD3D")]
AWKWARD = "=SUM(1) '}) DETACH DELETE n // β"
# PMID, factor, action, cell type, level, effect, direction
RECORDS = [
    ("1", "Amber", "treatment", "T cell", "L3", "increased IL-2 release", "1"),
    ("1", "Amber", "treatment", "T cell", "L3", "increased IL-2 release", "1"),
    ("1", "AMBER", "treatment", "T cell", "L2", "increased IL-2 release", "1"),
    ("20", "amber", "Treatment", "Gut T cell", "L3", "reduced IL-2 release", "-1"),
    ("3", "Amber", "knockout", "T cell", "L3", "survival", "-1"),
    ("4", "Basalt", "treatment", "Lymphoid", "L1", "growth", "1"),
    ("5", "Basalt", "treatment", "Lymphoid", "L1", "death", "-1"),
    ("6", AWKWARD, "exposure", "Marsh B cell", "L3", "shape", ""),
]
SPLITS = [
    "FACTOR:AMBER\tREGULATES\tL3:T cell\nGENE:CD3D\tMARKER_OF\tL3:T cell\n",
    "FACTOR:IFN-Î\x93\tREGULATES\tL2:T cell\n",
    "FACTOR:BASALT\tREGULATES\tL3:B cells\n",
]


def records(rows=RECORDS):
    columns = ["pmid", "factor_name", "perturbation_action", "cell_type_mapping", "extraction_level"]
    table = pd.DataFrame(rows, columns=[*columns, "effect", "effect_direction"])
    # As the release's documentation has it, level 3 has a mention and no mapping.
    is_mapped = table.extraction_level != "L3"
    table = table.assign(
        cell_type_mentioned=table.cell_type_mapping,
        cell_type_mapping=table.cell_type_mapping.where(is_mapped, ""),
        cell_type_granularity=table.extraction_level.where(is_mapped, ""),
    )
    return table.assign(evidence_sentence='It said "' + table.effect + '".', confidence_score=9)


def release_files(evidence=True):
    markers = pd.DataFrame(MARKERS, columns=["cell_type", "gene_symbol"]).assign(rank=[1, 2, 3, 1], score=2.5)
    files = {
        neurocellkg.HIERARCHY: CELLS,
        neurocellkg.FINGERPRINTS: markers.to_csv(sep="\t", index=False),
        neurocellkg.PAIRS: "protein1\tprotein2\trelation\nCD3E\tCD3D\tINTERACTS_WITH\n",
        **dict(zip(neurocellkg.SPLITS, SPLITS, strict=True)),
    }
    if not evidence:
        return files
    covered = dict.fromkeys(neurocellkg.SPLITS, SPLITS[0])
    return files | covered | {neurocellkg.EVIDENCE: records().to_csv(sep="\t", index=False)}


def write_release(folder, files=None):
    for name, text in (files or release_files()).items():
        (folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "data" / name).write_text(text, encoding="utf-8")
    return folder
