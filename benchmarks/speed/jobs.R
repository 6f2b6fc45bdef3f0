# Each feature through the R door. It is run as worker.py is, and prints the
# same lines: Rscript jobs.R JOB TURNS FOLDER [WARM_UP_FOLDER]
arguments <- commandArgs(TRUE)
needed <- if (arguments[1] == "seurat_markers") "Seurat" else "scHilda"
if (!nzchar(system.file(package = needed))) quit(status = 77)
suppressPackageStartupMessages(library(needed, character.only = TRUE))
output <- function(name) file.path(Sys.getenv("SPEED_OUT"), name)

read_cells <- function(name = "cells") {
    path <- function(part) paste0(name, ".", part)
    numbers <- function(part, type) {
        readBin(path(part), type, file.size(path(part)) / 4, size = 4)
    }
    obs <- read.csv(path("csv"), row.names = 1, colClasses = "character")
    names <- list(readLines(path("genes")), rownames(obs))
    loadNamespace("Matrix")
    values <- methods::new(
        "dgCMatrix",
        x = numbers("data", "double"), i = numbers("indices", "integer"),
        p = numbers("indptr", "integer"), Dim = lengths(names), Dimnames = names
    )
    assay <- SeuratObject::CreateAssayObject(values)
    cells <- SeuratObject::CreateSeuratObject(assay, meta.data = obs)
    SeuratObject::SetIdent(cells, value = obs$cluster)
}

on_cells <- function(work) {
    function() {
        cells <- read_cells()
        function() work(cells)
    }
}

on_files <- function(work) function() work

annotate_table <- function(...) {
    annotate_hilda(read.csv("markers.csv"), ..., verbose = FALSE)
}

annotate_cells <- function(...) {
    on_cells(function(x) annotate_hilda(x, ..., verbose = FALSE))
}

jobs <- list(
    start_up = on_files(annotate_table),
    marker_table = on_files(annotate_table),
    annotate_cells = annotate_cells(),
    annotate_beside_markers = annotate_cells(),
    annotate_tumour = annotate_cells(tissue = "tumour"),
    annotate_samples = annotate_cells(sample = "sample"),
    annotate_each_cell = annotate_cells(per_cell = TRUE),
    expression_regulators = on_cells(function(x) {
        hilda_regulators(x, evidence = "expression", group.by = "cluster")
    }),
    find_markers = on_cells(function(x) hilda_markers(x)),
    seurat_markers = on_cells(function(x) {
        # Its time goes by genes, so a few cells alone make no short warm-up.
        genes <- head(rownames(x), if (warming) 20 else Inf)
        FindAllMarkers(
            x,
            features = genes, logfc.threshold = 0.1, min.pct = 0.01
        )
    }),
    aucell = on_cells(function(x) hilda_aucell(x, "sets.gmt")),
    report = function() {
        cells <- annotate_hilda(read_cells(), verbose = FALSE)
        places <- as.matrix(read.csv("embedding.csv", row.names = 1))
        cells[["umap"]] <- SeuratObject::CreateDimReducObject(
            places,
            key = "UMAP_", assay = "RNA"
        )
        function() hilda_report(cells, output("report.html"))
    },
    evaluate = on_files(function() {
        hilda_evaluate(read.csv("predicted.csv"), read.csv("truth.csv"))
    }),
    build_graph = on_cells(function(x) {
        hilda_build_graph(x, "label", output("graph"))
    }),
    graph_load = on_files(function() {
        folder <- Sys.getenv("SPEED_GRAPH")
        hilda_graph_query("markers", "hepatocyte", graph = folder)
    }),
    graph_query = on_files(function() {
        lapply(readLines("types.txt"), hilda_graph_query, question = "markers")
    }),
    classifier = function() {
        reference <- read_cells()
        query <- read_cells("query")
        function() hilda_predict(hilda_train(reference, "label"), query)
    },
    knockout = on_cells(function(x) {
        hilda_knockout(
            x, rownames(x)[1],
            method = "sctenifoldknk", n_genes = nrow(x)
        )
    }),
    model = on_files(function() {
        url <- Sys.getenv("SPEED_URL")
        llm <- hilda_llm("scripted", base_url = url, cache = FALSE)
        annotate_table(llm = llm)
    })
)

take_turns <- function(work, turns) {
    force(work)
    begun <- proc.time()[["elapsed"]]
    for (turn in seq_len(turns)) {
        cat("\n@started\n")
        took <- system.time(work())
        cat("\n@took", took[["elapsed"]], sum(took[1:2]), "\n")
        if (proc.time()[["elapsed"]] - begun > 1) break
    }
}

prepare <- jobs[[arguments[1]]]
setwd(arguments[length(arguments)])
warming <- TRUE
invisible(prepare()())
warming <- FALSE
if (length(arguments) == 4) {
    setwd(arguments[3])
    take_turns(prepare(), as.integer(arguments[2]))
}
