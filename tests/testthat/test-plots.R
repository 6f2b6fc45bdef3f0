seu <- label(as_seurat())

test_that("dots show the share of cells with each gene", {
    dots <- hilda_plot_dots(seu)$data
    expected <- mapply(
        function(gene, cluster) mean(counts[gene, clusters == cluster] > 0),
        as.character(dots$gene), dots$cluster
    )
    expect_setequal(dots$cluster, levels(clusters))
    expect_lt(max(abs(dots$detected - expected)), 0.0051)
    expect_setequal(hilda_plot_dots(seu, clusters = 3)$data$cluster, "3")
})

test_that("given genes are read from the cells, in their order", {
    stored <- levels(hilda_plot_dots(seu)$data$gene)
    genes <- c(setdiff(rownames(counts), stored)[2:1], "INS")
    dots <- hilda_plot_dots(seu, genes = genes, clusters = 0)$data
    expect_identical(levels(dots$gene), genes)
    expected <- Matrix::rowMeans(counts[genes, clusters == "0"] > 0)
    expect_lt(max(abs(dots$detected - expected)), 0.0051)
    label <- with(hilda_results(seu), label[cluster == "0"])
    grouped <- list(a = genes[1:2], b = "INS")
    expect_identical(hilda_plot_dots(seu, label, genes = grouped)$data, dots)
    expect_silent(draw(hilda_plot_dots(seu, genes = "INS")))
})

test_that("the composition is each sample's share of cells", {
    seu$donor <- rep_len(c("a", "b", "b"), ncol(seu))
    expect_error(hilda_plot_composition(seu), class = "hilda_input_error")
    seu <- label(seu, sample = "donor")
    plot <- hilda_plot_composition(seu)
    shares <- proportions(table(seu$donor, seu$hilda_label), 1L)
    at <- cbind(as.character(plot$data$sample), as.character(plot$data$label))
    expect_equal(plot$data$share, shares[at])
    expect_silent(draw(plot))
})

test_that("gene lists give ranks, and the plot says so", {
    genes <- c("INS", "IAPP", "MAFA", "HADH")
    plot <- hilda_plot_dots(label(list(a = genes)))
    expect_equal(plot$data$rank, match(plot$data$gene, genes))
    expect_match(plot$labels$caption, "rank")
})

test_that("the tree and the candidates hold every label", {
    labels <- hilda_results(seu)$cell_type
    tree <- hilda_plot_ontology(seu)$data
    expect_identical(sort(rep(tree$cell_type, tree$n_clusters)), sort(labels))
    scores <- hilda_plot_candidates(seu)$data
    first <- scores$cell_type[scores$place == "Label"]
    expect_identical(sort(first), sort(labels))
})

test_that("plots draw quietly, whatever the names and labels", {
    odd <- label(list("$x$" = c("INS", "IAPP", "MAFA"), "<script>" = "RPL3"))
    unknown <- label(list(a = c("RPL3", "RPS6")))
    long <- label(stats::setNames(list(c("INS", "IAPP")), strrep("islet", 20)))
    plots <- list(hilda_plot_dots, hilda_plot_candidates, hilda_plot_ontology)
    for (plot in plots) {
        for (x in list(seu, odd, unknown, long)) expect_silent(draw(plot(x)))
    }
    expect_error(hilda_plot_dots(odd, "b"), class = "hilda_input_error")
})
