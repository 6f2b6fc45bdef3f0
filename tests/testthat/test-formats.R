# What earlier releases stored. A new format gets a new file.

with_stored <- function(kept) {
    cells <- rownames(kept$cells)
    values <- counts[, seq_along(cells)]
    colnames(values) <- cells
    seu <- as_seurat(values, kept$cells)
    seu@misc$hilda <- kept$stored
    seu
}

test_that("a result of format 1 is drawn", {
    seu <- with_stored(readRDS(test_path("formats", "result-1.rds")))
    plots <- list(hilda_plot_dots, hilda_plot_candidates, hilda_plot_ontology)
    for (plot in plots) expect_gt(nrow(plot(seu)$data), 2L)
    path <- hilda_report(seu, withr::local_tempfile(fileext = ".html"))
    expect_match(readLines(path), 'id="cluster-B"', all = FALSE)
})

test_that("a result of format 1 opens", {
    seu <- with_stored(readRDS(test_path("formats", "result-1.rds")))
    table <- hilda_results(seu)
    expect_identical(table$cl_id[table$cluster == "B"], "CL:0000236")
    expect_match(hilda_explain(seu, "B"), "MS4A1", all = FALSE)
    expect_identical(table$label[table$cluster == "B"], "B cell")
    seu <- hilda_roll_up(seu)
    expect_setequal(levels(seu$hilda_label), table$label)
    expect_match(hilda_explain(seu, "B"), "MS4A1", all = FALSE)
})

test_that("a result of format 2 opens", {
    seu <- with_stored(readRDS(test_path("formats", "result-2.rds")))
    expect_true("Beta" %in% hilda_results(seu)$label)
    found <- hilda_results(seu, table = "composition")
    expect_equal(sum(found$n_cells), ncol(seu))
})

test_that("a newer result is refused", {
    kept <- readRDS(test_path("formats", "result-1.rds"))
    kept$stored$format_version <- 99L
    expect_error(hilda_explain(with_stored(kept), "B"), "format 99")
    expect_error(hilda_results(with_stored(kept)), "format 99")
})

test_that("a newer table is refused", {
    table <- label(list(a = c("MS4A1", "CD79A", "CD19")))
    attr(table, "hilda")$format_version <- 99L
    expect_error(hilda_results(table), "Upgrade", class = "hilda_input_error")
})
