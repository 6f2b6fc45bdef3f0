from pathlib import Path
from typing import Annotated

import typer

import schilda
from schilda.cli.options import GraphAddress, Overwrite
from schilda.errors import InputError


def correct(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="Labelled cells (.h5ad, .rds) or a result (.json).")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A file like the input, a table, or all evidence (.json).")
    ],
    labels: Annotated[Path | None, typer.Option(help="The table, with cell_type or cl_id edited.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="CLUSTER=LABEL", help="Change or confirm a cluster's label, after the table."
        ),
    ] = None,
    roll_up: Annotated[
        list[str] | None,
        typer.Option(metavar="TERM", help="Add a coarser level: lineage, or each of its terms."),
    ] = None,
    cellxgene: Annotated[bool, typer.Option("--cellxgene", help="Add cell_type_ontology_term_id.")] = False,
    key: Annotated[str, typer.Option(help="The --key-added of the run.")] = "hilda",
    graph: GraphAddress = None,
    overwrite: Overwrite = False,
    overwrite_columns: Annotated[
        bool, typer.Option("--overwrite-columns", help="Let new columns replace your own of the same name.")
    ] = False,
) -> None:
    """Correct labels, roll them up, or write them for CELLxGENE.

    \b
    Examples:
      schilda correct labelled.h5ad --set 3="B cell" -o corrected.h5ad
      schilda correct labelled.rds --labels edited.xlsx --roll-up lineage -o corrected.rds
    """
    from schilda.io import outputs
    from schilda.io.result import stored_results
    from schilda.result.changes import for_revision

    if not (labels or settings or roll_up or cellxgene):
        raise InputError("There is nothing to do. Give --labels, --set, --roll-up or --cellxgene.")
    pairs = _pairs(settings or [])
    if not stored_results.may_hold_result(source):
        raise InputError(
            f"{source} holds no result. Give the .h5ad, .rds or .json that annotate wrote, and a table as --labels."
        )
    outputs.check_output(output, stored_results.output_suffixes(source), [source, labels], overwrite)
    x = stored_results.opened(source)

    result = schilda.results(x, key=key)
    for edits in filter(None, (labels, pairs)):
        result = schilda.correct(result, edits, graph=graph)
    if roll_up:
        result = schilda.roll_up(result, roll_up, graph=graph)
    if cellxgene:
        result = schilda.add_cellxgene_columns(result, graph=graph)

    stored_results.write_changed(
        x, result, output, lambda cells: for_revision(cells, result, key, overwrite_columns)
    )


def _pairs(settings: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for setting in settings:
        # A cluster's name may hold "=", which no term does.
        cluster, sign, label = setting.rpartition("=")
        if not sign or pairs.setdefault(cluster, label) != label:
            raise InputError(f"--set takes CLUSTER=LABEL, once for each cluster, not {setting!r}.")
    return pairs
