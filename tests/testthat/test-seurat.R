seu <- as_seurat()

test_that("counts alone get the command's labels, and nothing else changes", {
    out <- label(seu)
    expect_usual_labels(out)
    expect_equal(
        hilda_results(out)$confidence, as.numeric(by_command$confidence)
    )
    rows <- match(clusters, by_command$cluster)
    expect_identical(unname(out$hilda_cl_id), by_command$cl_id[rows])
    ductal <- out$cell_type == "pancreatic ductal cell"
    expect_match(out$hilda_cell_type[ductal], "duct")

    added <- c(
        "cell_type", "cl_id", "lineage", "confidence", "status",
        "label", "short_name", "state"
    )
    expect_named(out[[]], c(names(seu[[]]), paste0("hilda_", added)))
    out@meta.data[paste0("hilda_", added)] <- NULL
    out@misc <- seu@misc
    expect_identical(out, seu)
})

test_that("normalised values serve where counts are gone", {
    logged <- normalised(seu)
    if (is_seurat5) {
        # Seurat warns when the default layer is the one removed.
        SeuratObject::DefaultLayer(logged[["RNA"]]) <- "data"
        logged[["RNA"]]$counts <- NULL
    } else {
        logged@assays$RNA@counts <- matrix(0, 0, 0)
    }
    expect_message(
        expect_message(
            out <- annotate_hilda(logged, tissue = "pancreas"), "RNA/data"
        ),
        class = "hilda_message"
    )
    expect_usual_labels(out)
})

test_that("merged samples, which Seurat 5 keeps in split layers, are joined", {
    odd <- seq_along(clusters) %% 2 == 1
    merged <- normalised(merge(seu[, odd], seu[, !odd]))
    expect_usual_labels(label(merged, group.by = "cluster"))
    expect_usual_labels(label(merged, group.by = "cluster", layer = "data"))
    if (is_seurat5) {
        interleaved <- seu
        interleaved[["RNA"]] <- split(seu[["RNA"]], odd)
        out <- label(interleaved)
        expect_usual_labels(out)
        expect_length(SeuratObject::Layers(out), 2)
        expect_identical(out@assays, interleaved@assays)
    }
})

test_that("versions of the counts are not taken for parts of them", {
    if (is_seurat5) {
        shuffled <- counts[, rev(seq_along(clusters))]
        colnames(shuffled) <- colnames(counts)
        parts <- seu
        parts[["RNA"]] <- split(seu[["RNA"]], seq_along(clusters) %% 2)
        parts[["RNA"]]$counts_shuffled <- shuffled
        expect_equal(in_cell_order(
            layer_matrix(parts[["RNA"]], "counts"), colnames(seu)
        ), seu[["RNA"]]$counts)
        seu[["RNA"]]$counts.shuffled <- shuffled
        expect_equal(
            layer_matrix(seu[["RNA"]], "counts.shuffled"),
            seu[["RNA"]]$counts.shuffled
        )
    }
    expect_identical(
        assay_layers(seu[["RNA"]]),
        c("counts", if (is_seurat5) "counts.shuffled" else "data")
    )
})

test_that("a sketch's cells give the markers, and all cells the labels", {
    odd <- seq_along(clusters) %% 2 == 1
    sketch <- seu[, odd]
    # Only Seurat 5 lets an assay lack cells.
    if (is_seurat5) {
        quietly(seu[["sketch"]] <- sketch[["RNA"]])
    } else {
        quietly(seu[["sketch"]] <- seu[["RNA"]])
        sketch <- seu
    }
    SeuratObject::DefaultAssay(seu) <- "sketch"
    expect_identical(
        hilda_markers(seu, verbose = FALSE),
        hilda_markers(sketch, verbose = FALSE)
    )
    out <- label(seu, assay = "sketch")
    expect_false(anyNA(out$hilda_cell_type))
    expect_equal(sum(out@misc$hilda$table$n_cells), ncol(sketch))
    sets <- list(beta = c("INS", "IAPP"))
    expect_identical(
        hilda_aucell(seu, sets, assay = "sketch", verbose = FALSE),
        hilda_aucell(sketch, sets, verbose = FALSE)
    )
})

test_that("SCT as the default assay changes no label, and can be chosen", {
    sct <- quietly(Seurat::SCTransform(
        as_seurat(counts[Matrix::rowSums(counts) > 150, ]),
        n_genes = 100, variable.features.n = 50, verbose = FALSE
    ))
    quietly(sct[["RNA"]] <- seu[["RNA"]])
    expect_identical(SeuratObject::DefaultAssay(sct), "SCT")
    expect_usual_labels(label(sct))
    out <- label(sct, assay = "SCT")
    beta <- out$cell_type == "type B pancreatic cell"
    expect_match(out$hilda_cell_type[beta], "type B")
    sct@assays$RNA <- NULL
    expect_identical(labels_of(label(sct)), labels_of(out))
})

test_that("integrated, antibody and peak assays are passed over", {
    other <- function(genes) {
        values <- counts[genes, rev(seq_along(clusters))]
        dimnames(values) <- list(make.unique(rownames(values)), colnames(seu))
        SeuratObject::CreateAssayObject(values)
    }
    several <- quietly(SeuratObject::RenameAssays(seu, RNA = "originalexp"))
    several[["ADT"]] <- other(1:20)
    several[["integrated"]] <- other(1:2000)
    several[["peaks"]] <- other(c(seq_len(nrow(counts)), 1:9))
    SeuratObject::DefaultAssay(several) <- "integrated"
    expect_usual_labels(label(several))
    several@assays$originalexp <- NULL
    expect_error(label(several), "no matrix hold", class = "hilda_input_error")
})

test_that("pbmc_small, with its 230 genes, is labelled", {
    out <- annotate_hilda(SeuratObject::pbmc_small, verbose = FALSE)
    expect_identical(hilda_results(out)$lineage[2:3], c("monocyte", "B cell"))
})

test_that("awkward names, unused levels and NA are joined by name", {
    names <- c("01", "1", "7_0", "NA", "T cells?", "\u03b2", "a/b", "10", "$r")
    groups <- factor(names[clusters], c("unused", rev(names)))
    groups[1:2] <- NA
    odd <- seu
    odd@active.ident <- stats::setNames(groups, colnames(seu))
    out <- label(odd)
    table <- hilda_results(out)
    expect_identical(table$cluster, rev(names))
    expect_identical(table$n_cells, as.vector(table(groups))[-1])
    expected <- by_command$cl_id[as.integer(clusters)]
    expect_identical(unname(out$hilda_cl_id), c(NA, NA, expected[-(1:2)]))
    expect_match(hilda_explain(out, "\u03b2"), "\u03b2")
})

test_that("a column of numbers groups the cells, and keys live side by side", {
    seu$number <- as.numeric(clusters) * 1e5
    out <- label(label(seu), group.by = "number", key_added = "fine")
    expect_identical(out$fine_cl_id, out$hilda_cl_id)
    expect_identical(hilda_results(out, "fine")$cluster[1], "100000")
    expect_identical(label(out)[[]], out[[]])
    first <- hilda_results(out)[1, ]
    expect_identical(
        hilda_explain(out, first$label), hilda_explain(out, first$cluster)
    )
})

test_that("markers that are already computed are used", {
    markers <- hilda_markers(seu, only.pos = TRUE, verbose = FALSE)
    levels(markers$cluster) <- rev(levels(markers$cluster))
    from_table <- label(markers)
    rows <- match(clusters, from_table$cluster)
    out <- label(seu, markers = markers)
    expect_identical(unname(out$hilda_cl_id), from_table$cl_id[rows])
})

test_that("AUCell scores reach the explanation, either way round", {
    beta <- pancreas$cells$cell_type == "type B pancreatic cell"
    scores <- rbind("type B pancreatic cell" = beta + 0.1, other = 0.2)
    colnames(scores) <- colnames(seu)
    for (given in list(scores, t(scores), as.data.frame(t(scores)))) {
        why <- hilda_explain(label(seu, aucell = given), clusters[beta][1])
        expect_match(why, "AUCell +type B pancreatic cell")
    }
    colnames(scores) <- paste0("other_", colnames(scores))
    expect_error(label(seu, aucell = scores), "do not fit these cells")
})

test_that("bad input gives one clear error", {
    refuses <- function(code, why) {
        expect_error(code, why, class = "hilda_input_error")
    }
    refuses(label(quietly(SeuratObject::CreateSeuratObject(counts))), "no clus")
    refuses(label(seu, group.by = "leiden"), "no column 'leiden'.*'cluster'")
    refuses(label(seu, group.by = "tSNE_1"), "measurement")
    refuses(label(seu, groupby = "cluster"), "group.by")
    refuses(label(seu, "cluster"), "Name each")
    refuses(label(seu, assay = "RNB"), "no 'RNB'.*RNA/counts")
    refuses(label(as_seurat(-counts)), "holds scaled values")
    refuses(label(seu, markers = list(x = "INS")), "cells do not have")
    seu$mine_status <- 1
    refuses(label(seu, key_added = "mine"), "overwrite your own 'mine_status'")
})

test_that("labels are factors in the legend's order, with a colour each", {
    out <- label(seu)
    table <- hilda_results(out)
    in_order <- table$label[order(table$label_order)]
    expect_identical(levels(out$hilda_label), in_order)
    expect_setequal(out$hilda_label[grepl("type B", out$cell_type)], "Beta")
    expect_s3_class(out$hilda_short_name, "factor")
    expect_s3_class(out$hilda_state, "factor")
    expect_length(unique(table$colour), nrow(table))
})

test_that("samples give a composition, and flag a cluster of one", {
    seu$donor <- ifelse(clusters == 0, "a", c("a", "b"))
    expect_warning(out <- label(seu, sample = "donor"), "'0' comes from")
    expect_identical(hilda_results(out)$only_sample, c("a", rep(NA, 8)))
    found <- hilda_results(out, table = "composition")
    expected <- table(seu$donor, clusters)
    at <- cbind(as.character(found$sample), found$cluster)
    expect_equal(found$n_cells, expected[at])
    expect_equal(found$fraction, prop.table(expected, 1)[at])
    expect_error(hilda_results(label(seu), table = "composition"), "no samples")
})
