#' Score labels against true ones
#'
#' Gives the paper's Agreement Score: 1 for the same Cell Ontology term, 0.5
#' for a parent, child or sibling, and else 0, as for `"Unknown"`. Ontology
#' similarity and compatibility stand beside it. A label that maps to no term
#' draws a warning, and its clusters are left out.
#'
#' @param x An object or table that [annotate_hilda()] returned; or labels by
#'   cluster, as a named vector, a data frame or a file.
#' @param truth Free text or ids by cluster, in the same forms; one label for
#'   each cell; or the name of a column of `x`. A cluster of cells takes their
#'   commonest label.
#' @param ... Options of the Python function `schilda.evaluate()`:
#'   * `terms`: what labels mean, such as `c(PC = "plasma cell")`.
#'   * `seed`: for the bootstrap and the permutation test.
#'   * `verbose = FALSE` hides notes.
#' @param by The column that holds the data sets, or a vector of them named by
#'   cluster.
#' @param against A second run on the same clusters, or its key in `x`, to
#'   compare with.
#' @param key The `key_added` of the run.
#'
#' @return A list that prints as a report. Its data frames are `table` (each
#'   cluster's labels, terms and scores), `summary` (means and 95% bootstrap
#'   intervals by data set), `comparison` (with `against`: paired differences,
#'   p-values and Cohen's d) and `unmapped`.
#' @examples
#' labels <- annotate_hilda(list(
#'     a = c("MS4A1", "CD79A", "CD79B", "CD19", "BANK1"),
#'     b = c("GNLY", "NKG7", "KLRD1", "KLRF1", "PRF1")
#' ))
#' hilda_evaluate(labels, c(a = "B cells", b = "NK"))
#' @export
hilda_evaluate <- function(x, truth, ..., by = NULL, against = NULL,
                           key = "hilda") {
    run <- as_run(x, key)
    if (has_cells(x) && (is_name(truth) || is_by_cell(truth, x))) {
        truth <- labels_by_cell(x, truth, by, key)
        by <- if (is_name(by)) "dataset" else by
    }
    if (has_cells(x) && is_name(against)) {
        against <- as_run(x, against)
    }
    parts <- core(
        "evaluate", run, truth,
        by = by, against = as_run(against, key), ...
    )
    structure(parts, class = "hilda_evaluation")
}

#' @rdname hilda_evaluate
#' @method print hilda_evaluation
#' @export
print.hilda_evaluation <- function(x, ...) {
    writeLines(x$text)
    invisible(x)
}

is_name <- function(value) {
    is.character(value) && length(value) == 1L && is.null(names(value)) &&
        !utils::file_test("-f", value)
}

as_run <- function(x, key) {
    if (has_cells(x)) sent_result(x, key) else x
}

# Such as seu$cell_type.
is_by_cell <- function(values, x) {
    is.atomic(values) && length(values) == ncol(x) &&
        (is.null(names(values)) || identical(names(values), colnames(x)))
}

labels_by_cell <- function(x, truth, by, key) {
    named <- Filter(is_name, list(truth = truth, dataset = by))
    known <- c(names(container(x)$annotations(x)), "ident")
    if (length(absent <- setdiff(unlist(named), known))) {
        fail("x has no column ", listed(absent), ". It has ", listed(known))
    }
    columns <- list(cluster = run_clusters(x, key), truth = truth)
    columns[names(named)] <- lapply(named, cell_groups, x = x)
    list2DF(lapply(columns, function(values) factor(cluster_names(values))))
}
