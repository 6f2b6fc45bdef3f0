import logging

import pytest

from schilda import InputError, load_graph
from schilda.annotation.clusters import prepare
from schilda.annotation.markers import Markers


def prepared(*lists, tissue=None, n_markers=50):
    markers = Markers({str(number): genes.split() for number, genes in enumerate(lists)}, "")
    return prepare(markers, load_graph(), species=None, tissue=tissue, n_markers=n_markers)


def kept(clusters, row=0):
    return " ".join(clusters.shown(clusters.genes_of(row), load_graph()))


def test_the_limit_counts_only_useful_genes():
    clusters = prepared("RPL3 FOO1X IGJ JCHAIN MT-CO1 MZB1 XBP1 BAR2X SDC1", n_markers=3)
    assert kept(clusters) == "IGJ MZB1 XBP1"
    assert clusters.unresolved == [["FOO1X"]]


def test_nuisance_genes_are_known_by_id_and_in_mouse():
    assert kept(prepared("ENSG00000198804 ENSG00000167286")) == "CD3D"
    assert kept(prepared("mt-Co1 Rps6 Hspa1a Gm42418 Xist Cd3d")) == "Cd3d"


def test_an_empty_cluster_has_its_reason():
    reasons = prepared("CD3D CD3E", "", "FOO1X", "RPL3 FOS").reasons
    assert reasons[0] == ""
    for reason, words in zip(reasons[1:], ["no marker", "known gene", "ribosomal"], strict=True):
        assert words in reason


def test_unresolved_genes_are_reported(caplog):
    with caplog.at_level(logging.INFO, "schilda"):
        prepared("CD3D FOO1X")
    assert "1 of 2 marker genes did not resolve: 'FOO1X'" in caplog.text


def test_hardly_any_known_genes_stop_the_job():
    with pytest.raises(InputError, match="Only 1 of the 10"):
        prepared("CD3D " + " ".join(f"probe{number}x" for number in range(9)))


def test_an_unknown_tissue_is_reported_and_not_refused(caplog):
    assert prepared("CD3D", tissue="xyzzy").site.terms == ()
    assert "no tissue like 'xyzzy'" in caplog.text


def test_selecting_clusters():
    clusters = prepared("CD3D CD3E", "CD19 MS4A1 CD79A")
    part = clusters.select([1])
    assert (part.names, kept(part)) == (["1"], "CD19 MS4A1 CD79A")
