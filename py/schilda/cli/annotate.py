from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import schilda
from schilda.cli import model_options as llm
from schilda.cli.options import Client, Clusters, GraphAddress, Groupby, Layer, Overwrite, given, pairs
from schilda.cli.terminal import print_summary
from schilda.errors import InputError

if TYPE_CHECKING:
    from schilda.result.result import Result


@llm.with_model_settings
def annotate(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A marker table, or cells.")],
    output: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            help="The table (.csv, .tsv, .xlsx), all evidence (.json) or the cells (.h5ad, .rds). Repeatable.",
        ),
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Also write an HTML report.")] = None,
    groupby: Groupby = None,
    clusters: Clusters = None,
    per_cell: Annotated[
        bool, typer.Option("--per-cell", help="Label each cell. No clusters are needed.")
    ] = False,
    cells: Annotated[
        Path | None, typer.Option(help="With --per-cell, write a table of the cells' labels.")
    ] = None,
    level: Annotated[str | None, typer.Option(help="broad, auto (the default) or fine.")] = None,
    sample: Annotated[
        str | None, typer.Option(help="For cells, the column of samples or conditions.")
    ] = None,
    composition: Annotated[
        Path | None, typer.Option(help="With --sample, write each sample's cells per cluster.")
    ] = None,
    species: Annotated[
        str | None,
        typer.Option(help="human, mouse, rat, macaque, pig, dog, cow or zebrafish. Inferred when left out."),
    ] = None,
    tissue: Annotated[str | None, typer.Option(help='Free text, such as PBMC or "foetal lung".')] = None,
    normal: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CLUSTER", help="A normal cluster, as the reference for copy number. Repeatable."
        ),
    ] = None,
    explain: Annotated[
        list[str] | None, typer.Option(metavar="CLUSTER", help="Print a cluster's evidence.")
    ] = None,
    graph: GraphAddress = None,
    key_added: Annotated[str, typer.Option(help="The prefix of the columns that cells gain.")] = "hilda",
    knowledge: Annotated[
        Path | None, typer.Option(help="Your own cell types' markers: a table or GMT file.")
    ] = None,
    layer: Layer = None,
    markers: Annotated[Path | None, typer.Option(help="For cells, a table of their markers.")] = None,
    aucell: Annotated[Path | None, typer.Option(help="For cells, a table of their AUCell scores.")] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="ROLE=NAME", help="Name a table's column, as in gene=Locus.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(help="Read only this sheet of a workbook.")] = None,
    n_markers: Annotated[
        int | None, typer.Option(help="How many markers of each cluster are weighed.")
    ] = None,
    n_candidates: Annotated[int | None, typer.Option(help="How many lineages go to arbitration.")] = None,
    without: Annotated[
        list[str] | None,
        typer.Option(help="Leave out pathways, coexpression, copy_number or one of the graph's sources."),
    ] = None,
    client: Client = None,
    overwrite: Overwrite = False,
    model: llm.Models = None,
    method: llm.Method = None,
    context: llm.Context = None,
    *,
    settings: dict[str, Any],
) -> None:
    """Label clusters from their markers.

    \b
    Examples:
      schilda annotate markers.csv --tissue PBMC -o labels.csv
      schilda annotate markers.csv --explain 3 --report report.html
      schilda annotate cells.h5ad --groupby leiden -o labelled.h5ad -o labels.xlsx
      schilda annotate cells.h5ad --per-cell --cells labels.csv
      schilda annotate filtered_feature_bc_matrix --clusters clusters.csv
      schilda annotate markers.csv --model llama3.3 --base-url http://localhost:11434/v1
    """
    from schilda.io import inputs, outputs, r_objects
    from schilda.io.result import stored_results

    has_cells = inputs.is_cells(source) or bool(clusters and not r_objects.needs_r(source))
    read, paths = [source, clusters, markers, aucell, knowledge], output or []
    for path in paths:
        outputs.check_output(
            path,
            dict.fromkeys(stored_results.output_suffixes(source) + [".h5ad", ".rds"] * has_cells),
            read,
            overwrite,
        )
    if composition:
        if sample is None or not stored_results.is_object(source):
            raise InputError("--composition needs cells, and --sample to name their column of samples.")
        outputs.check_output(composition, outputs.TABLE_SUFFIXES, read)
    if cells:
        if not per_cell:
            raise InputError("--cells writes the labels of single cells. Add --per-cell.")
        outputs.check_output(cells, outputs.TABLE_SUFFIXES, read)
    kinds = {path.suffix.lower() for path in paths}
    if has_cells and ".rds" in kinds:
        r_objects.check_experiment_writer()
    if report:
        from schilda.api.report import SUFFIXES, write_run_report

        outputs.check_output(report, SUFFIXES, read)
    # Cells that are opened here gain the new columns, which only these outputs need.
    x: Any = source if has_cells else stored_results.opened(source)
    if has_cells and (report or ".h5ad" in kinds or (".rds" in kinds and (clusters or not groupby))):
        x = inputs.open_anndata(source, clusters)
    options = given(
        llm=llm.named_models(model, settings | given(method=method, context=context)),
        level=level,
        knowledge=knowledge,
        markers=markers,
        aucell=aucell,
        n_markers=n_markers,
        n_candidates=n_candidates,
        without=without,
        sheet=sheet,
        columns=pairs(column, "--column"),
    )
    result = schilda.annotate(
        x,
        groupby=groupby,
        clusters=clusters,
        per_cell=per_cell,
        sample=sample,
        species=species,
        tissue=tissue,
        normal=normal,
        graph=graph,
        key_added=key_added,
        layer=layer,
        client=client,
        **options,
    )
    if result.dry_run:
        return
    explanations = [result.explain(cluster) for cluster in explain or ()]
    for path in paths:
        _write(result, x, key_added, path)
    if composition and (table := result.composition) is not None:
        outputs.write_table(table, composition)
    if cells and result.cells is not None:
        outputs.write_table(result.cells.reset_index(names="cell"), cells)
    if report:
        write_run_report(result, x, source, report, key_added)
    print_summary(result.summary() if output else result.summary(most=None), output)
    for explanation in explanations:
        print(f"\n{explanation}")
    if (result.table.status == "failed").any():
        raise typer.Exit(1)


def _write(result: "Result", x: Any, key: str, path: Path) -> None:
    from schilda.io import inputs, outputs, r_objects

    if path.suffix.lower() != ".rds":
        outputs.write_result(result, x, path)
        return
    if not r_objects.needs_r(x):
        from schilda.io.cells.cell_copies import in_memory

        x = r_objects.as_experiment(in_memory(inputs.open_anndata(x)))
    r_objects.write_object(r_objects.labelled(x, result, key), path)
