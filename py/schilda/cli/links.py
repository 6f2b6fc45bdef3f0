from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import schilda
from schilda.cli.options import given, typed_pairs
from schilda.cli.terminal import print_summary
from schilda.errors import InputError, listed

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer(
    no_args_is_help=True, help="Predict the regulators, markers and other edges that a graph lacks."
)

Source = Annotated[
    Path | None,
    typer.Argument(metavar="[TRIPLES]", help="Head, relation and tail. The default is the graph's triples."),
]
GraphOfTriples = Annotated[
    str | None, typer.Option("--graph", help="A folder or Neo4j address. The default is where imports write.")
]
Valid = Annotated[Path | None, typer.Option(help="Held-out triples that guide training.")]
Model = Annotated[str | None, typer.Option(help="ranker (the default), or rotate, which needs PyTorch.")]
Relations = Annotated[list[str] | None, typer.Option(help="A relation to predict. The default is all.")]
Settings = Annotated[
    list[str] | None, typer.Option(metavar="NAME=VALUE", help="For rotate, such as epochs=100.")
]
TableOutput = Annotated[Path | None, typer.Option("--output", "-o", help="A table. The default is to print.")]


@app.command()
def train(
    output: Annotated[Path, typer.Option("--output", "-o", help="The model's file (.links).")],
    triples: Source = None,
    graph: GraphOfTriples = None,
    valid: Valid = None,
    model: Model = None,
    relation: Relations = None,
    seed: Annotated[int | None, typer.Option(help="For the folds, negatives and starting weights.")] = None,
    option: Settings = None,
) -> None:
    """Train a model and save it.

    \b
    Example:
      schilda links train train.txt --valid valid.txt -o neural.links
    """
    from schilda.io import outputs

    outputs.check_output(output, [".links"], [triples, valid])
    options = _settings(option) | given(valid=valid, model=model, relations=relation, seed=seed)
    trained = schilda.train_link_model(_triples(triples, graph), **options)
    trained.save(output)
    print_summary(f"{trained}, written to {output}.", output)


@app.command()
def evaluate(
    triples: Source = None,
    graph: GraphOfTriples = None,
    test: Annotated[Path | None, typer.Option(help="The default is a twin-free split for each seed.")] = None,
    valid: Valid = None,
    model: Model = None,
    relation: Relations = None,
    seeds: Annotated[int | None, typer.Option(help="How many times to train. The default is 3.")] = None,
    typed: Annotated[bool, typer.Option("--typed", help="Rank only entities of a fitting type.")] = False,
    option: Settings = None,
    output: TableOutput = None,
) -> None:
    """Train over seeds, and report filtered MRR and Hits@k by relation and direction.

    \b
    Examples:
      schilda links evaluate train.txt --valid valid.txt --test test.txt
      schilda links evaluate --relation MARKER_OF --typed
    """
    _check(output, triples, valid, test)
    options = _settings(option) | given(test=test, valid=valid, model=model, relations=relation, seeds=seeds)
    _show(schilda.evaluate_links(_triples(triples, graph), typed=typed, **options), output)


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(help="What `links train` wrote.")],
    head: Annotated[str | None, typer.Option(help="Ask for this entity's tails.")] = None,
    tail: Annotated[str | None, typer.Option(help="Ask for this entity's heads.")] = None,
    relation: Annotated[str, typer.Option(help="Such as MARKER_OF.")] = "REGULATES",
    top: Annotated[int | None, typer.Option(help="How many. The default is 10.")] = None,
    output: TableOutput = None,
) -> None:
    """List hypotheses: likely edges that are not known, with the paths that support them.

    \b
    Example:
      schilda links predict neural.links --tail L3:Microglia
    """
    _check(output, model)
    table = schilda.load_link_model(model).predict(relation, **given(head=head, tail=tail, top=top))
    if output or table.empty:
        _show(table, output)
        return
    for row in table.itertuples():
        print(f"Hypothesis {row.rank}: {row.head} {row.relation} {row.tail} (score {row.score:.2f})")
        print("    " + (row.paths.replace(f"; {row.head} ", f"\n    {row.head} ") or "No short path."))


def _settings(option: list[str] | None) -> dict[str, Any]:
    from schilda.links.rotate import RotatESettings

    settings, names = typed_pairs(option, "--option"), vars(RotatESettings())
    if unknown := sorted(settings.keys() - names.keys()):
        raise InputError(f"--option has no {listed(unknown)}. Choose from {listed(names)}.")
    return settings


def _triples(path: Path | None, graph: str | None) -> "Path | pd.DataFrame":
    if path and graph:
        raise InputError("Both a file of triples and --graph were given. Leave one out.")
    return path or schilda.graph_triples(graph)


def _check(output: Path | None, *inputs: Path | None) -> None:
    from schilda.io import outputs

    if output:
        outputs.check_output(output, outputs.TABLE_SUFFIXES, inputs)


def _show(table: "pd.DataFrame", output: Path | None) -> None:
    from schilda.io import outputs

    if output:
        outputs.write_table(table, output)
        print_summary(f"{len(table)} rows, written to {output}.", output)
    else:
        print(table.round(3).to_string(index=False) if len(table) else "Every candidate is already known.")
