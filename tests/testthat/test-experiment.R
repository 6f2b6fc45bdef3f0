as_experiment <- function(values = counts, ...) {
    SingleCellExperiment::SingleCellExperiment(
        list(counts = values),
        colData = data.frame(label = clusters, row.names = colnames(values)),
        ...
    )
}
sce <- as_experiment(metadata = list(mine = 1))

test_that("colLabels get the command's labels, and nothing else changes", {
    out <- label(sce)
    expect_usual_labels(out)
    rows <- match(clusters, by_command$cluster)
    expect_identical(out$hilda_cl_id, by_command$cl_id[rows])
    out@colData <- out@colData[, "label", drop = FALSE]
    out@metadata$hilda <- NULL
    expect_identical(out, sce)
})

test_that("every kind of assay gives the same result", {
    expected <- hilda_results(label(sce))
    kinds <- list(
        pancreas$counts,
        methods::as(counts, "TsparseMatrix"),
        DelayedArray::DelayedArray(counts),
        DelayedArray::DelayedArray(pancreas$counts) + 0,
        `colnames<-`(counts, NULL)
    )
    for (values in kinds) {
        expect_identical(hilda_results(label(as_experiment(values))), expected)
    }
})

test_that("a named column and logcounts can be chosen", {
    logged <- scuttle::logNormCounts(sce)
    logged$kind <- pancreas$cells$cell_type
    out <- label(logged, group.by = "kind", assay = "logcounts")
    expect_match(out$hilda_cell_type[grepl("duct", out$kind)], "duct")
    expect_match(unlist(out@metadata$hilda$provenance), "logcou", all = FALSE)
    logged$label <- NULL
    expect_error(label(logged), "no clusters.*'kind'", class = "hilda_error")
})

test_that("symbols in rowData stand in for Ensembl ids", {
    ids <- sprintf("ENSG9%010d", seq_len(nrow(sce)))
    SummarizedExperiment::rowData(sce)$Symbol <- rownames(sce)
    rownames(sce) <- ids
    expect_usual_labels(label(sce))
    expect_true(all(hilda_markers(sce, verbose = FALSE)$gene %in% ids))
})

test_that("antibodies among the rows are left out", {
    antibodies <- 1e4 * rbind(INS = clusters == 1, CD3E = clusters == 2)
    types <- rep(c("Gene Expression", "Antibody Capture"), c(nrow(counts), 2))
    expect_usual_labels(label(as_experiment(
        rbind(counts, antibodies),
        rowData = data.frame(Type = types)
    )))
})

test_that("scran's marker lists are read", {
    logged <- scuttle::logNormCounts(sce[Matrix::rowSums(counts) > 150, ])
    ductal <- clusters[grep("duct", pancreas$cells$cell_type)[1]]
    lists <- list(scran::findMarkers(logged), scran::scoreMarkers(logged))
    for (markers in lists) {
        table <- label(markers)
        expect_identical(table$cluster, levels(clusters))
        expect_match(table$cell_type[table$cluster == ductal], "duct")
    }
})

test_that("an aucellResults object is read without AUCell", {
    beta <- pancreas$cells$cell_type == "type B pancreatic cell"
    scores <- rbind("type B pancreatic cell" = beta + 0.1, other = 0.2)
    colnames(scores) <- colnames(sce)
    result <- SummarizedExperiment::SummarizedExperiment(list(AUC = scores))
    attr(result, "class") <- structure("aucellResults", package = "AUCell")
    why <- hilda_explain(label(sce, aucell = result), clusters[beta][1])
    expect_match(why, "AUCell +type B pancreatic cell")
})

test_that("a delayed assay is read once, in blocks, after a sample", {
    wide <- do.call(cbind, rep(list(counts), 3))
    colnames(wide) <- seq_len(ncol(wide))
    markers <- function(values) {
        sce <- SingleCellExperiment::SingleCellExperiment(
            list(counts = values),
            colData = data.frame(label = rep(clusters, 3))
        )
        hilda_markers(sce, verbose = FALSE)
    }
    expected <- markers(wide)
    seen <- new.env()
    package <- asNamespace("scHilda")
    note <- function(block) seen$widths <- c(seen$widths, ncol(block))
    quietly(trace(
        "as_by_column", bquote(.(note)(block)),
        print = FALSE, where = package
    ))
    withr::defer(quietly(untrace("as_by_column", where = package)))
    # Dense, since a sparse one of this size fits in one block.
    delayed <- DelayedArray::DelayedArray(as.matrix(wide))
    expect_identical(markers(delayed), expected)
    expect_lt(max(seen$widths), ncol(wide) / 2)
    expect_identical(sum(seen$widths), ncol(wide) + 200L)
})

test_that("a result is not taken for that of cells that were bound to it", {
    other <- sce
    levels(other$label) <- rev(levels(other$label))
    both <- SingleCellExperiment::cbind(label(sce), label(other))
    expect_error(hilda_results(both), "wrong cells")
})

test_that("a subset's labels go back among all the cells", {
    whole <- sce
    is_part <- clusters %in% c(0, 2, 7)
    whole$label <- replace(as.character(clusters), is_part, "islet")
    part <- label(sce[, is_part])
    out <- quietly(hilda_merge_subclusters(label(whole), part))
    expect_identical(out$fine_cl_id[is_part], part$hilda_cl_id)
    expect_identical(out$fine_cl_id[!is_part], out$hilda_cl_id[!is_part])
})

test_that("blocks of a sparse DelayedArray stay sparse", {
    delayed <- DelayedArray::DelayedArray(counts)
    expect_true(is_sparse_on_disk(delayed))
    expect_identical(as_by_column(delayed[, 2:5]), counts[, 2:5])
})
