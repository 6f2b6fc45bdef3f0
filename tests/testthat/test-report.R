page_of <- function(x, ...) {
    path <- withr::local_tempfile(fileext = ".html")
    expect_identical(hilda_report(x, path, ...), path)
    paste(readLines(path, encoding = "UTF-8"), collapse = "\n")
}

points <- as.matrix(pancreas$cells[c("tSNE_1", "tSNE_2")])

test_that("a Seurat object's report has its embedding", {
    seu <- label(as_seurat())
    expect_false(grepl("<canvas", page_of(seu), fixed = TRUE))
    seu[["tsne"]] <- SeuratObject::CreateDimReducObject(
        points,
        key = "tSNE_", assay = "RNA"
    )
    seu@project.name <- "Islets"
    page <- page_of(seu)
    expect_match(page, '<button[^>]* data-gene="INS"')
    expect_match(page, "<title>Islets", fixed = TRUE)
    expect_error(
        page_of(seu, embedding = "umap"), "tsne",
        class = "hilda_input_error"
    )
})

test_that("an experiment's report has its embedding", {
    sce <- SingleCellExperiment::SingleCellExperiment(
        list(counts = counts),
        colData = pancreas$cells, reducedDims = list(TSNE = points)
    )
    page <- page_of(label(sce, group.by = "cluster"))
    expect_match(page, "<canvas", fixed = TRUE)
})

test_that("a table's report keeps names as text", {
    labels <- label(list("<script>" = c("INS", "IAPP", "MAFA", "HADH")))
    expect_match(page_of(labels), "Cluster &lt;script&gt;:", fixed = TRUE)
    expect_error(hilda_report(labels, "a.pdf"), class = "hilda_input_error")
})
