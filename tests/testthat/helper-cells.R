pancreas <- readRDS(system.file("extdata", "pancreas.rds", package = "scHilda"))
counts <- methods::as(pancreas$counts * 1, "CsparseMatrix")
clusters <- pancreas$cells$cluster
is_seurat5 <- utils::packageVersion("SeuratObject") >= "5"

quietly <- function(code) suppressWarnings(suppressMessages(code))

label <- function(x, ...) {
    annotate_hilda(x, tissue = "pancreas", verbose = FALSE, ...)
}

as_seurat <- function(values = counts, cells = pancreas$cells) {
    seu <- quietly(SeuratObject::CreateSeuratObject(values, meta.data = cells))
    SeuratObject::Idents(seu) <- "cluster"
    seu
}

normalised <- function(seu) Seurat::NormalizeData(seu, verbose = FALSE)

draw <- function(plot) {
    withr::local_pdf(NULL)
    print(plot)
}

labels_of <- function(x) {
    table <- hilda_results(x)
    table <- table[order(table$cluster), c("cluster", "cl_id", "status")]
    as.list(table)[names(table)]
}

# The answer by another door: the command, on the same cells as an AnnData.
command_table <- function() {
    output <- withr::local_tempfile(fileext = ".csv")
    core <- system.file("py", package = "scHilda")
    bridge()
    withr::local_envvar(PYTHONPATH = core)
    run_python(
        reticulate::py_exe(),
        "-m", "schilda", "-q", "annotate",
        file.path(core, "schilda", "data", "pancreas.h5ad"),
        "--groupby", "cluster", "--tissue", "pancreas", "-o", output
    )
    utils::read.csv(output, colClasses = "character", na.strings = "")
}
delayedAssign("by_command", command_table())

expect_usual_labels <- function(x) {
    columns <- c("cluster", "cl_id", "status")
    testthat::expect_identical(labels_of(x), as.list(by_command[columns]))
}

in_new_session <- function(code, ..., env = character()) {
    bridge()
    inherited <- c(
        RETICULATE_PYTHON = reticulate::py_exe(),
        R_SESSION_INITIALIZED = NA, PYTHON_SESSION_INITIALIZED = NA
    )
    withr::local_envvar(c(env, inherited[!names(inherited) %in% names(env)]))
    callr::r_bg(code, list(...), stderr = "2>&1")
}

finished <- function(process) {
    process$read_all_output()
    process$wait()
    process$get_result()
}
