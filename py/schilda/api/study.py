"""The public functions that put classifiers through the scBERT report's experiments."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from schilda.api.classifier import cell_labels
from schilda.classifier.alignment import normalised
from schilda.classifier.models import DEFAULT_MODEL
from schilda.classifier.study.findings import TABLES, Study, type_correlation
from schilda.classifier.study.remedies import REMEDIES, Levels
from schilda.classifier.study.splits import plan_splits
from schilda.classifier.study.trials import Contender, Trials
from schilda.errors import InputError, listed, whole_number
from schilda.files import check_writable, replacing, writing
from schilda.io.inputs import as_cells
from schilda.io.outputs import write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LARGEST = 2**31 - 1


def study_classifier(
    adata: Any,
    *,
    label: str,
    model: str = DEFAULT_MODEL,
    options: Mapping[str, Any] | None = None,
    against: str | None = None,
    against_options: Mapping[str, Any] | None = None,
    remedies: str | Sequence[str] = tuple(REMEDIES),
    folds: int = 5,
    novelty: bool = True,
    subsample_to: int | None = None,
    oversample_to: int | None = None,
    layer: str | None = None,
    seed: int = 0,
) -> Study:
    """Measure how well a model labels held-out cells and flags hidden types, under each remedy for imbalance.

    Args:
        adata: Labelled cells: an AnnData, an rpy2 object or a path. They are only read.
        label: The column that holds the types. Unlabelled cells always train, and are never scored.
        model: "linear", "scbert", or "seurat" for Seurat's label transfer.
        options: The model's own, as `train_classifier` takes them.
        against: A second model, for a paired test on the same folds.
        against_options: The second model's own.
        remedies: Of "none", "weights", "subsample", "oversample", "smote" and "focal".
        folds: Of the cross-validation within the training cells, or 0 for none.
        novelty: Hide each type of 30 cells or more in turn.
        subsample_to: The most cells of a type. By default, the lower quartile of the types' sizes.
        oversample_to: The fewest cells of a type, also for SMOTE. By default, the largest type's size.
        layer: "X", "raw" or a layer. By default, counts or log-normalised values are looked for.
        seed: For the splits, the resampling and the models.

    Returns:
        The tables. Print it, or give it to `plot_study` or `write_study`.

    Example:
        study = schilda.study_classifier(reference, label="cell_type")
    """
    seed = whole_number("seed", seed, 0, _LARGEST)
    folds = folds and whole_number("folds", folds, 2, _LARGEST)
    levels = Levels(_size("subsample_to", subsample_to), _size("oversample_to", oversample_to))
    wanted = list(dict.fromkeys([remedies] if isinstance(remedies, str) else remedies))
    if not wanted or set(wanted) - set(REMEDIES):
        raise InputError(f"The remedies are {listed(wanted)}. Choose from {listed(REMEDIES)}.")
    contenders = [Contender(model, options or {})]
    if against or against_options:
        contenders.append(Contender(against or model, against_options or {}))
        if contenders[0].name == contenders[1].name:
            raise InputError(
                f"Both models are {contenders[0].name}. Give another model or options to compare."
            )
    cells = as_cells(adata, groupby=label, layer=layer)
    labels, types = cell_labels(cells, label, "label")
    splits = plan_splits(labels, types, folds, novelty, seed)
    values = normalised(cells.expression())
    trials = Trials(values, labels, types, levels, seed)
    return Study(trials.run(contenders, wanted, splits), type_correlation(values, labels, types))


def plot_study(study: Study, kind: str = "f1") -> "Figure":
    """Draw "f1" by type, "confusion", the "correlation" between types, or the curve of "thresholds".

    Example:
        schilda.plot_study(study, "f1").savefig("f1.png")
    """
    if kind not in (kinds := _plots(study)):
        raise InputError(f"This study has no plot {kind!r}. Choose from {listed(kinds)}.")
    return kinds[kind](study)


def write_study(study: Study, folder: str | Path) -> None:
    """Write each table as .csv and each plot as .png.

    Example:
        schilda.write_study(study, "study")
    """
    target = study_folder(folder)
    for name in TABLES:
        table = getattr(study, name)
        if name == "correlation":
            table = table.reset_index(names="cell_type", allow_duplicates=True)
        write_table(table, target / f"{name}.csv")
    for name, draw in _plots(study).items():
        with replacing(target / f"{name}.png") as draft:
            draw(study).savefig(draft, dpi=130)
    if not len(study.thresholds):  # An earlier study's curve would pass for this one's.
        with writing(target):
            (target / "thresholds.png").unlink(missing_ok=True)


def study_folder(folder: str | Path) -> Path:
    target = Path(folder).expanduser()
    try:
        target.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {folder}: {error.strerror}. Choose another path."
        ) from error
    for name in TABLES:
        check_writable(target / f"{name}.csv")
    return target


def _size(name: str, cells: int | None) -> int | None:
    return None if cells is None else whole_number(name, cells, 2, _LARGEST)


def _plots(study: Study) -> dict[str, Any]:
    from schilda.report.study_plots import PLOTS

    return {name: draw for name, draw in PLOTS.items() if name != "thresholds" or len(study.thresholds)}
