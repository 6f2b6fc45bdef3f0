#' Each cluster's markers, as Seurat 5 finds them
#'
#' A stand-in for `FindAllMarkers()` with its Wilcoxon test. The rows, order
#' and values are Seurat 5's, whichever Seurat is installed.
#'
#' @inheritParams annotate_hilda
#' @param object A Seurat object or SingleCellExperiment.
#' @param assay The assay. For a Seurat object it is the default assay, unless
#'   that is `integrated`.
#' @param features Report only these genes.
#' @param layer,slot The layer, by either name. For a Seurat object it is
#'   `data`, or else `counts`. Counts are always log-normalised before the test.
#' @param test.use `"wilcox"` or `"wilcox_limma"`, which are the same here.
#' @param ... `only.pos`, `min.pct`, `logfc.threshold`, `min.diff.pct`,
#'   `return.thresh` and `verbose`, with Seurat 5's meanings and defaults.
#'
#' @return A data frame with the columns `p_val`, `avg_log2FC`, `pct.1`,
#'   `pct.2`, `p_val_adj`, `cluster` and `gene`.
#' @examples
#' head(hilda_markers(SeuratObject::pbmc_small, only.pos = TRUE))
#' @export
hilda_markers <- function(object, assay = NULL, features = NULL, ...,
                          group.by = NULL, layer = NULL, slot = layer,
                          test.use = "wilcox") {
    check_options(...)
    check_has_cells(object, "object")
    if (!isTRUE(test.use %in% c("wilcox", "wilcox_limma"))) {
        fail("Only the Wilcoxon test is offered. Leave test.use out.")
    }
    cells <- if (inherits(object, "Seurat")) {
        as_seurat_chooses(object, group.by, assay, slot)
    } else {
        describe_cells(object, group.by, assay, slot, symbols = FALSE)
    }
    markers <- core("find_markers", cells, ...)
    if (!is.null(features)) {
        markers <- markers[markers$gene %in% features, ]
    }
    clusters <- union(levels(cells$groups[[1L]]), markers$cluster)
    markers$cluster <- factor(markers$cluster, clusters)
    # Seurat numbers repeated genes differently when it keeps only the positive.
    separator <- if (isTRUE(list(...)[["only.pos"]])) "" else "."
    structure(markers, row.names = make.unique(markers$gene, separator))
}

as_seurat_chooses <- function(object, group.by, assay, layer) {
    default <- SeuratObject::DefaultAssay(object)
    if (is.null(assay) && default != "integrated") {
        assay <- default
    }
    group.by <- if (is.null(group.by)) "ident" else group.by
    cells <- describe_cells(object, group.by, assay, layer, symbols = FALSE)
    if (!is.null(assay)) {
        check_one_depth(object@assays[[assay]])
    }
    layers <- vapply(cells$matrices, `[[`, "", "layer")
    cells$matrices <- cells$matrices[order(layers != "data")]
    cells
}

# Each SCTransform() corrects its cells to a depth of its own.
check_one_depth <- function(assay) {
    depths <- lapply(attr(assay, "SCTModel.list"), attr, "median_umi")
    if (length(unique(unlist(depths))) > 1L) {
        fail(
            "The assay's SCT models have unequal depths, which would pass for ",
            "markers. Run PrepSCTFindMarkers() first, or set assay = \"RNA\"."
        )
    }
}
