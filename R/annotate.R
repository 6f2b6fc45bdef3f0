#' Label clusters with cell types
#'
#' Gives each cluster a Cell Ontology label, a confidence and the evidence.
#'
#' Of an object's matrices, the first that holds genes' counts or
#' log-normalised values is used, and a message names it. The `RNA` assay comes
#' first whatever the default assay is, so labels do not depend on
#' `SCTransform()` or integration. Split layers are joined in a copy.
#'
#' @param x A Seurat object or SingleCellExperiment; or markers, as a
#'   `FindAllMarkers()` table, scran's list of tables, a named list of ranked
#'   genes, or the path of a table.
#' @param ... Options of the Python function `schilda.annotate()`, which holds
#'   their defaults. The usual ones are:
#'   * `tissue`: free text, such as `"PBMC"`. A prior, never a filter.
#'   * `species`: `"human"`, `"mouse"`, `"rat"`, `"macaque"`, `"pig"`, `"dog"`,
#'     `"cow"` or `"zebrafish"`. Inferred when left out.
#'   * `normal`: clusters known to be normal, as the reference for finding
#'     tumours by copy number.
#'   * `level`: `"broad"` for lineages, `"auto"` for what the evidence
#'     supports, or `"fine"` for the likeliest subtype.
#'   * `markers`: an object's markers, in any form that `x` may take, if they
#'     are already computed.
#'   * `aucell`: an object's pathway activity, as an `aucellResults` object or
#'     a score matrix with cells' and gene sets' names.
#'   * `columns`: for a table of unknown form, the column that plays each role,
#'     such as `c(cluster = "Group", gene = "Symbol")`.
#'   * `verbose = FALSE` hides notes and progress.
#' @param group.by The column that holds the clusters. By default they are
#'   `Idents()` or `colLabels()`.
#' @param per_cell Label each cell, with no need of clusters. The result then
#'   has a row for each type found, named in the column `hilda_cluster`. With
#'   `group.by`, [hilda_results()] says which clusters should be split.
#' @param sample The column of samples or conditions. Genes that mark only a
#'   sample are set aside, a cluster from one sample is named in `only_sample`,
#'   and [hilda_results()] can give the composition.
#' @param assay,layer The matrix to use. A SingleCellExperiment needs only
#'   `assay`.
#' @param key_added The prefix of the new columns, and the result's name in
#'   `Misc()` or `metadata()`. Runs with different keys live side by side.
#'
#' @return For an object, the object with the factors `hilda_label` (for
#'   figures), `hilda_short_name` and `hilda_state`, and the columns
#'   `hilda_cell_type`, `hilda_cl_id`, `hilda_lineage`, `hilda_confidence` and
#'   `hilda_status`. They are `NA` for cells with no cluster. For markers, the
#'   table that [hilda_results()] describes.
#'
#' @section Conditions:
#' Errors have the class `hilda_error`, and one such as `hilda_input_error`,
#' `hilda_graph_error` or `hilda_setup_error`. Warnings are `hilda_warning`,
#' and notes `hilda_message`.
#'
#' @seealso [hilda_explain()] for the reasons behind a label.
#' @examples
#' genes <- list(
#'     a = c("MS4A1", "CD79A", "CD79B", "CD19", "BANK1"),
#'     b = c("GNLY", "NKG7", "KLRD1", "KLRF1", "PRF1")
#' )
#' annotate_hilda(genes, tissue = "blood")[, 1:3]
#'
#' pbmc <- annotate_hilda(SeuratObject::pbmc_small, tissue = "PBMC")
#' table(pbmc$hilda_label)
#' @export
annotate_hilda <- function(x, ...) UseMethod("annotate_hilda")

#' @rdname annotate_hilda
#' @export
annotate_hilda.Seurat <- function(x, ..., group.by = NULL, sample = NULL,
                                  assay = NULL, layer = NULL,
                                  per_cell = FALSE, key_added = "hilda") {
    check_options(...)
    check_text(key_added, "key_added")
    check_text(sample, "sample")
    if (isTRUE(per_cell) && is.null(group.by)) {
        group.by <- FALSE
    }
    cells <- describe_cells(x, group.by, assay, layer, columns = sample)
    apply_changes(x, core(
        "annotate_object", describe_runs(x), cells, ...,
        sample = sample, per_cell = per_cell, key_added = key_added
    ))
}

#' @rdname annotate_hilda
#' @export
annotate_hilda.SummarizedExperiment <- annotate_hilda.Seurat # nolint

#' @rdname annotate_hilda
#' @export
annotate_hilda.default <- function(x, ...) {
    check_options(...)
    if (is.numeric(x) || inherits(x, c("Matrix", "DelayedArray"))) {
        fail(
            "x holds numbers but no clusters. Give a Seurat object, a ",
            "SingleCellExperiment, a marker table or a named list of genes."
        )
    }
    results_table(core("annotate", x, ...)$stored)
}
