from test_r_objects import r
from typer.testing import CliRunner

import schilda
from schilda.cli import app
from schilda.io.r.session import call_r
from schilda.io.r_objects import labelled, open_object, write_object


def test_the_command_corrects_an_r_object(saved, tmp_path):
    first, fixed = tmp_path / "labelled.rds", tmp_path / "fixed.rds"
    for line in (
        ["annotate", saved / "seurat.rds", "-o", first],
        ["correct", first, "--set", "0=B cell", "--roll-up", "leukocyte", "--cellxgene", "-o", fixed],
    ):
        assert CliRunner().invoke(app, list(map(str, line)), catch_exceptions=False).exit_code == 0
    cells = open_object(fixed)
    columns = ("cluster", "hilda_cell_type", "hilda_coarse", "cell_type_ontology_term_id")
    rows = zip(*(call_r("as.character", call_r("cell_groups", cells, each)) for each in columns), strict=True)
    assert {row[1:] for row in rows if row[0] == "0"} == {("B cell", "leukocyte", "CL:0000236")}


def test_the_command_merges_subclusters_of_r_objects(saved, tmp_path):
    paths = [tmp_path / f"{name}.rds" for name in ("whole", "islets", "fine")]
    cells = r("""function(x) {
        x$coarse <- ifelse(x$cluster %in% c(0, 2), "islet", as.character(x$cluster))
        x
    }""")(open_object(saved / "seurat.rds"))
    whole = labelled(cells, schilda.annotate(cells, groupby="coarse"))
    islets = r('function(x) x[, x$coarse == "islet"]')(whole)
    subset = schilda.annotate(islets, groupby="cluster")
    write_object(whole, paths[0])
    write_object(labelled(islets, subset), paths[1])
    line = ["merge-subclusters", *paths[:2], "--name", "islet", "-o", paths[2]]
    assert CliRunner().invoke(app, list(map(str, line)), catch_exceptions=False).exit_code == 0
    found = r("function(x) paste(x$cluster, x$fine_cluster, x$fine_cl_id)[x$coarse == 'islet']")
    assert set(found(open_object(paths[2]))) == {f"{n} islet_{n} {subset.row(n)['cl_id']}" for n in (0, 2)}
    expected = schilda.merge_subclusters(*paths[:2], name="islet").table
    assert schilda.results(paths[2], key="fine").table.equals(expected)
