test_that("the blocks of a large matrix make up the matrix", {
    wide <- do.call(cbind, c(rep(list(counts), 3), 0 * counts[, 1:2]))
    for (matrix in list(methods::as(wide, "TsparseMatrix"), as.matrix(wide))) {
        outbox <- new_outbox()
        number <- post_matrix(outbox, function() matrix)
        header <- jsonlite::parse_json(serve_matrix(outbox, number, 0L)[[1]])
        expect_gt(length(header$edges), 2)
        blocks <- lapply(seq_along(header$edges[-1]), function(block) {
            parts <- serve_matrix(outbox, number, block)
            Matrix::sparseMatrix(
                x = parts[[1]], i = parts[[2]], p = parts[[3]], index1 = FALSE,
                dims = c(header$nrow, length(parts[[3]]) - 1)
            )
        })
        expect_identical(max(abs(do.call(cbind, blocks) - matrix)), 0)
    }
})

test_that("a dgCMatrix is lent, not copied", {
    outbox <- new_outbox()
    number <- post_matrix(outbox, function() counts)
    expect_identical(
        lapply(serve_matrix(outbox, number, 1L), rlang::obj_address),
        lapply(list(counts@x, counts@i, counts@p), rlang::obj_address)
    )
})

test_that("what was lent comes back unchanged, even after an early exit", {
    seu <- as_seurat()
    before <- serialize(seu, NULL)
    label(seu)
    expect_length(session$lent, 0)
    tryCatch(annotate_hilda(seu), message = identity)
    gc()
    expect_usual_labels(label(seu))
    expect_length(session$lent, 0)
    expect_true(identical(serialize(seu, NULL), before))
})

test_that("a sparse matrix on disk is never made dense", {
    # Stands in for BPCells, with only the methods that keep a block sparse.
    here <- environment()
    on_disk <- methods::setClass(
        "IterableMatrix", list(values = "dgCMatrix"), where = here
    )
    methods::setAs(
        "IterableMatrix", "dgCMatrix", function(from) from@values, where = here
    )
    expect_identical(as_by_column(on_disk(values = counts)), counts)
})

test_that("an old Seurat object is told how to be updated", {
    old <- as_seurat()
    attr(old, "images") <- NULL
    expect_error(label(old), "UpdateSeuratObject", class = "hilda_error")
    updated <- suppressMessages(SeuratObject::UpdateSeuratObject(old))
    expect_usual_labels(label(updated))
})
