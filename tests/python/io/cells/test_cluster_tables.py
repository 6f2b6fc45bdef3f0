import pandas as pd
import pytest

from schilda.errors import InputError
from schilda.io.cells.cluster_tables import read_clusters

BARCODES = pd.Index(["AAAC-1", "CCCG-1", "GGGT-1", "AAAC-2"])


def read(text, tmp_path, groupby=None, barcodes=BARCODES):
    (tmp_path / "clusters.csv").write_text(text)
    return read_clusters(tmp_path / "clusters.csv", barcodes, groupby)


@pytest.mark.parametrize(
    "text",
    [
        "Barcode,Cluster\nAAAC-1,10\nCCCG-1,2\nAAAC-2,2\n",
        "Barcode,K-means 2\nAAAC-2,2\nGGGT-1,\nCCCG-1,2\nAAAC-1,10\n",
        "Barcode,Cluster\nAAAC-1,1.0E+01\nCCCG-1,\uff12\nAAAC-2,2\n",
        "AAAC,10\nCCCG,2\nAAAC-2,2\n",
        '"x"\n"AAAC-1" "10"\n"CCCG-1" "2"\n"AAAC-2" "2"\n'.replace(" ", "\t").replace('"x"', '""\t"x"'),
        '"","cell","type"\n1,AAAC.1,10\n2,CCCG.1,2\n3,AAAC-2,2\n4,GGGT.1,NA\n',
        "My clusters;\n\nleiden;barcode\n10,0;AAAC-1\n2,0;CCCG-1\n2,0;AAAC-2\n2,0;AAAC-2\n",
        ",nCount,seurat_clusters\nAAAC-1,512,10\nCCCG-1,700,2\nAAAC-2,90,2\n",
    ],
)
def test_each_barcode_gets_its_cluster(text, tmp_path):
    clusters = read(text, tmp_path)
    assert (list(clusters.cat.categories), list(clusters.cat.codes)) == (["2", "10"], [1, 0, -1, 0])


def test_the_matrix_may_lack_the_suffix_and_groupby_picks_a_column(tmp_path):
    clusters = read("Barcode,Cluster,fine\nCC-1,1,b\nAA-1,1,a\n", tmp_path, "fine", pd.Index(["AA", "CC"]))
    assert (clusters.name, list(clusters)) == ("fine", ["a", "b"])


@pytest.mark.parametrize("form", [dict, pd.Series, lambda pairs: pd.DataFrame(pairs.items())])
def test_tables_in_memory(form):
    assert list(read_clusters(form({"CCCG": 1, "AAAC-2": 0}), BARCODES, None).cat.codes) == [-1, 1, -1, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Barcode,Cluster\nAAAC-1,1\nTTTT-1,2\n", "1 of the 2 barcodes .* 'TTTT-1'"),
        ("Barcode,Cluster\nCCCG-2,1\nGGGT-2,2\n", "2 of the 2 barcodes .* 'CCCG-2'"),
        ("Barcode,Cluster\nAAAC-1,1\nAAAC,2\n", "'AAAC-1' in more than one"),
        ("Barcode,coarse,fine\nAAAC-1,1,2\n", "'coarse', 'fine'.*Set groupby"),
        ("Barcode,Cluster\n", "no rows"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(text, tmp_path)
