"""The `schilda` command. Commands import the core when they run, so that help and start-up stay quick."""

import atexit
import gc
import io
import signal
import sys
from typing import Annotated

import typer

from schilda.cli import (
    annotate,
    aucell,
    build,
    classifier,
    correct,
    doctor,
    evaluate,
    explain,
    graph,
    knockout,
    links,
    literature,
    markers,
    regulators,
    report,
    study,
    subclusters,
)
from schilda.cli.command import Quiet, adopt_commands
from schilda.errors import RepliesPending, SchildaError
from schilda.garbage import collecting_rarely
from schilda.version import __version__

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
app.command()(annotate.annotate)
app.command()(explain.explain)
app.command()(report.report)
app.command()(correct.correct)
app.command()(subclusters.merge_subclusters)
app.command()(markers.markers)
app.command()(evaluate.evaluate)
app.command()(aucell.aucell)
app.command()(literature.literature)
app.command()(literature.sample_relations)
app.command()(literature.correct_relations)
graph.app.command()(build.build)
graph.app.command()(regulators.import_neurocellkg)
graph.app.command()(regulators.import_string)
graph.app.command()(literature.import_relations)
graph.app.command()(regulators.regulators)
graph.app.command()(regulators.marker_recovery)
app.add_typer(graph.app, name="graph")
classifier.app.command()(study.study)
app.add_typer(classifier.app, name="classifier")
app.command()(knockout.knockout)
app.add_typer(links.app, name="links")
app.command()(doctor.doctor)
adopt_commands(app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"schilda {__version__}")
        raise typer.Exit


@app.callback()
def _start(
    quiet: Quiet = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Cell Ontology labels for single-cell clusters, with a confidence and the evidence.

    \b
    Examples:
      schilda annotate markers.csv --tissue lung -o labels.csv
      schilda annotate cells.h5ad --groupby leiden -o labelled.h5ad
    """


def main() -> None:
    # A cluster's name may be beyond the encoding of the terminal or pipe, as Greek is on Windows.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    atexit.register(gc.freeze)  # There is no need to collect garbage at exit.
    # Schedulers end a job with SIGTERM. Unwinding removes its drafts.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with collecting_rarely():
            app(prog_name="schilda")
    except RepliesPending as pending:
        print(pending, file=sys.stderr)
    except (SchildaError, OSError) as error:  # The second, as from a full disk under redirected output.
        sys.exit(f"Error: {error}")
