genes <- list(
    `01` = c("MS4A1", "CD79A", "CD79B", "CD19", "BANK1"),
    none = character()
)

test_that("gene lists and tables give a table", {
    table <- annotate_hilda(genes, verbose = FALSE)
    expect_identical(class(table), "data.frame")
    expect_identical(table$cluster, c("01", "none"))
    expect_identical(table$lineage, c("B cell", "Unknown"))
    expect_identical(table$cl_id[2], NA_character_)
    own <- data.frame(kind = "01", locus = genes[[1]])
    named <- annotate_hilda(
        own,
        columns = c(cluster = "kind", gene = "locus"), verbose = FALSE
    )
    expect_identical(named$lineage, "B cell")
})

test_that("the core's errors are classed, with its words alone", {
    error <- expect_error(
        annotate_hilda(genes, n_markers = 0),
        class = "hilda_input_error"
    )
    expect_match(conditionMessage(error), "^n_markers is 0. Give [^\n]*$")
    expect_error(
        annotate_hilda(genes, graph = tempfile()),
        class = "hilda_graph_error"
    )
    expect_error(annotate_hilda(genes, tisue = "x"), "no option 'tisue'")
    expect_error(annotate_hilda(list(a = "INS", a = "GCG")), "name of its own")
    expect_error(annotate_hilda(counts), "no clusters")
    expect_error(annotate_hilda(mean), "cannot be used")
    expect_error(hilda_results(genes), "holds no result")
})

test_that("a call can be an option of another", {
    expect_identical(
        annotate_hilda(genes, graph = core_call("load_graph"), verbose = FALSE),
        annotate_hilda(genes, verbose = FALSE)
    )
})

test_that("progress shows, and leaving at any event does no harm", {
    withr::local_options(scHilda.progress_after = 0)
    seu <- as_seurat()
    leave_at_progress <- function(note) {
        if (grepl("%", conditionMessage(note))) stop(conditionMessage(note))
        invokeRestart("muffleMessage")
    }
    expect_error(
        withCallingHandlers(annotate_hilda(seu), message = leave_at_progress),
        "[a-z]: +0%"
    )
    expect_silent(out <- label(seu))
    expect_usual_labels(out)
})

test_that("results are plain data that a new session can explain", {
    out <- label(as_seurat())
    expect_true(all(rapply(out@misc, is.atomic)))
    path <- withr::local_tempfile()
    saveRDS(hilda_results(out), path)
    there <- finished(in_new_session(function(path) {
        scHilda::hilda_explain(scHilda::hilda_results(readRDS(path)), 1)
    }, path))
    expect_identical(there, hilda_explain(out, "1"))
    expect_output(print(there), "^Cluster 1: .*Supporting")
})

test_that("an interrupt stops the work and leaves the session usable", {
    seen <- finished(in_new_session(function(genes) {
        ctrl_c <- function(note) tools::pskill(Sys.getpid(), tools::SIGINT)
        outcomes <- replicate(5, tryCatch(
            withCallingHandlers(
                scHilda::annotate_hilda(genes),
                message = ctrl_c
            ),
            interrupt = function(signal) "interrupted"
        ))
        list(unique(outcomes), scHilda::annotate_hilda(genes)$lineage[1])
    }, genes))
    expect_identical(seen, list("interrupted", "B cell"))
})
