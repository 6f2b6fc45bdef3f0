#' The table of labels
#'
#' @param x An object or table that [annotate_hilda()] returned.
#' @param key The `key_added` of the run.
#' @param table `"composition"` gives, for a run with `sample`, the `n_cells` of
#'   each `sample` in each `cluster`, and their `fraction` of the sample.
#'   `"splits"` gives, for a run with `per_cell` and `group.by`, the `types`
#'   that each `cluster` holds, and whether to `split` it.
#'
#' @section Objects that have changed:
#' A run follows clusters that were renamed in its `group.by` column. Otherwise
#' its clusters keep the names that they had. After `RenameIdents()`, or
#' with the labels as identities, they are found in the column that still holds
#' them, such as `seurat_clusters`. After clustering again, reading the run
#' warns that its names are those of that column, and corrections are refused.
#' If no column holds them and new clusters have their names, reading is refused
#' too. A subset warns that the figures are of all the cells.
#'
#' @return A data frame with one row per cluster. Its attribute `hilda` holds
#'   the evidence and provenance as plain lists. The main columns are:
#'   * `cluster`: the name, as text.
#'   * `label`: a name for figures, distinct for each cluster. `short_name` is
#'     its type as biologists write it.
#'   * `colour`: for each label. To use them in Seurat, give
#'     `cols = with(hilda_results(x), setNames(colour, label))`.
#'   * `cell_type`, `cl_id`: the Cell Ontology label and id; `"Unknown"` and
#'     `NA` where there is none.
#'   * `lineage`, `lineage_cl_id`: the major type.
#'   * `confidence`, `lineage_confidence`: the probability that an expert's
#'     label would be that term, or above or below it in the ontology.
#'   * `status`: `confident`, `uncertain`, `mixed`, `unknown` or `failed`.
#'   * `second_cell_type`, `second_cl_id`: the other part of a mixed cluster.
#'   * `supporting_genes`, `runner_up`, `state`, `reason`, `n_cells`.
#' @examples
#' pbmc <- annotate_hilda(SeuratObject::pbmc_small, tissue = "PBMC")
#' hilda_results(pbmc)[, c("cluster", "cell_type", "confidence")]
#' @export
hilda_results <- function(x, key = "hilda",
                          table = c("labels", "composition", "splits")) {
    stored <- stored_result(x, key)
    switch(rlang::arg_match(table),
        labels = results_table(stored),
        composition = core("composition", lazy_result(stored)),
        splits = core("splits", lazy_result(stored))
    )
}

#' Why a cluster got its label
#'
#' @inheritParams hilda_results
#' @param cluster The cluster's name, or its label.
#'
#' @return The explanation, as text that prints as a paragraph. Its attribute
#'   `evidence` holds the same facts as a list.
#' @examples
#' labels <- annotate_hilda(list(a = c("MS4A1", "CD79A", "CD79B", "CD19")))
#' hilda_explain(labels, "a")
#' @export
hilda_explain <- function(x, cluster, key = "hilda") {
    stored <- sent_result(x, key)
    cluster <- cluster_names(cluster)
    check_text(cluster, "cluster")
    cluster <- core("cluster_called", lazy_result(stored[-1L]), cluster)
    # Sending the other clusters' evidence would take most of the time.
    stored$evidence <- stored$evidence[names(stored$evidence) == cluster]
    structure(
        core("explain", stored, cluster),
        evidence = stored$evidence[[cluster]],
        class = "hilda_explanation"
    )
}

#' @rdname hilda_explain
#' @param ... Not used.
#' @method print hilda_explanation
#' @export
print.hilda_explanation <- function(x, ...) {
    writeLines(x)
    invisible(x)
}

results_table <- function(stored) {
    structure(stored$table, hilda = stored[names(stored) != "table"])
}
