seu <- as_seurat()

test_that("a refused option is named as it was typed, with its twin here", {
    expect_error(label(seu, slot = "data"), "no option 'slot'.*layer")
    expect_error(label(seu, key.added = "x"), "'key.added'.*key_added")
    expect_error(label(seu, n.genes = 1), "no option 'n.genes'. The func")
    expect_error(
        hilda_markers(seu, ident.1 = 0, verbose = FALSE),
        "'ident.1'.*FindMarkers",
        class = "hilda_input_error"
    )
})

test_that("the core's errors and warnings are in R's words", {
    expect_error(hilda_markers(seu, min.pct = 2, verbose = FALSE), "^min[.]pct")
    error <- expect_error(label(seu, group.by = "tSNE_1"), "factor")
    expect_no_match(conditionMessage(error), "obs|groupby")
    expect_warning(
        hilda_regulators("B cell", graph = hilda_graph()),
        "hilda_import_neurocellkg()",
        fixed = TRUE, class = "hilda_warning"
    )
})

test_that("the user's own text is left alone", {
    expect_error(
        annotate_hilda(list(a = "INS"), species = "groupby", verbose = FALSE),
        "not 'groupby'.*species = \"human\""
    )
})
