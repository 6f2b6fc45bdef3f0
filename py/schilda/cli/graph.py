import json
import textwrap
from pathlib import Path
from typing import Annotated

import typer

import schilda
from schilda.cli.options import GraphAddress
from schilda.cli.terminal import print_row_count, print_summary

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Work with knowledge graphs.")


@app.command()
def info(
    graph: GraphAddress = None, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False
) -> None:
    """Check a graph's files, and show its version, size and sources.

    \b
    Example:
      schilda graph info
    """
    loaded = schilda.load_graph(graph)
    facts = loaded.info()
    # The manifest alone would describe a damaged graph as whole.
    for table in facts["rows"]:
        loaded.table(table)
    if as_json:
        print(json.dumps(facts, indent=1))
        return
    print(f"{facts['name']}, version {facts['version']}, format {facts['format_version']}\n\nRows")
    for table, rows in facts["rows"].items():
        print(f"  {table:<18}{rows:>9,}")
    print("\nSources")
    for name, source in facts["sources"].items():
        text = ". ".join(source[part] for part in ("title", "citation", "terms") if source.get(part))
        print(textwrap.fill(text, 100, initial_indent=f"  {name:<17} ", subsequent_indent=" " * 20))


@app.command()
def query(
    question: Annotated[
        str, typer.Argument(help="markers, subtypes or pathways of a type; types of a gene.")
    ],
    name: Annotated[str, typer.Argument(help="The cell type or gene.")],
    graph: GraphAddress = None,
    species: Annotated[str | None, typer.Option(help="The species, for markers and types.")] = None,
    top: Annotated[int, typer.Option(min=1, help="How many rows to print.")] = 20,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Every row and column (.csv, .tsv, .xlsx).")
    ] = None,
) -> None:
    """Look up a cell type's markers, subtypes or active pathways, or the types that a gene marks.

    \b
    Examples:
      schilda graph query markers "Kupffer cell" --species mouse
      schilda graph query types FOXP3 -o types.csv
    """
    from schilda.io import outputs

    if output:
        outputs.check_output(output, outputs.TABLE_SUFFIXES)
    table = schilda.load_graph(graph).query(question, name, species=species)
    if output:
        outputs.write_table(table, output)
    if len(table):
        print_summary(
            table.head(top).drop(columns="citations", errors="ignore").to_string(index=False), output
        )
    print_row_count(len(table), output, is_cut=len(table) > top)


Server = Annotated[str, typer.Argument(metavar="ADDRESS", help="A Neo4j server, as bolt://HOST:PORT.")]


@app.command()
def push(
    address: Server,
    graph: GraphAddress = None,
    without: Annotated[
        list[str] | None,
        typer.Option(help="A source or table to leave out, as `graph info` names them. Repeatable."),
    ] = None,
) -> None:
    """Send a graph to Neo4j, in place of any that schilda sent before.

    The login comes from NEO4J_USERNAME (by default neo4j) and NEO4J_PASSWORD.

    \b
    Example:
      schilda graph push bolt://localhost:7687 --graph my-graph
    """
    schilda.load_graph(graph).push(address, without=without or ())


@app.command()
def pull(
    address: Server, output: Annotated[Path, typer.Option("--output", "-o", help="The graph's folder.")]
) -> None:
    """Download a Neo4j server's graph, and check it against its version.

    \b
    Example:
      schilda graph pull bolt://localhost:7687 -o my-graph
    """
    from schilda.graph import store
    from schilda.graph.neo4j import pull

    store.check_destination(output)
    contents = pull.pull(address)
    contents.write(output)
    print_summary(f"{contents.name}, version {contents.manifest['version']}, written to {output}.", output)
