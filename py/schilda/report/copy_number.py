"""Every cluster's gains and losses along the genome, as a tidy table."""

import numpy as np
import pandas as pd

from schilda.errors import InputError, listed
from schilda.report.labels import Row, for_drawing
from schilda.report.layouts import Layout

# The log2 ratio at which the colours are full: about one copy of two, as expression shows it.
FULL_COLOUR = 0.7


def copy_number(rows: list[Row]) -> Layout:
    """A row for each cluster and stretch of a chromosome. `x` counts the stretches along the genome."""
    read = [row for row in rows if row["facts"].get("copy_number")]
    if not read:
        raise InputError(
            "No copy number was read for these clusters, so there is none to draw. Annotate human or mouse cells "
            "with a whole transcriptome; marker tables and panels cannot show it."
        )
    drawn, left_out = for_drawing(read)
    labels = [row["caption"] + " *" * row["facts"]["copy_number"]["is_reference"] for row in drawn]
    table = pd.DataFrame(
        [
            (row["cluster"], label, chromosome, place, value)
            for row, label in zip(drawn, labels, strict=True)
            for chromosome, values in row["facts"]["copy_number"]["profile"].items()
            for place, value in enumerate(values)
        ],
        columns=["cluster", "label", "chromosome", "x", "log2_ratio"],
    )
    table = table.assign(
        label=pd.Categorical(table.label, labels),
        chromosome=pd.Categorical(table.chromosome, sorted(set(table.chromosome), key=int)),
        log2_ratio=table.log2_ratio.astype(float),
    )
    lengths = table.groupby("chromosome", observed=True).x.max() + 1
    table["x"] += (lengths.cumsum() - lengths).to_numpy()[table.chromosome.cat.codes]
    table["shade"] = np.clip(table.log2_ratio / FULL_COLOUR, -1, 1)
    note = (
        "Expression against that of normal cells, along the autosomes: gains are red and losses blue, in full at "
        f"a log2 ratio of {FULL_COLOUR}."
    )
    if any(label.endswith("*") for label in labels):
        note += " * marks the normal reference."
    if len(read) < len(rows):
        unread = (row["label"] for row in rows if not row["facts"].get("copy_number"))
        note += f" Too few cells or counts to draw: {listed(unread, 5)}."
    return {"table": table, "note": note + left_out}
