#' Predict which genes would fall or rise if a gene were lost
#'
#' A virtual knockout: what moves with the gene from cell to cell, beyond what
#' moves with control genes of the same abundance. The results are hypotheses
#' from co-expression, not measured effects.
#'
#' @inheritParams annotate_hilda
#' @param x A Seurat object or SingleCellExperiment. It is only read. For
#'   `print()` and `plot()`, what `hilda_knockout()` returned.
#' @param genes Each is knocked out alone. Or the table from
#'   [hilda_regulators()]: each cluster's factors are then knocked out in its
#'   own cells.
#' @param ... Options of the Python function `schilda.knockout()`, such as
#'   `top` (how many of a table's genes to take for each group), `n_genes` and
#'   `method = "sctenifoldknk"`.
#' @param group.by,group Use only the cells of this group. Groups are `Idents()`
#'   or `colLabels()` unless `group.by` names a column.
#' @param plot A `.png`, `.pdf` or `.svg` file for the first knockout's genes
#'   and pathways.
#'
#' @return A list with the data frames `table` (for each knockout, the genes,
#'   most disturbed first, with their `effect` and `p_adj`) and `pathways`, and
#'   the `provenance`. `plot()` gives a ggplot of each knockout's `n` first
#'   genes.
#' @examples
#' found <- hilda_knockout(SeuratObject::pbmc_small, "LYZ")
#' head(found$table)
#' @export
hilda_knockout <- function(x, genes, ..., group.by = NULL, group = NULL,
                           plot = NULL, assay = NULL, layer = NULL) {
    check_options(...)
    check_has_cells(x)
    table <- if (is.data.frame(genes)) genes
    if (is.null(group.by) && isTRUE(table[["groupby"]][1L] != "")) {
        group.by <- table[["groupby"]][[1L]]
    }
    if (is.null(c(group, group.by, table[["cluster"]]))) {
        cells <- describe_ungrouped(x, assay, layer)
    } else {
        cells <- describe_cells(x, group.by, assay, layer)
    }
    found <- core(
        "knockout_tables", cells, genes,
        groupby = group.by, group = if (!is.null(group)) cluster_names(group),
        plot = plot, ...
    )
    structure(
        found[c("table", "pathways", "provenance")],
        summary = found$summary, fdr = found$fdr, colours = found$colours,
        class = "hilda_knockout"
    )
}

#' @rdname hilda_knockout
#' @method print hilda_knockout
#' @export
print.hilda_knockout <- function(x, ...) {
    writeLines(c(attr(x, "summary"), "See $table and $pathways for more."))
    invisible(x)
}

#' @rdname hilda_knockout
#' @param n How many genes to draw for each knockout.
#' @method plot hilda_knockout
#' @export
plot.hilda_knockout <- function(x, n = 15, ...) {
    rlang::check_installed("ggplot2", "for plots.")
    rows <- x$table[x$table$gene != x$table$knockout, ]
    titles <- rows[intersect(c("knockout", "group"), names(rows))]
    titles <- do.call(paste, c(titles, sep = " in "))
    rows$title <- factor(titles, unique(titles))
    rows <- do.call(rbind, lapply(split(rows, rows$title), utils::head, n))
    is_signed <- "effect" %in% names(rows)
    rows$size <- if (is_signed) rows$effect else rows$fold_change
    rows$kind <- ifelse(
        rows$p_adj < attr(x, "fdr"),
        if (is_signed) rows$direction else "disturbed", "not significant"
    )
    rows$place <- factor(seq_len(nrow(rows)), rev(seq_len(nrow(rows))))
    label <- if (is_signed) "Change of the mean log2 value" else "Squared shift"
    ggplot2::ggplot(rows, ggplot2::aes(.data$size, .data$place)) +
        ggplot2::geom_col(ggplot2::aes(fill = .data$kind), orientation = "y") +
        ggplot2::facet_wrap(ggplot2::vars(.data$title), scales = "free_y") +
        ggplot2::scale_y_discrete(labels = \(at) rows$gene[as.integer(at)]) +
        ggplot2::scale_fill_manual(values = unlist(attr(x, "colours"))) +
        ggplot2::labs(x = label, y = NULL, fill = NULL) +
        ggplot2::theme_minimal() +
        ggplot2::theme(axis.text.y = ggplot2::element_text(face = "italic"))
}
