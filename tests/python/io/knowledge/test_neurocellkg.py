import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import schilda
from schilda.io.knowledge import neurocellkg
from schilda.literature.release import add_release
from schilda.literature.sources import home_folder
from tests.python.support.release_samples import RECORDS, TINY, records, release_files, write_release

PINNED = "/SiatBioInf/NeuroCellKG/ba99138a38aed3d52a8b97826460ff5430ba467e/data/"
BARE = [("FACTOR:AMBER", "L3:T cell"), ("FACTOR:IFN-Γ", "L2:T cell"), ("FACTOR:BASALT", "CL:0000236")]


@pytest.fixture(autouse=True)
def served(monkeypatch):
    """The repository's files, on loopback. A file may be a status, or None for a reply that is cut short."""
    files = release_files()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            held = files.get(self.path.removeprefix(PINNED), 404)
            body = held.encode() if isinstance(held, str) else b"part"
            self.send_response(held if isinstance(held, int) else 200)
            self.send_header("Content-Length", str(len(body) + (held is None)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(neurocellkg, "HOST", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield files
        server.shutdown()


def test_a_download_equals_a_copy_in_any_layout(tmp_path):
    downloaded = schilda.import_neurocellkg(graph=TINY)
    copy = write_release(tmp_path / "copy")
    for folder in (copy, copy / "data"):
        assert (
            schilda.import_neurocellkg(folder, graph=TINY, output=tmp_path / "g").version
            == downloaded.version
        )


@pytest.mark.parametrize("evidence", [404, "version https://git-lfs.github.com/spec/v1\nsize 9\n"])
def test_the_splits_stand_in_for_the_evidence(served, evidence, caplog):
    served |= release_files(evidence=False) | {neurocellkg.EVIDENCE: evidence}
    edges = schilda.import_neurocellkg(graph=TINY).table("regulates").to_pandas()
    assert list(zip(edges.factor, edges.cell_type, strict=True)) == BARE
    assert set(schilda.regulators("T cell").direction) == {"unknown"} and "no evidence table" in caplog.text


@pytest.mark.parametrize(
    ("name", "reply"), [(neurocellkg.EVIDENCE, 500), (neurocellkg.EVIDENCE, None), (neurocellkg.PAIRS, 404)]
)
def test_a_failed_download_imports_nothing(served, name, reply):
    served[name] = reply
    with pytest.raises(schilda.InputError, match=f"Could not download .*{name}.*name its folder"):
        schilda.import_neurocellkg(graph=TINY)
    assert not home_folder().exists()


def test_level_3_is_read_from_the_mention_and_the_splits_add_what_it_lacks(tmp_path, caplog):
    mentions = {"7": "T cells", "8": "activated T lymphocytes", "9": "gut T cells"}
    rows = [
        *RECORDS,
        *((pmid, "Coal", "treatment", name, "L3", "growth", "1") for pmid, name in mentions.items()),
    ]
    files = release_files(evidence=False) | {
        neurocellkg.EVIDENCE: records(rows).to_csv(sep="\t", index=False)
    }
    graph = schilda.import_neurocellkg(write_release(tmp_path / "release", files), graph=TINY)
    edges = graph.table("regulates").to_pandas()
    assert set(edges.pmid) == {row[0] for row in rows} | {""} and "Skipped" not in caplog.text
    assert list(edges.cell_type[edges.factor == "FACTOR:COAL"]) == ["L3:T cell", "L3:T cell", "L3:Gut T cell"]
    assert edges[edges.pmid == ""][["factor", "cell_type"]].to_numpy().tolist() == list(map(list, BARE[1:]))


def test_wrong_folders_and_files_are_named(tmp_path):
    with pytest.raises(schilda.InputError, match="has no cell_hierarchy"):
        schilda.import_neurocellkg(tmp_path, graph=TINY)
    for name, text in ((neurocellkg.SPLITS[0], "FACTOR:A\tREGU"), (neurocellkg.FINGERPRINTS, "a\tb\n1\t2\n")):
        write_release(tmp_path, release_files(evidence=False) | {name: text})
        with pytest.raises(schilda.InputError, match=f"{name.partition('/')[2]} is truncated or damaged"):
            schilda.import_neurocellkg(tmp_path, graph=TINY)


def test_the_releases_own_inconsistencies_are_settled(tmp_path):
    cells = "Neuron,1,\nInterneuron,2,Neuron\nInterneuron,3,Interneuron\nRadial glial cell,2,Neuron\n"
    markers = "Radial glia cell\tA2M\tENSG00000099715\t1\t3\nRadial glia cell\tA2M\t\t2\t2\n"
    files = {
        neurocellkg.HIERARCHY: f"cell_name,level,parent\n{cells}",
        neurocellkg.FINGERPRINTS: f"cell_type\tgene_symbol\tensembl_id\trank\tscore\n{markers}",
        neurocellkg.SPLITS[0]: "FACTOR:AMBER\tREGULATES\tL3:LAMP5+ interneuron\n",
    }
    release = neurocellkg.read_release(write_release(tmp_path, files))
    graph = add_release(schilda.load_graph(), release, "neurocellkg", None, use_fingerprints=False)
    assert graph.table("regulates")["cell_type"].to_pylist() == ["L3:Interneuron"]
    assert graph.table("fingerprints")["gene"].to_pylist() == ["human:PCDH11Y", "human:A2M"]
