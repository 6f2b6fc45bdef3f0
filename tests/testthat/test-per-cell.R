test_that("cells with no clusters are labelled one by one, and corrected", {
    seu <- quietly(SeuratObject::CreateSeuratObject(counts))
    seu <- label(seu, per_cell = TRUE, level = "broad")
    found <- hilda_results(seu)
    expect_equal(as.vector(table(seu$hilda_cluster)), found$n_cells)
    expect_gt(length(unique(seu$hilda_confidence)), 3 * nrow(found))
    beta <- pancreas$cells$cell_type == "type B pancreatic cell"
    expect_gt(mean(seu$hilda_label[beta] == "Beta"), 0.8)
    expect_match(hilda_explain(seu, "Beta"), "INS")

    out <- hilda_correct(seu, c(Beta = "B cell"), verbose = FALSE)
    kept <- seu$hilda_cluster != "Beta"
    expect_equal(out$hilda_confidence[kept], seu$hilda_confidence[kept])
    expect_true(all(out$hilda_cell_type[!kept] == "B cell"))
})

test_that("clusters that hold several types are named", {
    seu <- as_seurat()
    both <- seu$cell_type %in% c("type B pancreatic cell", "endothelial cell")
    seu$group <- ifelse(both, "both", as.character(seu$cell_type))
    seu <- label(seu, per_cell = TRUE, group.by = "group")
    splits <- hilda_results(seu, table = "splits")
    expect_true(splits$split[splits$cluster == "both"])
    expect_false(splits$split[splits$cluster == "macrophage"])
})
