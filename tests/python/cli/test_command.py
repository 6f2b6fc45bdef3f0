import shlex
from importlib.resources import files

import anndata
import pandas as pd
import pytest
from typer.main import get_command
from typer.testing import CliRunner

import schilda
from schilda.cli import app
from tests.python.support.release_samples import TINY, write_release
from tests.python.support.textbook import BLOOD, blood_cells, seurat_table

PANCREAS = files("schilda") / "data" / "pancreas.h5ad"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seurat_table(BLOOD).to_csv("markers.csv", index=False)
    blood_cells().write_h5ad("cells.h5ad")
    return lambda line: CliRunner().invoke(app, shlex.split(line))


def test_arguments_become_flags_and_the_users_text_stays(run):
    message = str(run("annotate markers.csv --species groupby").exception)
    assert "not 'groupby'" in message
    assert 'pass --species "human"' in message
    with pytest.raises(ValueError, match='pass species="human"'):
        schilda.annotate("markers.csv", species="groupby")


def test_errors_and_notes_name_flags(run):
    assert "Set --groupby to" in str(run("annotate cells.h5ad").exception)
    log = run("annotate markers.csv --groupby kind --layer raw -q").stderr.splitlines()
    assert [line.split()[:2] for line in log] == [["Warning:", "--groupby"], ["Warning:", "--layer"]]
    assert log[0].endswith("with --column.")


def test_every_command_takes_quiet():
    def leaves(command):
        return [leaf for each in getattr(command, "commands", {}).values() for leaf in leaves(each)] or [
            command
        ]

    commands = leaves(get_command(app))
    assert {"annotate", "regulators", "train"} <= {command.name for command in commands}
    assert all(any("-q" in option.opts for option in command.params) for command in commands)


def test_annotate_writes_every_output(run):
    assert run("annotate cells.h5ad --groupby cluster -o out.h5ad -o out.csv").exit_code == 0
    assert pd.read_csv("out.csv").cl_id.tolist() == schilda.results("out.h5ad").table.cl_id.tolist()


def test_a_note_is_shown_once(run):
    blood_cells([0, 1, float("nan")]).write_h5ad("gaps.h5ad")
    assert run("annotate gaps.h5ad --groupby cluster -o out.h5ad").stderr.count("Leaving out 20 cells") == 1


def test_predictions_join_the_cells_beside_their_own_labels(run):
    cells = anndata.read_h5ad(PANCREAS)[::2, ::8].copy()
    cells.write_h5ad("query.h5ad")
    classifier = schilda.train_classifier(cells, label="cell_type")
    classifier.save("model.npz")
    assert run("classifier predict model.npz query.h5ad -o out.h5ad").exit_code == 0
    expected = cells.obs.join(classifier.predict(cells).add_prefix("predicted_"))
    pd.testing.assert_frame_equal(anndata.read_h5ad("out.h5ad").obs, expected)
    assert run("classifier predict query.h5ad query.h5ad --label cell_type -o once.h5ad").exit_code == 0
    pd.testing.assert_frame_equal(anndata.read_h5ad("once.h5ad").obs, expected)
    assert "with --label" in str(run("classifier predict query.h5ad query.h5ad").exception)

    classifier.predict(cells, groupby="cluster", key_added="predicted")
    classifier.predict(cells, key_added="predicted")
    pd.testing.assert_frame_equal(cells.obs, expected)
    del cells.obs["predicted_novelty"]
    cells.write_h5ad("own.h5ad")
    assert "another --key-added" in str(run("classifier predict model.npz own.h5ad -o again.h5ad").exception)


def test_regulators_shows_hypotheses(run, tmp_path):
    schilda.import_neurocellkg(write_release(tmp_path / "release"), graph=TINY)
    shown = run("graph regulators 'T cell' --predicted 2 --scope exact -o out.parquet").stdout
    expected = schilda.regulators("T cell", predicted=2, scope="exact").factor.tolist()
    assert pd.read_parquet("out.parquet").factor.tolist() == expected != []
    assert "hypothesis" in shown
