genes <- list(a = c("MS4A1", "CD79A", "CD79B", "CD19"))

reply_to <- function(requests, name) {
    answer <- list(
        name = name, cl_id = "", lineage = "", alternative = "",
        second = "", candidates = list(list(name = name, cl_id = ""))
    )
    # "Unknown" for the known lists neither earns trust nor loses it.
    unknown <- lapply(paste0("K", 1:12), function(id) {
        list(id = id, name = "Unknown", cl_id = "")
    })
    answers <- c(list(c(list(id = "C1"), answer)), unknown)
    said <- list(content = write_json(list(answers = answers)))
    choice <- list(message = said, finish_reason = "stop")
    response <- list(status_code = 200L, body = list(choices = list(choice)))
    replies <- tempfile(fileext = ".jsonl")
    writeLines(vapply(readLines(requests), function(line) {
        id <- jsonlite::parse_json(line)$custom_id
        as.character(write_json(list(custom_id = id, response = response)))
    }, ""), replies)
    replies
}

through_batches <- function(models, name, ...) {
    requests <- withr::local_tempfile(fileext = ".jsonl")
    cache <- withr::local_tempdir()
    replies <- NULL
    for (round in 1:4) {
        llm <- lapply(
            models, hilda_llm, ...,
            explanations = FALSE, cache = cache,
            requests = requests, replies = replies
        )
        table <- tryCatch(
            annotate_hilda(genes, llm = llm, verbose = FALSE),
            hilda_replies_pending = function(pending) NULL
        )
        if (!is.null(table)) break
        replies <- reply_to(requests, name)
    }
    table
}

test_that("a model decides through batch files, by the paper's method", {
    table <- through_batches("any", "memory B cell", method = "paper")
    expect_identical(table$cell_type, "memory B cell")
    expect_identical(table$decided_by, "any")
})

test_that("several models make a consensus", {
    alone <- annotate_hilda(genes, verbose = FALSE)$cell_type
    table <- through_batches(c("one", "two"), alone)
    expect_identical(c(table$cell_type, table$decided_by), c(alone, "one, two"))
    table <- quietly(through_batches(c("one", "two"), "hepatocyte"))
    expect_identical(table$cell_type, alone)
    expect_identical(table$disagreement, "one: hepatocyte; two: hepatocyte")
})

test_that("a vector of names is a consensus too", {
    dry <- hilda_llm("ollama/one", dry_run = TRUE)
    expect_message(
        annotate_hilda(genes, llm = list(dry, "ollama/two")),
        "about 6 requests"
    )
    expect_error(
        annotate_hilda(genes, llm = c("ollama/one", "ollama/one")),
        "twice"
    )
})

test_that("failed requests warn and keep the graph's label", {
    llm <- hilda_llm("ollama/any", max_requests = 0, cache = FALSE)
    expect_warning(
        table <- annotate_hilda(genes, llm = llm, verbose = FALSE),
        "no answer for 1 of 1",
        class = "hilda_warning"
    )
    expect_identical(c(table$status, table$lineage), c("failed", "B cell"))
})

test_that("a dry run gives an estimate and leaves the object as it was", {
    seu <- as_seurat()
    llm <- hilda_llm("ollama/any", dry_run = TRUE, cache = FALSE)
    expect_message(
        after <- annotate_hilda(seu, llm = llm),
        "nothing was sent"
    )
    expect_identical(after, seu)
})

test_that("a key that is set after Python has started is found", {
    bridge()
    withr::local_envvar(HILDA_TEST_KEY = "planted")
    llm <- hilda_llm(
        "any",
        base_url = "http://127.0.0.1:9/v1", api_key_env = "HILDA_TEST_KEY",
        max_requests = 0, cache = FALSE
    )
    quietly(annotate_hilda(genes, llm = llm))
    seen <- reticulate::import("os")$getenv("HILDA_TEST_KEY")
    expect_identical(seen, "planted")
})

test_that("the user's own markers add a type", {
    own <- list("B cell > mine" = genes$a)
    table <- annotate_hilda(genes, knowledge = own, verbose = FALSE)
    expect_identical(c(table$cell_type, table$lineage), c("mine", "B cell"))
})
