import json
import os
import shutil
from pathlib import Path

import pyarrow as pa
import pytest

from schilda import GraphError, InputError, load_graph
from schilda.files import LOCK_FILE
from schilda.graph import store
from schilda.graph.schema import TABLES
from schilda.literature.sources import graph_to_extend, saved
from tests.python.support.textbook import FORMATS, contents


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMATS / "graph-1", tmp_path / "graph")


def tables_of(folder):
    graph = load_graph(folder)
    return {name: graph.table(name).to_pandas() for name in TABLES}


def write(folder, tables):
    store.write_graph(folder, tables, name="tiny", sources={"tiny": {"title": "Tiny"}})


def fewer_markers(folder):
    tables = tables_of(folder)
    return tables | {"marker_of": tables["marker_of"].head(4)}


def edit_manifest(folder, **changes):
    path = folder / store.MANIFEST
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def files_of(folder):
    return [path for path in folder.iterdir() if path.name != LOCK_FILE]


def test_the_version_follows_the_content(folder, tmp_path):
    write(tmp_path / "same", tables_of(folder))
    write(tmp_path / "other", fewer_markers(folder))
    assert load_graph(folder).version == load_graph(tmp_path / "same").version
    assert load_graph(folder).version != load_graph(tmp_path / "other").version


def test_rewriting_removes_only_its_own_stale_files(folder):
    (folder / "notes.txt").write_text("mine")
    write(folder, fewer_markers(folder))
    assert len(load_graph(folder).table("marker_of")) == 4
    assert len(list(folder.glob("marker_of.*"))) == 1
    assert (folder / "notes.txt").read_text() == "mine"


def test_a_folder_that_is_no_graph_is_not_written_over(folder, tmp_path):
    before = contents(tmp_path)
    with pytest.raises(InputError, match="not a graph"):
        write(tmp_path, tables_of(folder))
    assert contents(tmp_path) == before


@pytest.mark.parametrize("stop_at", ["marker_of", store.MANIFEST])
def test_an_interrupted_write_leaves_the_old_graph(folder, monkeypatch, stop_at):
    before, move = tables_of(folder), Path.replace

    def interrupted(source, target):
        if source.name.startswith(stop_at):
            raise KeyboardInterrupt
        return move(source, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(folder, fewer_markers(folder))
    assert all(table.equals(before[name]) for name, table in tables_of(folder).items())
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("is_first", [False, True])
def test_a_kill_at_any_step_leaves_a_whole_graph_and_the_next_write_tidies_up(folder, monkeypatch, is_first):
    whole = tables_of(folder)
    nodes = {name: whole[name] for name in ("genes", "cell_types")}
    old, new = (nodes | {"marker_of": whole["marker_of"].head(rows)} for rows in (5, 4))
    place, states = folder.with_name("place"), []
    place.mkdir()
    if not is_first:
        write(place, old)

    def copying(step):
        def copy_first(*args):
            states.append(shutil.copytree(place, folder.with_name(f"killed{len(states)}")))
            return step(*args)

        return copy_first

    with monkeypatch.context() as patch:
        for name in ("replace", "unlink"):
            patch.setattr(Path, name, copying(getattr(Path, name)))
        write(place, new)
    markers = [len(load_graph(state).table("marker_of")) for state in states[4 * is_first :]]
    assert (len(states), markers) == ((4, []) if is_first else (5, [5, 5, 5, 5, 4]))
    for state in states:
        write(state, old)
        assert (len(files_of(state)), len(load_graph(state).table("marker_of"))) == (4, 5)


def test_every_file_is_synced_before_it_moves(folder, monkeypatch):
    tables, synced, moved, move = fewer_markers(folder), set(), [], Path.replace
    monkeypatch.setattr(os, "fsync", lambda file: synced.add(os.fstat(file).st_ino))
    monkeypatch.setattr(Path, "replace", lambda a, b: moved.append(a.stat().st_ino in synced) or move(a, b))
    write(folder, tables)
    assert moved == [True] * len(files_of(folder))


def test_a_linked_private_folder_stays_linked_and_private(folder, tmp_path):
    (tmp_path / "real").mkdir(0o700)
    (link := tmp_path / "link").symlink_to("real")
    write(link, tables_of(folder))
    (link / store.MANIFEST).chmod(0o600)
    write(link, fewer_markers(folder))
    assert (link.is_symlink(), link.stat().st_mode & 0o777) == (True, 0o700)
    assert {path.stat().st_mode & 0o777 for path in files_of(link)} == {0o600}


def test_an_open_graph_outlasts_its_replacement(folder):
    graph, before = load_graph(folder), len(tables_of(folder)["marker_of"])
    write(folder, fewer_markers(folder))
    assert len(graph.table("marker_of")) == before > 4


def interposed(monkeypatch, owner, name, job):
    """Run another job once, just after the first call of a step."""
    step = getattr(owner, name)

    def then_the_job(*args):
        monkeypatch.setattr(owner, name, step)
        outcome = step(*args)
        job()
        return outcome

    monkeypatch.setattr(owner, name, then_the_job)


def test_a_graph_that_is_replaced_as_it_opens_is_the_new_one(folder, monkeypatch):
    tables = fewer_markers(folder)
    interposed(monkeypatch, store, "read_manifest", lambda: write(folder, tables))
    assert len(load_graph(folder).table("marker_of")) == 4


@pytest.mark.parametrize("name", ["graph", "new"])
def test_of_two_writers_the_last_wins_whole(folder, monkeypatch, name):
    place, quick, slow = folder.with_name(name), tables_of(folder), fewer_markers(folder)
    quick["genes"] = quick["genes"].head(3)
    interposed(monkeypatch, store.Contents, "_write_draft", lambda: write(place, quick))
    write(place, slow)
    assert all(table.equals(slow[name]) for name, table in tables_of(place).items())
    assert len(files_of(place)) == len(list((FORMATS / "graph-1").iterdir()))


def test_an_import_does_not_undo_one_that_overtook_it(folder):
    base, destination = graph_to_extend(None, folder)
    write(folder, fewer_markers(folder))
    with pytest.raises(InputError, match="Another job changed"):
        saved(base, destination, "tiny")
    assert len(load_graph(folder).table("marker_of")) == 4


def test_an_import_checks_its_folder_first(folder):
    with pytest.raises(InputError, match="Could not write"):
        graph_to_extend(None, folder / store.MANIFEST / "below")


@pytest.mark.parametrize("damage", ["missing", "cut", "flipped"])
def test_a_damaged_file_is_named(folder, damage):
    path = next(folder.glob("marker_of.*"))
    data = bytearray(path.read_bytes())
    data[60] ^= 1
    path.unlink()
    if damage != "missing":
        path.write_bytes(data[:-20] if damage == "cut" else data)
    with pytest.raises(GraphError, match=f"{path.name} is missing or damaged"):
        load_graph(folder).table("marker_of")


@pytest.mark.parametrize("text", ["", '{"format_ver', "[]", '{"format_version": "one"}'])
def test_a_damaged_manifest_is_named(folder, text):
    (folder / store.MANIFEST).write_text(text)
    with pytest.raises(GraphError, match=store.MANIFEST):
        load_graph(folder)


def test_a_newer_format_asks_for_an_upgrade(folder):
    edit_manifest(folder, format_version=99)
    with pytest.raises(GraphError, match=r"format 99.*Upgrade"):
        load_graph(folder)


@pytest.mark.parametrize("count", [0, 1, 8])
def test_files_are_named_after_the_plain_json_of_their_rows(count):
    rows = pa.table(
        {
            "text": ["a\nb", None, "", 'é", "', "a\nb", "γδ\u2028", "null", "\\n"],
            "weight": pa.array([0.1, 0.0, -0.0, None, float("nan"), float("inf"), 0.1, 1e-9], pa.float32()),
            "lists": [["a"], None, [], ["b", "c"]] * 2,
            "rank": range(8),
        }
    ).slice(0, count)
    for table in (rows, rows.slice(1), pa.concat_tables([rows.slice(3), rows]), rows.schema.empty_table()):
        assert store._as_json(table) == json.dumps(table.to_pydict())
