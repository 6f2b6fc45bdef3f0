"""The local copies. Pulling from a server is in tests/servers."""

import fcntl
import threading

from schilda import load_graph
from schilda.files import locked
from schilda.graph.neo4j import pull
from tests.python.support.textbook import FORMATS


def test_a_pull_waits_for_another_and_leaves_its_copy_alone(tmp_path, monkeypatch):
    graph, folder = load_graph(FORMATS / "graph-1"), tmp_path / "copy"
    blocked, flock = threading.Event(), fcntl.flock

    def watched(descriptor, operation):
        try:
            flock(descriptor, operation)
        except BlockingIOError:
            blocked.set()
            raise

    def second():
        try:
            pull._keep(graph._contents(), folder)
        finally:
            blocked.set()

    monkeypatch.setattr(fcntl, "flock", watched)
    thread = threading.Thread(target=second, daemon=True)
    with locked(tmp_path):
        thread.start()
        blocked.wait()
        assert not folder.exists()
        graph.save(folder)
        (folder / "first").touch()
    thread.join()
    assert (folder / "first").exists()


def test_a_damaged_copy_is_replaced(tmp_path):
    graph = load_graph(FORMATS / "graph-1")
    graph.save(tmp_path / "copy")
    (tmp_path / "copy" / "manifest.json").write_text("{")
    pull._keep(graph._contents(), tmp_path / "copy")
    assert load_graph(tmp_path / "copy").table("genes") == graph.table("genes")
