test_that("a graph serves as graph=, without the sources left out", {
    graph <- hilda_graph(without = c("cellmarker", "reactome"))
    expect_output(print(graph), "Graph bundled, version")
    expect_setequal(
        setdiff(names(hilda_graph()$info$sources), names(graph$info$sources)),
        c("cellmarker", "reactome")
    )
    sources <- function(...) hilda_graph_query("markers", "B cell", ...)$sources
    expect_true(any(grepl("cellmarker", sources(), fixed = TRUE)))
    expect_false(any(grepl("cellmarker", sources(graph = graph), fixed = TRUE)))

    genes <- list(a = c("MS4A1", "CD79A", "CD79B", "CD19"))
    expect_identical(
        annotate_hilda(genes, graph = graph, verbose = FALSE)$confidence,
        annotate_hilda(
            genes,
            without = c("cellmarker", "reactome"), verbose = FALSE
        )$confidence
    )
})

test_that("answers are data frames, also when empty", {
    below <- hilda_graph_query("subtypes", "T cell")
    expect_identical(below$depth[below$cell_type == "mature T cell"], 1L)
    expect_true("CL:0000815" %in% hilda_graph_query("types", "FOXP3")$cl_id)
    deepest <- below$cl_id[which.max(below$depth)]
    leaf <- hilda_graph_query("subtypes", deepest)
    expect_identical(dim(leaf), c(0L, 3L))
})

test_that("bad names, folders and addresses are refused at once", {
    expect_error(
        hilda_graph_query("markers", "hepatocite"), "'hepatocyte'",
        class = "hilda_input_error"
    )
    expect_error(hilda_graph(tempfile()), class = "hilda_graph_error")
    error <- expect_error(
        hilda_graph("bolt://me:hunter2@"), "NEO4J_PASSWORD"
    )
    expect_false(grepl("hunter2", conditionMessage(error), fixed = TRUE))
})
