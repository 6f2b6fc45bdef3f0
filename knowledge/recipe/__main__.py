"""Build the bundled graph from its pinned sources."""

import argparse
import sys
import tomllib
from pathlib import Path

from knowledge.recipe import KNOWLEDGE
from knowledge.recipe.assemble import OPTIONAL, assemble, gather
from knowledge.recipe.carriers import Carriers
from knowledge.recipe.demo import write_demo
from knowledge.recipe.disagreements import disagreements
from schilda import progress
from schilda.errors import InputError, SchildaError
from schilda.files import replacing
from schilda.graph.store import BUNDLED, write_graph


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m knowledge.recipe", description=__doc__)
    parser.add_argument(
        "--without",
        action="append",
        default=[],
        choices=OPTIONAL,
        metavar="SOURCE",
        help=f"leave out a source; may be repeated. One of: {', '.join(OPTIONAL)}",
    )
    parser.add_argument("--out", type=Path, help="where to write, instead of the checkout's own copy")
    other = parser.add_mutually_exclusive_group()
    other.add_argument(
        "--disagreements",
        action="store_true",
        help="instead, list the model-labelled terms that the other sources dispute",
    )
    other.add_argument("--demo", action="store_true", help="instead, write the demo data")
    return parser.parse_args()


def _run(options: argparse.Namespace) -> Path:
    recipe = tomllib.loads((KNOWLEDGE / "sources.toml").read_text(encoding="utf-8"))
    carriers = Carriers(recipe["carriers"], KNOWLEDGE.parent / ".cache" / "sources")
    if options.demo:
        write_demo(carriers, out := options.out or BUNDLED.parent / "pancreas.h5ad")
        return out
    materials = gather(carriers, recipe["sources"])
    tables = assemble(materials, options.without)
    if options.disagreements:
        if "marker_of" not in tables:
            raise InputError("Every marker source is left out, so none can disagree. Leave out fewer.")
        with replacing(out := options.out or KNOWLEDGE / "disagreements.tsv") as draft:
            disagreements(tables["marker_of"], materials.cell_types).to_csv(draft, sep="\t", index=False)
        return out
    used = {source for rows in tables.values() for source in rows["source"].unique()}
    sources = {id_: source for id_, source in recipe["sources"].items() if id_ in used}
    write_graph(out := options.out or BUNDLED, tables, name="bundled", sources=sources)
    return out


def _show(task: str, done: int, total: int) -> None:
    print(f"{task}: {done} of {total}", file=sys.stderr)


if __name__ == "__main__":
    try:
        with progress.listening(_show):
            print(f"Wrote {_run(_options())}", file=sys.stderr)
    except SchildaError as error:
        sys.exit(str(error))
