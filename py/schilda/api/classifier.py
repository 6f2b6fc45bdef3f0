"""The public functions that label single cells from a reference."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from schilda.annotation.options import Options
from schilda.annotation.pipeline import annotate_markers
from schilda.classifier.archive import read_archive, write_archive
from schilda.classifier.models import DEFAULT_MODEL, NOVEL_ABOVE
from schilda.classifier.trained import Calls, Trained, train
from schilda.classifier.votes import voted
from schilda.errors import InputError, arg, listed, whole_number
from schilda.evaluation.labels import match_labels
from schilda.files import replacing
from schilda.graph.knowledge import Graph, load_graph
from schilda.io.cells.cells import Cells
from schilda.io.inputs import as_cells, is_anndata
from schilda.io.result.predicted import NOVEL_COLUMNS, store_predictions
from schilda.stats.expression import Expression

logger = logging.getLogger(__name__)

# What stands for a missing label once a table has been through text.
NO_LABEL = {"", "nan", "na", "<na>", "none", "unknown", "unassigned", "unlabelled", "unlabeled"}


class Classifier:
    """What `train_classifier` and `load_classifier` return."""

    def __init__(self, trained: Trained) -> None:
        self.trained = trained

    @property
    def types(self) -> list[str]:
        return list(self.trained.types)

    @property
    def genes(self) -> list[str]:
        return list(self.trained.genes)

    @property
    def provenance(self) -> dict[str, Any]:
        """The release, model, options, label column and cells of each type."""
        return self.trained.provenance

    def __repr__(self) -> str:
        cells = sum(self.provenance["cells"].values())
        return (
            f"A {self.provenance['model']} classifier from {cells} cells and {len(self.genes)} genes, "
            f"with {len(self.types)} types: {listed(self.types)}."
        )

    def save(self, path: str | Path) -> None:
        """Write one file, which `load_classifier` reads.

        Example:
            classifier.save("model.npz")
        """
        with replacing(Path(path).expanduser()) as draft, draft.open("wb") as file:
            write_archive(self.trained, file)

    def predict(
        self,
        adata: Any,
        *,
        groupby: str | None = None,
        name_novel: bool = False,
        against: Any = None,
        tissue: str | None = None,
        key_added: str | None = None,
        layer: str | None = None,
        graph: Graph | str | Path | None = None,
    ) -> pd.DataFrame:
        """Give each cell the likeliest of the reference's types, and flag those that fit none.

        Args:
            adata: An AnnData, an rpy2 object or the path of cells. Its values are read block by block.
            groupby: A column of clusters, within which the cells vote. `cell_type` and `confidence` are
                then the cluster's, and `own_cell_type` is the cell's.
            name_novel: Group the novel cells, and name each group from its markers with the graph. Adds
                `novel_group`, `novel_cell_type`, `novel_cl_id`, `novel_confidence` and `novel_markers`.
            against: The clusters' labels, as a column's name or as one label for each cell. Adds
                `cluster_label`, and `disagrees` where the cell's own type is not that, nor above or below it.
            tissue: A prior for the names of novel groups, such as "PBMC".
            key_added: A prefix, such as "predicted", with which an AnnData's `obs` gains the columns. They
                replace those of an earlier prediction, and never your own.
            layer: "X", "raw" or a layer. By default, counts or log-normalised values are looked for.
            graph: The graph whose genes and cell types are used. The default is the bundled one.

        Returns:
            A row for each cell: `cell_type`; `confidence`, the probability of that type, which is low for a
            novel cell; `novel`; and `novelty`, a score from 0 to 1 that is above 0.5 for novel cells.

        Example:
            classifier.predict(query, key_added="predicted")
        """
        column = against if isinstance(against, str) else None
        cells = as_cells(adata, groupby=groupby, layer=layer, columns=[column], grouped=False)
        loaded = load_graph(graph)
        clusters = None if groupby is None else cells.groups(groupby)[0]
        theirs = None if against is None else _cluster_labels(cells, against)
        expression = cells.expression()
        calls = self.trained.call(expression, loaded.genes, clusters)
        table = _table(calls, self.types, cells.names)
        logger.info("%d of %d cells fit no type of the reference.", table.novel.sum(), len(table))
        if name_novel:
            table = table.assign(**_novel_names(expression, calls, self.types, loaded, tissue))
        if theirs is not None:
            table = table.assign(cluster_label=theirs, disagrees=_disagreements(table, theirs, loaded))
        if clusters is not None:
            votes = _table(voted(calls, clusters), self.types, cells.names)
            table = table.assign(
                **{name: votes[name].array for name in ("cell_type", "confidence")},
                own_cell_type=table.cell_type.array,
            )
        if key_added is not None and is_anndata(adata):
            store_predictions(adata, table, key_added)
        return table


def train_classifier(
    adata: Any,
    *,
    label: str,
    model: str = DEFAULT_MODEL,
    layer: str | None = None,
    balance: bool = True,
    focal: float = 0.0,
    seed: int = 0,
    **options: Any,
) -> Classifier:
    """Learn cell types from labelled cells.

    Args:
        adata: The reference: an AnnData, an rpy2 object or the path of cells. They are only read.
        label: The column that holds the types. Missing labels, and such as "unknown", teach no type.
        model: "linear", or "scbert", which needs PyTorch.
        layer: "X", "raw" or a layer. By default, counts or log-normalised values are looked for.
        balance: Weigh every type alike. Without it, common types win doubtful cells.
        focal: The exponent of focal loss, for "scbert".
        seed: For the cells that are drawn, and for starting weights.
        **options: The model's own.

    Example:
        classifier = schilda.train_classifier(reference, label="cell_type")
    """
    seed = whole_number("seed", seed, 0)
    cells = as_cells(adata, groupby=label, layer=layer)
    codes, types = cell_labels(cells, label, "label")
    choices = {"balance": bool(balance), "focal": focal, "seed": seed, "options": options}
    trained = train(cells.expression(), codes, types, model, **choices)
    trained.provenance["label"] = label
    return Classifier(trained)


def load_classifier(path: str | Path) -> Classifier:
    """Read what `Classifier.save` wrote. The file holds numbers and text, and no code.

    Example:
        schilda.load_classifier("model.npz").predict(query)
    """
    source = Path(path).expanduser()
    if not source.is_file():
        raise InputError(f"There is no file {path}. Check the path to the classifier.")
    with source.open("rb") as file:
        return Classifier(read_archive(file, str(path)))


def cell_labels(cells: Cells, column: str, option: str) -> tuple[np.ndarray, list[str]]:
    if not isinstance(column, str) or column not in cells.obs:
        raise InputError(
            f"The cells have no column {column!r}. Set {arg(option)} to one of "
            f"{listed(cells.obs.columns, most=30)}."
        )
    codes, types = cells.groups(column)
    blank = np.isin(codes, [at for at, name in enumerate(types) if name.strip().casefold() in NO_LABEL])
    if blank.any():
        names = listed(types[at] for at in np.unique(codes[blank]))
        logger.info("Taking the %d cells labelled %s in %r as unlabelled.", blank.sum(), names, column)
    return np.where(blank, -1, codes), types


def _cluster_labels(cells: Cells, against: Any) -> pd.Categorical:
    if not isinstance(against, str):
        if (
            isinstance(against, pd.Series)
            and against.index.is_unique
            and cells.names.isin(against.index).all()
        ):
            against = against.loc[cells.names]
        labels = np.ravel(np.asarray(against, object))
        if len(labels) != len(cells.names):
            raise InputError(
                f"{arg.against} has {len(labels)} labels for {len(cells.names)} cells. Give one for each "
                "cell, or the name of a column."
            )
        cells, against = Cells(cells.expression, pd.DataFrame({"against": labels})), "against"
    codes, names = cell_labels(cells, against, "against")
    return pd.Categorical.from_codes(codes, pd.Index(names))


def _table(calls: Calls, types: list[str], names: pd.Index) -> pd.DataFrame:
    columns = {
        "cell_type": pd.Categorical.from_codes(calls.best, pd.Index(types)),
        "confidence": calls.confidence.astype(float),
        "novel": calls.novelty > NOVEL_ABOVE,
        "novelty": calls.novelty.astype(float),
    }
    return pd.DataFrame(columns, names.copy())


def _novel_names(
    expression: Expression, calls: Calls, types: list[str], graph: Graph, tissue: str | None
) -> dict[str, np.ndarray]:
    """Novel groups are annotated as clusters, beside the cells of each known type."""
    from schilda.classifier.novel_groups import group_novel_cells

    groups = group_novel_cells(expression, calls.novelty > NOVEL_ABOVE)
    count = groups.max() + 1
    kept, codes = np.unique(np.where(groups >= 0, groups, count + calls.best), return_inverse=True)
    table = pd.DataFrame(columns=list(NOVEL_COLUMNS))
    if count:
        names = [f"novel {at + 1}" if at < count else f"known {types[at - count]}" for at in kept]
        if len(names) == 1:
            # A lone group has no markers. Either half of it is named by the genes that both express.
            codes, names = np.arange(len(codes)) % 2, [*names, "its other half"]
        markers = Cells(lambda: expression, pd.DataFrame()).with_clusters(codes, names).markers()
        table = annotate_markers(markers, graph, Options(None, tissue)).table.head(count)
    rows = table.astype({"confidence": float}).reindex(groups)
    return {name: rows[column].to_numpy() for column, name in NOVEL_COLUMNS.items()}


def _disagreements(
    table: pd.DataFrame, theirs: pd.Categorical, graph: Graph
) -> pd.api.extensions.ExtensionArray:
    """Missing where a label is missing, or two that differ cannot both be placed in the ontology."""
    own = table.cell_type.array
    matches = match_labels([*own.categories, *theirs.categories], graph, {})

    def disagree(first: str, second: str) -> bool | None:
        if first.casefold() == second.casefold():
            return False
        pairs = [(a, b) for a in matches[first].terms for b in matches[second].terms]
        return not any(graph.cell_types.compatible(*pair) for pair in pairs) if pairs else None

    verdicts = [[*(disagree(a, b) for b in theirs.categories), None] for a in own.categories]
    if unplaced := [name for name, match in matches.items() if not match.terms]:
        logger.warning("No Cell Ontology term fits %s, so they are compared by name only.", listed(unplaced))
    return pd.array(np.array(verdicts, object)[own.codes, theirs.codes], "boolean")
