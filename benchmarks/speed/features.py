"""What is timed, and beside what."""

from dataclasses import dataclass, replace

DOORS = ("python", "r", "command")
SIZES = {"small": 1, "tenfold": 10}

# The usual cells are log-normalised float32 values, sparse by rows, under their own labels.
USUAL = "usual"
MANY_CLUSTERS, BY_COLUMNS, INTEGERS = "300 clusters", "sparse by columns", "integer counts"
DENSE, DENSE_BY_COLUMNS, MATRIX_MARKET = "dense by rows", "dense float64 by columns", "Matrix Market"
SHAPES = (MANY_CLUSTERS, BY_COLUMNS, INTEGERS, DENSE, DENSE_BY_COLUMNS)
FIRST_RUN, READ_ONLY = "nothing compiled", "read-only installation"


@dataclass(frozen=True)
class Tool:
    """`job` is "module.function" of this package, a function of jobs.R, or commands that ";" separates."""

    name: str
    job: str
    runs_in: str = "peers"  # or one of DOORS


@dataclass(frozen=True)
class Feature:
    """
    Attributes:
        name: Also the name of its job in jobs.py and jobs.R.
        maker: The function of inputs.py that writes its input.
        size: The small input, in `unit`. With no unit there is one size.
        rivals: The fastest of them gives a row's ratio. Variants meet only the first.
        variants: Shapes, which are timed on the larger input, and installations, on the smaller.
        cold: Whether Python and R are timed as whole processes too.
    """

    name: str
    maker: str
    size: int
    unit: str | None
    command: str | None
    rivals: tuple[Tool, ...]
    variants: tuple[str, ...] = ()
    doors: tuple[str, ...] = DOORS
    cold: bool = False
    needs_torch: bool = False

    def tool(self, door: str) -> Tool:
        if door == "command":
            return Tool("schilda", str(self.command), door)
        # PyTorch's builds differ in speed, so both sides use the same one.
        home = "peers" if self.needs_torch else door
        return Tool("schilda", self.name if door == "r" else f"jobs.{self.name}", home)


def baseline(name: str, job: str) -> Tool:
    """No peer does the feature's work. This does a stated part of it."""
    return Tool(f"baseline: {name}", f"baselines.{job}", "python")


ILLICO = Tool("illico", "peers.illico")
MARKERS_ALONE = replace(ILLICO, name="baseline: illico's markers alone")
ULM_OF_CELLS = Tool("illico, then decoupler's ULM", "peers.ulm_of_cells")
PYKEEN = Tool("PyKEEN's RotatE, one epoch", "peers.pykeen")
ROUND_TRIPS = baseline("three bare round trips", "round_trips")
_MODEL = "--model scripted --base-url {url} --model-option cache=false -o {out}/table.csv"

FEATURES = (
    Feature(
        "start_up", "marker_table", 10, None, "annotate markers.csv -o {out}/labels.csv",
        (baseline("importing pandas, SciPy and PyArrow", "imports"),), cold=True,
    ),
    Feature(
        "marker_table", "marker_table", 30, "clusters", "annotate markers.csv -o {out}/labels.csv",
        (Tool("decoupler's ULM", "peers.ulm_of_table"),),
    ),
    Feature(
        "annotate_cells", "cells", 2000, "cells", "annotate {cells} -o {out}/labels.csv",
        (ULM_OF_CELLS,), (MANY_CLUSTERS, FIRST_RUN, READ_ONLY),
    ),
    Feature(
        "annotate_beside_markers", "cells", 2800, "cells", None, (MARKERS_ALONE,), doors=("python", "r"),
    ),
    Feature(
        "annotate_tumour", "tumour_cells", 2000, "cells", "annotate {cells} --tissue tumour -o {out}/labels.csv",
        (ULM_OF_CELLS,),
    ),
    Feature(
        "annotate_samples", "cells", 2000, "cells", "annotate {cells} --sample sample -o {out}/labels.csv",
        (ULM_OF_CELLS,),
    ),
    Feature(
        "annotate_each_cell", "cells", 2000, "cells", "annotate cells.h5ad --per-cell -o {out}/labels.csv",
        (Tool("decoupler's ULM on each cell", "peers.ulm_of_each_cell"),),
    ),
    Feature(
        "expression_regulators", "cells", 2000, "cells",
        "graph regulators {cells} --evidence expression -o {out}/factors.csv", (MARKERS_ALONE,),
    ),
    Feature(
        "find_markers", "cells", 2000, "cells", "markers {cells} -o {out}/markers.parquet",
        (ILLICO, Tool("Seurat", "seurat_markers", "r")), (*SHAPES, MATRIX_MARKET, FIRST_RUN),
    ),
    Feature(
        "aucell", "cells", 500, "cells", "aucell cells.h5ad --gene-sets sets.gmt -o {out}/scores.parquet",
        (Tool("pyUCell", "peers.ucell"), Tool("decoupler", "peers.aucell")), (*SHAPES[1:], FIRST_RUN),
    ),
    Feature(
        "report", "labelled_cells", 2000, "cells", "report cells.h5ad -o {out}/report.html",
        (Tool("scanpy's embedding and dot plot", "peers.plots"),),
    ),
    Feature(
        "evaluate", "labels", 300, "clusters", "evaluate predicted.csv truth.csv -o {out}/scores.csv",
        (baseline("scikit-learn's scores of equal names", "equal_names"),),
    ),
    Feature(
        "build_graph", "cells", 500, "cells", "graph build cells.h5ad --label label -o {out}/graph",
        (MARKERS_ALONE,),
    ),
    Feature(
        "graph_load", "questions", 1, None, "graph query markers hepatocyte -o {out}/markers.csv",
        (baseline("reading and filtering the marker edges", "graph_load"),),
    ),
    Feature(
        "graph_query", "questions", 5, "questions", None,
        (baseline("filtering the marker edges", "graph_query"),), doors=("python", "r"),
    ),
    Feature(
        "classifier", "two_samples", 400, "cells",
        "classifier predict cells.h5ad query.h5ad --label label -o {out}/labels.parquet",
        (Tool("singler", "peers.singler"),), SHAPES[1:],
    ),
    Feature(
        "link_ranker", "triples", 1000, "triples",
        "links train triples.tsv -o {out}/model.links; links predict {out}/model.links --tail cell:0",
        (replace(PYKEEN, name=f"baseline: {PYKEEN.name}"),), doors=("python", "command"),
    ),
    Feature("link_rotate", "triples", 1000, "triples", None, (PYKEEN,), doors=("python",), needs_torch=True),
    Feature(
        "knockout", "network_cells", 300, "genes",
        "knockout cells.h5ad {gene} --method sctenifoldknk -o {out}/genes.parquet",
        (Tool("sctenifoldpy", "peers.sctenifold"),),
    ),
    Feature("model", "marker_table", 20, "clusters", f"annotate markers.csv {_MODEL}", (ROUND_TRIPS,)),
    Feature(
        "literature", "abstracts", 20, "abstracts", f"literature microglia --abstracts abstracts.csv {_MODEL}",
        (ROUND_TRIPS,), doors=("python", "command"),
    ),
)  # fmt: skip
