from pathlib import Path
from typing import Annotated

import typer

import schilda
from schilda.cli.options import ClassifierOptions, Layer, given, typed_pairs
from schilda.cli.terminal import print_summary
from schilda.errors import InputError


def study(
    source: Annotated[Path, typer.Argument(metavar="CELLS", help="Labelled cells.")],
    label: Annotated[str, typer.Option(help="The column that holds the cell types.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder for the tables and plots.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="linear, scbert or seurat.")] = None,
    option: ClassifierOptions = None,
    against: Annotated[str | None, typer.Option(help="A second model, for a paired test.")] = None,
    against_option: ClassifierOptions = None,
    remedy: Annotated[
        list[str] | None,
        typer.Option(help="none, weights, subsample, oversample, smote or focal. By default, all."),
    ] = None,
    folds: Annotated[int | None, typer.Option(help="Of the cross-validation, or 0 for none.")] = None,
    novelty: Annotated[bool | None, typer.Option(help="Hide each type in turn, as is the default.")] = None,
    subsample_to: Annotated[int | None, typer.Option(help="The most cells of a type.")] = None,
    oversample_to: Annotated[int | None, typer.Option(help="The fewest cells of a type.")] = None,
    layer: Layer = None,
    seed: Annotated[int | None, typer.Option(help="For the splits, the resampling and the models.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Write into a folder that has files.")
    ] = False,
) -> None:
    """Measure a model on held-out cells and hidden types, under each remedy for imbalance.

    \b
    Examples:
      schilda classifier study cells.h5ad --label cell_type -o study
      schilda classifier study cells.h5ad --label cell_type --model scbert --against seurat --remedy none
    """
    from schilda.api.study import study_folder

    if output and any(study_folder(output).iterdir()) and not overwrite:
        raise InputError(f"The folder {output} has files already. Choose another, or add --overwrite.")
    choices = given(
        model=model,
        options=typed_pairs(option, "--option"),
        against=against,
        against_options=typed_pairs(against_option, "--against-option"),
        remedies=remedy or None,
        folds=folds,
        novelty=novelty,
        subsample_to=subsample_to,
        oversample_to=oversample_to,
        layer=layer,
        seed=seed,
    )
    found = schilda.study_classifier(source, label=label, **choices)
    print_summary(found, output)
    if output:
        schilda.write_study(found, output)
        print_summary(f"\nTables and plots are in {output}.", output)
