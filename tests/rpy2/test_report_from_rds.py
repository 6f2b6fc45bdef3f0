import subprocess
import sys

from test_r_objects import ENVIRONMENT

ADD_EMBEDDING = """
paths <- commandArgs(TRUE)
seu <- readRDS(paths[[1]])
points <- as.matrix(seu@meta.data[c("tSNE_1", "tSNE_2")])
seu[["tsne"]] <- SeuratObject::CreateDimReducObject(points, key = "tSNE_", assay = "RNA")
saveRDS(seu, paths[[2]], compress = FALSE)
"""


def test_both_commands_draw_an_r_objects_embedding(saved, tmp_path):
    subprocess.run(["Rscript", "-e", ADD_EMBEDDING, saved / "seurat.rds", tmp_path / "in.rds"], check=True)
    for line in ("annotate in.rds -o out.rds --report a.html", "report out.rds -o b.html --title in"):
        subprocess.run(
            [sys.executable, "-m", "schilda", *line.split()], cwd=tmp_path, env=ENVIRONMENT, check=True
        )
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()
    assert b"<canvas" in (tmp_path / "a.html").read_bytes()
