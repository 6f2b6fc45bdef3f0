from pathlib import Path
from typing import Annotated

import typer

import schilda
from schilda.cli.options import Groupby, Layer, given
from schilda.cli.terminal import print_row_count, print_summary

Base = Annotated[
    str | None, typer.Option("--graph", help="The graph to add to, which is only read: a folder or address.")
]
Imported = Annotated[
    str | None, typer.Option("--graph", help="A graph's folder or address. The default is where imports go.")
]
Folder = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="The new graph's folder. The default is where regulators looks."),
]
Table = Annotated[
    Path | None, typer.Option("--output", "-o", help="Every row and column (.csv, .tsv, .xlsx).")
]
Source = Annotated[str | None, typer.Option(help="The rows' name. An earlier import under it is replaced.")]
Species = Annotated[str | None, typer.Option(help="human or mouse. The default is to infer it.")]

_SUMMARY = ["factor", "action", "direction", "conflicts", "match", "evidence_on", "pmids"]
_EXPRESSION = [
    "factor",
    "score",
    "pct_in",
    "pct_out",
    "activity",
    "activity_elsewhere",
    "evidence_on",
    "pmids",
]
_HYPOTHESES = ["rank", "factor", "status", "score", "paths"]
_RECORDS = ["factor", "action", "effect", "direction", "evidence_on", "pmid", "sentence"]


def import_neurocellkg(
    folder: Annotated[Path | None, typer.Option("--from", help="A copy of the release.")] = None,
    graph: Base = None,
    output: Folder = None,
    use_fingerprints: Annotated[
        bool, typer.Option("--use-fingerprints", help="Let annotate use them, when given the new graph.")
    ] = False,
    source: Source = None,
    species: Species = None,
) -> None:
    """Import NeuroCellKG's regulators of neural cells. Without --from, it is downloaded from GitHub.

    \b
    Example:
      schilda graph import-neurocellkg --from NeuroCellKG
    """
    options = given(graph=graph, output=output, source=source, species=species)
    schilda.import_neurocellkg(folder, use_fingerprints=use_fingerprints, **options)


def import_string(
    table: Annotated[Path, typer.Argument(help="An export of STRING's website, or a protein.links file.")],
    info: Annotated[Path | None, typer.Option(help="STRING's protein.info file, for protein ids.")] = None,
    min_score: Annotated[float | None, typer.Option(help="From 0 to 1. The default is 0.4.")] = None,
    species: Species = None,
    source: Source = None,
    graph: Base = None,
    output: Folder = None,
) -> None:
    """Import pairs of interacting genes from STRING.

    \b
    Example:
      schilda graph import-string string_interactions.tsv --min-score 0.7
    """
    options = given(
        info=info, min_score=min_score, species=species, source=source, graph=graph, output=output
    )
    schilda.import_string(table, **options)


def regulators(
    label: Annotated[str, typer.Argument(help="A cell type, or a file that annotate wrote.")],
    evidence: Annotated[
        str | None,
        typer.Option(help="literature (the default), or expression: each cluster's transcription factors."),
    ] = None,
    scope: Annotated[str | None, typer.Option(help="exact, subtypes, near (the default) or all.")] = None,
    genes_only: Annotated[bool, typer.Option("--genes-only", help="Leave out drugs and stimuli.")] = False,
    records: Annotated[bool, typer.Option("--records", help="Each record, with its sentence.")] = False,
    predicted: Annotated[
        int | None, typer.Option(help="In place of the evidence, this many hypotheses from link prediction.")
    ] = None,
    link_model: Annotated[
        Path | None, typer.Option(help="What `links train` wrote. The default is to train on the graph.")
    ] = None,
    regulons: Annotated[
        Path | None, typer.Option(help="A table of source, target and weight, for each factor's activity.")
    ] = None,
    groupby: Groupby = None,
    layer: Layer = None,
    key: Annotated[str | None, typer.Option(help="The --key-added of an object's run.")] = None,
    graph: Imported = None,
    top: Annotated[int, typer.Option(min=1, help="How many rows to print for each type.")] = 20,
    output: Table = None,
) -> None:
    """Show what acts on a cell type, by the literature or by your own cells.

    \b
    Examples:
      schilda graph regulators microglia -o regulators.csv
      schilda graph regulators microglia --predicted 10
      schilda graph regulators labelled.h5ad --evidence expression -o regulators.csv
    """
    from schilda.io import outputs

    if output:
        outputs.check_output(output, outputs.TABLE_SUFFIXES, [Path(label), regulons or Path(label)])
    options = given(scope=scope, key=key, predicted=predicted, link_model=link_model)
    options |= given(evidence=evidence, regulons=regulons, groupby=groupby, layer=layer)
    table = schilda.regulators(label, records=records, genes_only=genes_only, graph=graph, **options)
    if output:
        outputs.write_table(table, output)
    titles, columns = table.cell_type, _HYPOTHESES if predicted else _RECORDS if records else _SUMMARY
    if "cluster" in table:
        titles = (table.cluster + ": " + table.cell_type).where(table.cell_type.notna(), table.cluster)
        columns = [name for name in _EXPRESSION if name in table]
    for title, rows in table.groupby(titles, sort=False):
        shown = rows.head(top)[columns].round(2)
        text = shown.loc[:, (shown != "").any()].to_string(index=False, max_colwidth=60)
        print_summary(f"{title}\n{text}\n", output)
    print_row_count(len(table), output, is_cut=len(table) > top)


def marker_recovery(
    graph: Imported = None,
    reference: Annotated[
        str | None, typer.Option(help="The markers' source. The default is cellmarker.")
    ] = None,
    top: Annotated[int | None, typer.Option(help="Classic markers for each type. The default is 5.")] = None,
    output: Table = None,
) -> None:
    """Report how many classic markers the imported fingerprints recover.

    \b
    Example:
      schilda graph marker-recovery --top 10
    """
    from schilda.io import outputs

    if output:
        outputs.check_output(output, outputs.TABLE_SUFFIXES)
    table = schilda.marker_recovery(graph, **given(reference=reference, top=top))
    if output:
        outputs.write_table(table, output)
    print_summary(
        table.drop(columns="cl_id").to_string(index=False) if len(table) else "No fingerprint can be judged.",
        output,
    )
    for inherited, rows in table.groupby(table.inherited_from != ""):
        found, classic = rows.recovered.sum(), rows.classic.sum()
        kind = "Inherited" if inherited else "Own"
        print_summary(
            f"{kind} fingerprints: {found} of {classic} markers ({found / classic:.0%}) in {len(rows)} types.",
            output,
        )
