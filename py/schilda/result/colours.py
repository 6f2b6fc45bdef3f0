"""The order of a result's clusters in a legend, and colours that are alike for related types.

Hues go round the circle in that order, with steps that grow with the distance in the ontology, so that a
subset of T cells gets as wide a range as a whole organ. Neighbours differ in lightness too.
"""

from functools import cache, partial
from itertools import pairwise

import numpy as np

from schilda.graph.ontology import Ontology
from schilda.result.columns import UNKNOWN, Row

# A type stands with the most specific of these that it is a kind of.
LEGEND_ORDER = (
    "CL:0001064",  # malignant
    "CL:0000066",  # epithelial
    "CL:0000646",  # basal
    "CL:0000064",  # ciliated
    "CL:0000163",  # endocrine
    "CL:0000039",  # germ line
    "CL:0011020",  # neural progenitor
    "CL:0002319",  # neural
    "CL:0000540",  # neuron
    "CL:0000679",  # glutamatergic
    "CL:0000617",  # GABAergic
    "CL:0000125",  # glial
    "CL:0000187",  # muscle
    "CL:0000680",  # its precursors
    "CL:0002320",  # connective tissue
    "CL:0000057",  # fibroblast
    "CL:0000192",  # smooth muscle
    "CL:0008034",  # mural
    "CL:0000115",  # endothelial
    "CL:0000988",  # haematopoietic
    "CL:0008001",  # its precursors
    "CL:0000764",  # erythroid
    "CL:0000763",  # myeloid
    "CL:0000094",  # granulocyte
    "CL:0000576",  # monocyte
    "CL:0000235",  # macrophage
    "CL:0000451",  # dendritic
    "CL:0000945",  # B lineage
    "CL:0000084",  # T
    "CL:0001065",  # innate lymphoid
)
# Steps of hue: within a lineage, between related lineages at the least, and between unrelated ones.
SAME_LINEAGE, NEAREST_LINEAGES, UNRELATED = 0.3, 0.6, 1.3
FIRST_HUE = 20
# In OKLCH, where equal steps look equal. All three show on white.
LIGHTNESS = (0.66, 0.80, 0.50)
CHROMA = 0.16
GREYS = ("#b8b8b8", "#8f8f8f", "#d4d4d4", "#696969")
# Ottosson's matrices, from OKLab by way of the cones' responses to linear sRGB.
_TO_CONES = np.array([[1, 0.3963378, 0.2158038], [1, -0.1055613, -0.0638542], [1, -0.0894842, -1.2914855]])
_TO_RGB = np.array(
    [
        [4.0767417, -3.3077116, 0.2309699],
        [-1.268438, 2.6097574, -0.3413194],
        [-0.0041961, -0.7034186, 1.7076147],
    ]
)


def order_and_colours(rows: list[Row], ontology: Ontology) -> list[tuple[int, str]]:
    """Each row's place, from 1, and its colour. Clusters with no type come last, in grey."""
    place = cache(partial(_place, ontology))

    def key(at: int) -> tuple[object, ...]:
        row = rows[at]
        is_subtype = row["cell_type"] != row["lineage"]
        subtype = is_subtype, place(row["cl_id"] or row["lineage_cl_id"])[0], row["short_name"].casefold()
        last = bool(row["second_cell_type"]), -(row["n_cells"] or 0)
        return _has_no_type(row), *place(row["lineage_cl_id"]), row["lineage"], *subtype, *last

    order = sorted(range(len(rows)), key=key)
    typed = [rows[at] for at in order if not _has_no_type(rows[at])]
    greys = [GREYS[at % len(GREYS)] for at in range(len(rows) - len(typed))]
    found = dict(zip(order, enumerate([*_colours(typed, ontology), *greys], 1), strict=True))
    return [found[at] for at in range(len(rows))]


def _has_no_type(row: Row) -> bool:
    return row["cell_type"] == UNKNOWN or row["short_name"] == "Doublet"


def _place(ontology: Ontology, cl_id: str | None) -> tuple[int, list[str]]:
    """The position in LEGEND_ORDER, and the names on the way down from there, which keep relatives together."""
    if cl_id not in ontology.index:
        return len(LEGEND_ORDER), []
    term = ontology.index[cl_id]
    listed = [each for each in ontology.ancestors(term).tolist() if ontology.ids[each] in LEGEND_ORDER]
    group = max(listed, key=ontology.information.__getitem__, default=None)
    path = ontology.path(term, through=term if group is None else group)
    if group is None:
        return len(LEGEND_ORDER), [ontology.names[step] for step in path]
    return LEGEND_ORDER.index(ontology.ids[group]), [
        ontology.names[step] for step in path[path.index(group) :]
    ]


def _colours(rows: list[Row], ontology: Ontology) -> list[str]:
    if not rows:
        return []
    steps = [_hue_step(first, second, ontology) for first, second in pairwise(rows)]
    hues = np.radians(FIRST_HUE + 360 * np.cumsum([0, *steps]) / (sum(steps) + UNRELATED))
    return _srgb(np.resize(LIGHTNESS, len(rows)), hues)


def _hue_step(first: Row, second: Row, ontology: Ontology) -> float:
    if first["lineage"] == second["lineage"]:
        return SAME_LINEAGE
    one, other = (ontology.index.get(row["lineage_cl_id"]) for row in (first, second))
    similarity = 0 if one is None or other is None else ontology.similarity(one, other)
    return UNRELATED - (UNRELATED - NEAREST_LINEAGES) * similarity


def _srgb(lightness: np.ndarray, hues: np.ndarray) -> list[str]:
    """At the highest chroma, up to CHROMA, that a screen can show."""
    chroma = np.linspace(CHROMA, 0, 17)[:, None]
    lab = np.stack(np.broadcast_arrays(lightness, chroma * np.cos(hues), chroma * np.sin(hues)), axis=-1)
    linear = (lab @ _TO_CONES.T) ** 3 @ _TO_RGB.T
    shown = linear[((linear >= 0) & (linear <= 1)).all(axis=-1).argmax(axis=0), np.arange(len(hues))]
    encoded = np.where(shown <= 0.0031308, 12.92 * shown, 1.055 * shown ** (1 / 2.4) - 0.055)
    return [f"#{bytes(each).hex()}" for each in np.rint(255 * encoded).astype(int).tolist()]
