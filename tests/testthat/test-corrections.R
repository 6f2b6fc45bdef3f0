annotated <- label(as_seurat())
first <- clusters == 0

test_that("the cells and derived columns follow a correction", {
    seu <- quietly(hilda_cellxgene(hilda_roll_up(annotated, "leukocyte")))
    seu <- hilda_correct(seu, c("0" = "T cell > Tex"), verbose = FALSE)
    expect_setequal(seu$hilda_cell_type[first], "Tex")
    expect_setequal(seu$hilda_coarse[first], "leukocyte")
    expect_setequal(seu$cell_type_ontology_term_id[first], "CL:0000084")
    expect_true(all(is.na(seu$hilda_confidence[first])))
    expect_identical(seu$hilda_cl_id[!first], annotated$hilda_cl_id[!first])
    expect_match(hilda_explain(seu, 0), "The user set")
})

test_that("an edited table applies back, from a file too", {
    table <- hilda_results(annotated)
    table$cell_type[table$cluster == "0"] <- "B cell"
    path <- withr::local_tempfile(fileext = ".csv")
    utils::write.csv(table, path)
    for (labels in list(table, path)) {
        fixed <- hilda_results(annotated) |>
            hilda_correct(labels, verbose = FALSE)
        expect_identical(fixed$cl_id[fixed$decided_by == "user"], "CL:0000236")
    }
})

test_that("wrong labels, edited labels and own columns are refused", {
    seu <- annotated
    expect_error(
        hilda_correct(seu, c("0" = "fibroblst")), "fibroblast",
        class = "hilda_input_error"
    )
    seu$cell_type_ontology_term_id <- "mine"
    expect_error(quietly(hilda_cellxgene(seu)), "your own")
    replaced <- quietly(hilda_cellxgene(seu, overwrite_columns = TRUE))
    expect_identical(replaced$cell_type_ontology_term_id, seu$hilda_cl_id)
    seu$hilda_cell_type[first] <- "mine"
    expect_error(hilda_roll_up(seu), "edited by hand")
    expect_error(hilda_correct(seu, "B cell"), "Name each label")
    expect_error(hilda_correct(seu, "0" = "B cell"), "Name each label")
})

test_that("annotating again removes what followed from the old labels", {
    seu <- label(as_seurat())
    rolled <- quietly(hilda_cellxgene(seu))
    expect_true("cell_type_ontology_term_id" %in% names(rolled[[]]))
    expect_setequal(names(label(rolled)[[]]), names(seu[[]]))
})
