from pathlib import Path
from typing import Annotated

import typer

import schilda
from schilda.cli.options import Client, Layer, given, pairs
from schilda.cli.terminal import print_summary


def build(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="Labelled cells.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The graph's folder.")],
    label: Annotated[str | None, typer.Option(help="The column that holds the cell types.")] = None,
    base: Annotated[
        str | None, typer.Option(help='A graph to add to, or "bundled". By default the atlas stands alone.')
    ] = None,
    name: Annotated[str | None, typer.Option(help="The atlas's name as a source.")] = None,
    term: Annotated[
        list[str] | None, typer.Option(metavar="LABEL=TERM", help="What a label means. May be repeated.")
    ] = None,
    terms: Annotated[
        Path | None, typer.Option(help="The same as a table, such as a corrected --labels.")
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(help="Write the table of labels (.csv, .tsv, .xlsx).")
    ] = None,
    keep_unmapped: Annotated[
        bool, typer.Option("--keep-unmapped", help="Make types of the labels that the ontology lacks.")
    ] = False,
    species: Annotated[str | None, typer.Option(help="As for annotate. Inferred when left out.")] = None,
    ontology: Annotated[Path | None, typer.Option(help="Your own ontology of cell types (OBO).")] = None,
    pathways: Annotated[
        list[Path] | None,
        typer.Option(help="GMT, GO annotations, GO's OBO file or Reactome's gene table. May be repeated."),
    ] = None,
    citation: Annotated[str | None, typer.Option(help="How to cite the atlas.")] = None,
    layer: Layer = None,
    min_cells: Annotated[int | None, typer.Option(help="Skip labels with fewer cells.")] = None,
    cells_per_type: Annotated[
        int | None, typer.Option(help="The most cells of a label for activity and co-expression.")
    ] = None,
    client: Client = None,
) -> None:
    """Build a graph from a labelled atlas, and show what each label was taken for.

    \b
    Example:
      schilda graph build atlas.h5ad --label cell_type --base bundled -o my-graph
    """
    from schilda.io import outputs
    from schilda.io.knowledge.label_terms import read_terms

    if labels:
        outputs.check_output(labels, outputs.TABLE_SUFFIXES, [terms, *(pathways or ())])
    graph = schilda.build_graph(
        source,
        label=label,
        base=base,
        output=output,
        terms=read_terms(terms) | (pairs(term, "--term") or {}),
        keep_unmapped=keep_unmapped,
        species=species,
        ontology=ontology,
        pathways=pathways,
        layer=layer,
        client=client,
        **given(name=name, citation=citation, min_cells=min_cells, cells_per_type=cells_per_type),
    )
    if labels:
        outputs.write_table(graph.labels, labels)
    print_summary(graph.labels.drop(columns="parent").to_string(index=False), output)
    print_summary(f"Written to {output}. Check the labels, then use it with --graph {output}.", output)
