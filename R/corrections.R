#' Correct labels, roll them up, or write them for CELLxGENE
#'
#' `hilda_correct()` puts your labels in place of some clusters'. Each is
#' checked against the Cell Ontology, and if one is wrong none is applied. A
#' corrected row has `decided_by` `"user"`, the graph's evidence for its new
#' label, and no confidence. Naming the label that a cluster has confirms it,
#' and keeps its confidence and evidence.
#'
#' `hilda_roll_up()` adds a coarser level beside the labels, as `hilda_coarse`,
#' `hilda_coarse_cl_id` and `hilda_coarse_short_name`. `hilda_cellxgene()` adds
#' `cell_type_ontology_term_id`. Both follow later corrections.
#'
#' @inheritParams hilda_results
#' @param labels A vector, named by cluster, of Cell Ontology names or ids,
#'   short names, `"parent > own name"`, `"Doublet"`, `"Low quality"` or
#'   `"Unknown"`; or the table of [hilda_results()] with `cell_type` or `cl_id`
#'   edited, as a data frame or a file.
#' @param to `"lineage"`, or Cell Ontology names or ids. A label below none of
#'   them stays as it is.
#' @param ... Options of the Python functions: `graph`, `verbose`, and for
#'   `hilda_roll_up()` the level's `name`.
#' @param overwrite_columns Whether new columns may replace your own of the
#'   same name.
#'
#' @return `x`, with its result and its cells' columns brought up to date.
#' @examples
#' labels <- annotate_hilda(list(a = c("MS4A1", "CD79A", "CD79B", "CD19")))
#' labels <- hilda_correct(labels, c(a = "memory B cell"))
#' hilda_roll_up(labels, "lymphocyte")[, c("cell_type", "coarse")]
#' @export
hilda_correct <- function(x, labels, ..., key = "hilda",
                          overwrite_columns = FALSE) {
    is_path <- function() rlang::is_string(labels) && grepl("[.]\\w+$", labels)
    is_unnamed <- missing(labels) ||
        (is.vector(labels) && is.null(names(labels)) && !is_path())
    if (is_unnamed) {
        fail("Name each label by its cluster, as in c(\"3\" = \"B cell\").")
    }
    revise(x, key, overwrite_columns, "correct", labels, ...)
}

#' @rdname hilda_correct
#' @export
hilda_roll_up <- function(x, to = NULL, ..., key = "hilda",
                          overwrite_columns = FALSE) {
    revise(x, key, overwrite_columns, "roll_up", to = to, ...)
}

#' @rdname hilda_correct
#' @export
hilda_cellxgene <- function(x, ..., key = "hilda", overwrite_columns = FALSE) {
    revise(x, key, overwrite_columns, "add_cellxgene_columns", ...)
}

revise <- function(.x, .key, .overwrite, .name, ...) {
    check_text(.key, "key")
    if (is_results_table(.x)) {
        return(results_table(core(.name, table_result(.x), ...)$stored))
    }
    apply_changes(.x, core(
        "revise_object",
        describe_runs(.x), .key, isTRUE(.overwrite), .name, ...
    ))
}
