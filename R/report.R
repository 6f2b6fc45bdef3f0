#' Write a report
#'
#' Writes one HTML file, which needs no network, with the labels, their
#' evidence, figures and a methods paragraph. An object's embedding is drawn
#' too. Its reader can accept or change each label, and save a file that
#' [hilda_correct()] applies.
#'
#' @inheritParams hilda_results
#' @param path The `.html` file.
#' @param embedding The name of a reduction. By default a UMAP, a t-SNE or the
#'   like is looked for.
#' @param title The data set's name. The default is the object's project, or
#'   else the name of `path`.
#'
#' @return `path`, invisibly.
#' @seealso [hilda_plot_dots()] for the plots alone.
#' @examples
#' pbmc <- annotate_hilda(SeuratObject::pbmc_small, tissue = "PBMC")
#' hilda_report(pbmc, tempfile(fileext = ".html"), title = "PBMC, donor 1")
#' @export
hilda_report <- function(x, path, key = "hilda", embedding = NULL,
                         title = NULL) {
    check_text(path, "path")
    check_text(key, "key")
    check_text(embedding, "embedding")
    core(
        "write_report", describe_drawn(x), path.expand(path),
        key = key, embedding = embedding, title = title, verbose = FALSE
    )
    invisible(path)
}

# What a report or a plot may need. py/schilda/api/report.py is the other end.
describe_drawn <- function(x) {
    if (is_results_table(x)) {
        return(table_result(x))
    }
    list(
        container = describe_runs(x),
        title = own_title(x),
        embeddings = lazy(cell_embeddings(x)),
        cells = lazy(describe_ungrouped(x))
    )
}

own_title <- function(x) {
    title <- if (inherits(x, "Seurat")) {
        setdiff(x@project.name, "SeuratProject")
    } else {
        container(x)$stored(x)[["title"]]
    }
    if (rlang::is_string(title)) title
}

# Each reduction's first two dimensions. The core chooses among them.
cell_embeddings <- function(x) {
    flat <- Filter(function(each) NCOL(each) > 1L, reductions(x))
    lapply(flat, function(each) {
        list2DF(list(x = as.double(each[, 1L]), y = as.double(each[, 2L])))
    })
}

reductions <- function(x) {
    if (inherits(x, "Seurat")) {
        lapply(x@reductions, function(reduction) {
            points <- SeuratObject::Embeddings(reduction)
            points[match(colnames(x), rownames(points)), , drop = FALSE]
        })
    } else if (inherits(x, "SingleCellExperiment")) {
        as.list(SingleCellExperiment::reducedDims(x))
    }
}
