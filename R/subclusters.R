#' Put a subset's finer labels back among all the cells
#'
#' After some cells were taken with `subset()`, clustered and annotated again,
#' this gives the whole object a run with their subclusters in place of their
#' old clusters. It can be corrected and reported like any other. The cells of a
#' subcluster that came out unknown keep the cluster and label that they had.
#'
#' @param x The whole annotated Seurat object or SingleCellExperiment.
#' @param subset Some of its cells, under the same names, with a run of their
#'   own.
#' @param ... Options of the Python function `schilda.merge_subclusters()`:
#'   * `name`: what the subclusters' names begin with. `"T"` gives `T_0`.
#'   * `verbose = FALSE` hides notes and progress.
#' @param key The run of `x` that labels the other cells. By default it is an
#'   earlier merge under `key_added`, so that subsets add up, or else `"hilda"`.
#' @param subset_key The subset's run. By default it is the one that was made on
#'   just its cells.
#' @param key_added The prefix of what `x` gains. Its other runs stay as they
#'   are.
#'
#' @return `x` with the column `fine_cluster`, and the columns and result that
#'   [annotate_hilda()] adds.
#' @examples
#' demo <- readRDS(system.file("extdata", "pancreas.rds", package = "scHilda"))
#' seu <- SeuratObject::CreateSeuratObject(demo$counts, meta.data = demo$cells)
#' is_islet <- seu$cluster %in% c(0, 2, 4, 7)
#' seu$coarse <- ifelse(is_islet, "islet", as.character(seu$cluster))
#' seu <- annotate_hilda(seu, group.by = "coarse")
#' islets <- annotate_hilda(seu[, is_islet], group.by = "cluster")
#' seu <- hilda_merge_subclusters(seu, islets, name = "islet")
#' hilda_results(seu, key = "fine")[, c("cluster", "cell_type")]
#' @export
hilda_merge_subclusters <- function(x, subset, ..., key = NULL,
                                    subset_key = NULL, key_added = "fine") {
    check_options(...)
    check_text(key_added, "key_added")
    check_text(key, "key")
    check_text(subset_key, "subset_key")
    check_has_cells(x)
    check_has_cells(subset, "subset")
    apply_changes(x, core(
        "merge_objects",
        describe_runs(x), describe_runs(subset), describe_ungrouped(x),
        key = key, subset_key = subset_key, key_added = key_added, ...
    ))
}
