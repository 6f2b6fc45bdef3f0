"""R's calls on objects that hold results. Those that change one give the `Changes` for R to apply."""

from functools import partial
from typing import Any

import pandas as pd

import schilda
from schilda.io.result.subsets import gene_levels
from schilda.result import changes, subclusters
from schilda.result.changes import Changes
from schilda.result.container import Container
from schilda.result.result import Result
from schilda.result.runs import find_run, read_run


def annotate_object(container: Container, cells: Any, /, *, key_added: str, **options: Any) -> Changes | None:
    changes.check_room(container, key_added, options.get("per_cell", False))
    changes.check_no_corrections_lost(container, key_added)
    result = schilda.annotate(cells, key_added=key_added, **options)
    return None if result.dry_run else changes.for_new_run(container, result, key_added)


def read_object_run(container: Container, key: str) -> Result:
    return read_run(container, key).result


def object_clusters(container: Container, key: str) -> pd.DataFrame:
    return pd.DataFrame({"cluster": find_run(container, key).cell_clusters()})


def revise_object(
    container: Container, key: str, overwrite_columns: bool, function: str, /, *args: Any, **options: Any
) -> Changes:
    result = getattr(schilda, function)(changes.revisable_run(container, key).result, *args, **options)
    return changes.for_revision(container, result, key, overwrite_columns)


def merge_objects(
    whole: Container, subset: Container, cells: Any, /, *, key_added: str, **options: Any
) -> Changes:
    measure = partial(gene_levels, cells)
    result, clusters = subclusters.merge(whole, subset, measure, key_added=key_added, **options)
    return changes.for_merge(whole, result, clusters, key_added)
