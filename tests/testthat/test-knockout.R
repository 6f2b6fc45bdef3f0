test_that("a knockout uses the chosen group, and its result is plain data", {
    seu <- as_seurat()
    found <- hilda_knockout(
        seu, c("IAPP", "INS"),
        group = 0, n_genes = 60, verbose = FALSE
    )
    expect_identical(unique(found$table$knockout), c("IAPP", "INS"))
    expect_equal(found$provenance$cells, sum(clusters == "0"))
    expect_s3_class(found$pathways, "data.frame")
    expect_lt(length(utils::capture.output(found)), nrow(found$table) / 2)
    expect_error(hilda_knockout(seu, "INS", group.by = "cluster"), "needs a gr")
    expect_error(hilda_knockout(seu, "NOPE"), class = "hilda_input_error")
})

test_that("the cells' own regulators go straight into a knockout and a plot", {
    seu <- label(as_seurat(), group.by = "cluster")
    targets <- c("INS", "IAPP", "HADH", "PDX1", "NKX6-1")
    regulons <- data.frame(source = "MAFA", target = targets, mor = 1)
    factors <- hilda_regulators(
        seu,
        evidence = "expression", regulons = regulons
    )
    beta <- factors[factors$cell_type == "type B pancreatic cell", ]
    expect_true(all(c("MAFA", "PDX1") %in% beta$factor[1:5]))
    mafa <- beta[beta$factor == "MAFA", ]
    expect_gt(mafa$activity, mafa$activity_elsewhere)
    unlabelled <- hilda_regulators(as_seurat(), evidence = "expression")
    expect_setequal(unlabelled$score, factors$score)

    SeuratObject::Idents(seu) <- "hilda_cell_type"
    found <- hilda_knockout(seu, beta, top = 2, n_genes = 200, verbose = FALSE)
    expect_identical(unique(found$table$knockout), beta$factor[1:2])
    expect_identical(unique(found$table$group), beta$cluster[[1]])
    drawn <- ggplot2::layer_data(plot(found, n = 4))
    expect_equal(
        (drawn$xmin + drawn$xmax)[drawn$PANEL == 1], found$table$effect[1:4]
    )
})
