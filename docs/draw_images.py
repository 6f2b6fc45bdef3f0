"""Draw the manual's pictures from the demo cells: python -m docs.draw_images

The report's picture needs Chromium.
"""

import subprocess
import tempfile
from importlib.resources import files
from pathlib import Path

import anndata
import numpy as np
from matplotlib.figure import Figure

import schilda
from schilda.files import replacing

IMAGES = Path(__file__).parent / "images"
# Pixels: wide enough for the embedding to stand beside the table, and high enough for the first card.
WINDOW = "1400,1830"


def embedding(cells: anndata.AnnData, result: schilda.Result) -> Figure:
    """The clusters as they were given, beside their labels."""
    figure = Figure((9, 4.2), layout="constrained")
    before, after = figure.subplots(1, 2)
    for row in result.table.itertuples():
        places = cells.obsm["X_tsne"][cells.obs.cluster == row.cluster]
        above = np.median(places[:, 0]), np.quantile(places[:, 1], 0.95)
        for axes, colour, name in ((before, "0.7", row.cluster), (after, row.colour, row.label)):
            axes.scatter(*places.T, s=16, color=colour, linewidths=0)
            axes.annotate(name, above, (0, 7), textcoords="offset points", ha="center", weight="bold")
    for axes, title in ((before, "Your clusters"), (after, "Their labels")):
        axes.set(
            title=title, xticks=[], yticks=[], xlabel="t-SNE 1", ylabel="t-SNE 2", xmargin=0.12, ymargin=0.1
        )
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def screenshot_report(cells: anndata.AnnData, path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        schilda.write_report(cells, page := Path(folder) / "report.html", title="Pancreas demo")
        # Chromium's sandbox cannot start as root, and the page is our own.
        options = ["--headless", "--no-sandbox", "--hide-scrollbars", f"--window-size={WINDOW}"]
        subprocess.run(["chromium", *options, f"--screenshot={path}", page.as_uri()], check=True)


if __name__ == "__main__":
    demo = anndata.read_h5ad(str(files("schilda") / "data" / "pancreas.h5ad"))
    labels = schilda.annotate(demo, groupby="cluster", tissue="pancreas")
    with replacing(IMAGES / "embedding.png") as draft:
        embedding(demo, labels).savefig(draft, dpi=130)
    with replacing(IMAGES / "report.png") as draft:
        screenshot_report(demo, draft)
