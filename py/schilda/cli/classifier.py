from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import schilda
from schilda.cli.options import ClassifierOptions, GraphAddress, Layer, Overwrite, given, typed_pairs
from schilda.cli.terminal import print_summary
from schilda.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Label single cells from a reference.")

MODEL_SUFFIXES = (".npz",)
SHOWN_DISAGREEMENTS = 15


@app.command()
def train(
    source: Annotated[Path, typer.Argument(metavar="REFERENCE", help="Labelled cells.")],
    label: Annotated[str, typer.Option(help="The column that holds the cell types.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The classifier (.npz).")],
    model: Annotated[str | None, typer.Option(help="linear, or scbert, which needs PyTorch.")] = None,
    option: ClassifierOptions = None,
    layer: Layer = None,
    balance: Annotated[bool | None, typer.Option(help="Weigh every type alike, as is the default.")] = None,
    focal: Annotated[float | None, typer.Option(help="The exponent of focal loss, for scbert.")] = None,
    seed: Annotated[int | None, typer.Option(help="For the cells that are drawn.")] = None,
) -> None:
    """Learn cell types from labelled cells.

    \b
    Example:
      schilda classifier train reference.h5ad --label cell_type -o model.npz
    """
    from schilda.io import outputs

    outputs.check_output(output, MODEL_SUFFIXES)
    options = given(model=model, layer=layer, balance=balance, focal=focal, seed=seed)
    classifier = schilda.train_classifier(source, label=label, **(typed_pairs(option, "--option") | options))
    classifier.save(output)
    print_summary(f"{classifier}\nWritten to {output}.", output)


@app.command()
def predict(
    model: Annotated[
        Path,
        typer.Argument(
            metavar="MODEL", help="What `classifier train` wrote, or with --label, labelled cells."
        ),
    ],
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="The cells to label.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="A row for each cell (.csv, .tsv, .parquet), or the cells (.h5ad)."
        ),
    ] = None,
    label: Annotated[
        str | None, typer.Option(help="Train on MODEL's cells first, with the types in this column.")
    ] = None,
    groupby: Annotated[
        str | None, typer.Option(help="A column of clusters, within which cells vote.")
    ] = None,
    name_novel: Annotated[
        bool, typer.Option("--name-novel", help="Group the novel cells, and name them with the graph.")
    ] = False,
    against: Annotated[str | None, typer.Option(help="A column of cluster labels to compare with.")] = None,
    tissue: Annotated[str | None, typer.Option(help="A prior for the names of novel groups.")] = None,
    key_added: Annotated[str, typer.Option(help="The prefix of the columns that cells gain.")] = "predicted",
    layer: Layer = None,
    graph: GraphAddress = None,
    overwrite: Overwrite = False,
) -> None:
    """Give each cell its likeliest type, and flag those that fit none.

    \b
    Examples:
      schilda classifier predict model.npz cells.h5ad --name-novel -o labels.csv
      schilda classifier predict reference.h5ad cells.h5ad --label cell_type -o labels.csv
    """
    from schilda.io import inputs, outputs

    if output:
        outputs.check_output(output, (*outputs.TABLE_SUFFIXES, ".h5ad"), [source, model], overwrite)
    options = given(groupby=groupby, against=against, tissue=tissue, layer=layer, graph=graph)
    writes_cells = output is not None and output.suffix.lower() == ".h5ad"
    cells = inputs.open_anndata(source) if writes_cells else source
    if label is None and inputs.is_cells(model):
        raise InputError(f"{model} holds cells, not a classifier. Name their column of types with --label.")
    classifier = (
        schilda.load_classifier(model) if label is None else schilda.train_classifier(model, label=label)
    )
    table = classifier.predict(cells, name_novel=name_novel, key_added=key_added, **options)
    if output and writes_cells:
        outputs.write_h5ad(cells, output)
    elif output:
        outputs.write_table(table.reset_index(names="cell"), output)
    for summary in _summaries(table):
        if len(summary):
            print_summary(
                summary.reset_index().to_string(index=False, float_format="{:.2f}".format) + "\n", output
            )
    ending = f", written to {output}." if output else ". Write them with -o FILE."
    print_summary(f"{len(table)} cells{ending}", output)


def _summaries(table: "pd.DataFrame") -> list["pd.DataFrame"]:
    by_type = table.groupby("cell_type", observed=True)
    summaries = [
        by_type.agg(cells=("novel", "size"), confidence=("confidence", "mean"), novel=("novel", "sum"))
    ]
    if "novel_group" in table:
        named = table.groupby(["novel_group", "novel_cell_type"])
        summaries.append(named.agg(cells=("novel", "size"), markers=("novel_markers", "first")))
    if "disagrees" in table:
        own = "own_cell_type" if "own_cell_type" in table else "cell_type"
        pairs = table[table.disagrees.fillna(False)].groupby(["cluster_label", own], observed=True)
        summaries.append(pairs.size().nlargest(SHOWN_DISAGREEMENTS).to_frame("cells that disagree"))
    return summaries
