# Makes inst/extdata/pancreas.rds from the Python core's demo data: raw counts
# of 282 human pancreas cells from Baron et al., Cell Systems 3:346 (2016).
# docs/graph.md says how those cells were sampled.
#
#   RETICULATE_PYTHON=.venv/bin/python Rscript inst/scripts/pancreas.R

folder <- tempfile()
dir.create(folder)
export <- "
import sys, anndata, scipy.io
cells = anndata.read_h5ad('py/schilda/data/pancreas.h5ad')
cells.obs[['tSNE_1', 'tSNE_2']] = cells.obsm['X_tsne'].round(2)
cells.obs.to_csv(sys.argv[1] + '/cells.csv')
cells.var.to_csv(sys.argv[1] + '/genes.csv')
scipy.io.mmwrite(sys.argv[1] + '/counts.mtx', cells.X.T)
"
python <- Sys.getenv("RETICULATE_PYTHON", "python3")
stopifnot(system2(python, shQuote(c("-c", export, folder))) == 0L)

cells <- read.csv(file.path(folder, "cells.csv"), row.names = 1L)
cells$cluster <- factor(cells$cluster)
genes <- read.csv(file.path(folder, "genes.csv"))[[1L]]

# Dense integers compress best, and depend on no version of Matrix.
counts <- as.matrix(Matrix::readMM(file.path(folder, "counts.mtx")))
storage.mode(counts) <- "integer"
dimnames(counts) <- list(genes, rownames(cells))
saveRDS(
    list(counts = counts, cells = cells), "inst/extdata/pancreas.rds",
    compress = "xz"
)
