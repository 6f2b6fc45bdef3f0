"""Commands that read regulation records out of abstracts, review them and import them."""

from pathlib import Path
from typing import Annotated, Any

import typer

import schilda
from schilda.cli import model_options as models
from schilda.cli.options import Overwrite, given
from schilda.cli.regulators import Base, Folder, Imported
from schilda.cli.terminal import print_summary
from schilda.errors import InputError

Records = Annotated[Path, typer.Argument(help="The records that `schilda literature` wrote.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The table to write (.csv, .tsv, .xlsx).")]


@models.with_model_settings
def literature(
    cell_types: Annotated[list[str], typer.Argument(help="Names or ids of cell types.")],
    output: Output,
    model: Annotated[str, typer.Option(help="The language model that reads the abstracts.")],
    pubmed: Annotated[bool, typer.Option("--pubmed", help="Search PubMed for the abstracts.")] = False,
    abstracts: Annotated[
        list[Path] | None,
        typer.Option(help="PubMed XML, MEDLINE or a table, in place of a search. Repeatable."),
    ] = None,
    max_abstracts: Annotated[
        int | None, typer.Option(help="From PubMed, per cell type. The default is 200.")
    ] = None,
    query: Annotated[str | None, typer.Option(help="More PubMed terms, such as 2020:2024[dp].")] = None,
    min_confidence: Annotated[float | None, typer.Option(help="From 0 to 10. The default is 8.")] = None,
    screen: Annotated[bool, typer.Option(help="Ask first which abstracts are relevant.")] = True,
    graph: Imported = None,
    *,
    settings: dict[str, Any],
) -> None:
    """Have a model extract what acts on cell types from abstracts. Rejects go beside the output.

    \b
    Examples:
      schilda literature microglia --pubmed --model gpt-5 -o microglia.csv
      schilda literature hepatocyte --abstracts papers.nbib --model ollama/llama3.3 -o liver.csv
    """
    from schilda.io.outputs import TABLE_SUFFIXES, write_table

    if pubmed == bool(abstracts):
        raise InputError("The abstracts need one origin. Give either --pubmed or --abstracts FILE.")
    _check(output, abstracts or [])
    suffix = next(suffix for suffix in TABLE_SUFFIXES if output.name.lower().endswith(suffix))
    rejects = output.with_name(f"{output.name[: -len(suffix)]}.rejects{suffix}")
    _check(rejects, abstracts or [])
    options = given(
        llm={"model": model, **settings},
        max_abstracts=max_abstracts,
        query=query,
        min_confidence=min_confidence,
        graph=graph,
    )
    result = schilda.extract_relations(cell_types, abstracts=abstracts or "pubmed", screen=screen, **options)
    print_summary(result.summary(), None if result.is_dry_run else output)
    if result.is_dry_run:
        return
    write_table(result.rejects, rejects)
    # A run that came to nothing must not replace one that was paid for.
    if result.records.empty:
        raise InputError(f"No record was kept, so {output} was not written. The reasons are in {rejects}.")
    write_table(result.records, output)


def sample_relations(
    records: Records,
    output: Output,
    size: Annotated[int | None, typer.Option(help="How many records. The default is 100.")] = None,
    seed: Annotated[int | None, typer.Option(help="For another sample.")] = None,
) -> None:
    """Draw extracted records to review. Write keep or drop under verdict, or edit a field."""
    from schilda.io.outputs import write_table

    if output.exists():
        raise InputError(f"{output} exists, and may hold a review. Choose another name, or delete it.")
    _check(output, [])
    write_table(schilda.sample_relations(records, **given(size=size, seed=seed)), output)


def correct_relations(
    records: Records,
    review: Annotated[Path, typer.Argument(help="The sample, with verdicts and edits.")],
    output: Output,
    graph: Imported = None,
    overwrite: Overwrite = False,
) -> None:
    """Apply a reviewed sample to extracted records."""
    from schilda.io.outputs import write_table

    _check(output, [records, review], overwrite)
    write_table(schilda.correct_relations(records, review, graph=graph), output)


def import_relations(
    records: Records,
    source: Annotated[str, typer.Option(help="The rows' name. An earlier import under it is replaced.")],
    graph: Base = None,
    output: Folder = None,
) -> None:
    """Import extracted records, so that regulators finds them."""
    schilda.import_relations(records, source=source, graph=graph, output=output)


def _check(output: Path, inputs: list[Path], overwrite: bool | None = None) -> None:
    from schilda.io.outputs import TABLE_SUFFIXES, check_output

    check_output(output, TABLE_SUFFIXES, inputs, overwrite)
