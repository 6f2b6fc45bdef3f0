#' Plot the evidence for labels
#'
#' `hilda_plot_dots()` shows each label's canonical markers, in bold, and its
#' deciding genes in every cluster: the share of cells with the gene and its
#' mean level, or its rank as a marker where no cells were read.
#' `hilda_plot_candidates()` shows each label beside its runner-up.
#' `hilda_plot_ontology()` shows the labels as a tree of the Cell Ontology.
#' `hilda_plot_composition()` shows each label's share of each sample, after a
#' run with `sample`.
#'
#' Allow a quarter of an inch for each row and gene when saving a large plot.
#'
#' @inheritParams hilda_results
#' @param clusters Those to draw, by name or label. By default all, or the 200
#'   in most need of a look.
#' @param genes Your own genes, in their order, or a list of their groups. Those
#'   that the result does not hold are read from the cells.
#'
#' @return A ggplot, whose `data` is a tidy table of what it shows.
#' @seealso [hilda_report()]
#' @examples
#' pbmc <- SeuratObject::pbmc_small
#' pbmc <- annotate_hilda(pbmc, tissue = "PBMC", sample = "groups")
#' hilda_plot_dots(pbmc)
#' hilda_plot_dots(pbmc, genes = c("CD3D", "LYZ", "MS4A1"))
#' hilda_plot_composition(pbmc)
#' hilda_plot_candidates(pbmc)
#' hilda_plot_ontology(pbmc)
#' @importFrom rlang .data
#' @export
hilda_plot_dots <- function(x, clusters = NULL, key = "hilda", genes = NULL) {
    genes <- as_array(unlist(genes))
    plot <- empty_plot(x, "dots", clusters, key, genes = genes)
    dots <- if ("rank" %in% names(plot$data)) rank_dots() else level_dots()
    genes <- ggplot2::guide_axis(angle = 90)
    is_tall <- nlevels(plot$data$label) > 40L
    above <- if (is_tall) genes else ggplot2::guide_none()
    plot + ggplot2::aes(.data$gene, .data$label) + dots +
        ggplot2::scale_y_discrete(limits = rev(levels(plot$data$label))) +
        gene_scale(plot$data) +
        ggplot2::guides(x = genes, x.sec = above)
}

# A name stays a string inside the call, so it is never parsed.
gene_scale <- function(dots) {
    labels <- function(genes) {
        is_canonical <- genes %in% dots$gene[dots$canonical]
        faces <- ifelse(is_canonical, "bolditalic", "italic")
        as.expression(unname(Map(call, faces, genes)))
    }
    if (nrow(dots)) ggplot2::scale_x_discrete(labels = labels)
}

level_dots <- function() {
    list(
        ggplot2::geom_point(
            ggplot2::aes(size = .data$detected, fill = .data$scaled),
            shape = 21, colour = "grey40", stroke = 0.15
        ),
        ggplot2::scale_size_area(
            "Cells with gene",
            max_size = 4.5, limits = 0:1,
            breaks = c(0.1, 0.5, 1), labels = c("10%", "50%", "100%"),
            guide = ggplot2::guide_legend(override.aes = list(fill = "grey40"))
        ),
        ggplot2::scale_fill_gradientn(
            name = "Mean level", colours = c("#f7fbff", "#6baed6", "#08306b"),
            limits = 0:1, breaks = 0:1, labels = c("0", "highest")
        )
    )
}

rank_dots <- function() {
    ranks <- c(1, 3, 10, 50)
    list(
        ggplot2::geom_point(
            ggplot2::aes(size = .data$rank^-0.5),
            shape = 21, fill = "#0b5394", stroke = 0.15
        ),
        ggplot2::scale_size_area(
            "Marker rank",
            max_size = 4.5, limits = 0:1, breaks = ranks^-0.5, labels = ranks
        )
    )
}

#' @rdname hilda_plot_dots
#' @export
hilda_plot_candidates <- function(x, clusters = NULL, key = "hilda") {
    plot <- empty_plot(x, "candidates", clusters, key)
    plot + ggplot2::aes(y = .data$label) +
        ggplot2::geom_col(ggplot2::aes(1), fill = "grey95", orientation = "y") +
        ggplot2::geom_col(
            ggplot2::aes(.data$probability, fill = .data$place == "Label"),
            orientation = "y", position = "identity", na.rm = TRUE,
            show.legend = FALSE
        ) +
        ggplot2::geom_text(
            ggplot2::aes(0.02, label = .data$text),
            hjust = 0, size = 2.6, lineheight = 0.8
        ) +
        ggplot2::facet_grid(cols = ggplot2::vars(.data$place)) +
        ggplot2::scale_fill_manual(
            values = c(`TRUE` = "#9ecae9", `FALSE` = "#f3cd84")
        ) +
        ggplot2::scale_x_continuous(breaks = NULL, expand = c(0, 0)) +
        ggplot2::scale_y_discrete(limits = rev(levels(plot$data$label))) +
        ggplot2::theme(
            panel.grid = ggplot2::element_blank(),
            strip.text = ggplot2::element_text(hjust = 0, face = "bold")
        )
}

#' @rdname hilda_plot_dots
#' @export
hilda_plot_ontology <- function(x, clusters = NULL, key = "hilda") {
    plot <- empty_plot(x, "ontology", clusters, key)
    branch <- function(ends) {
        ggplot2::geom_segment(ends, colour = "grey70", na.rm = TRUE)
    }
    # An indent is about two letters wide.
    right <- max(plot$data$x + 1 + nchar(plot$data$text) / 2)
    plot + ggplot2::aes(.data$x, .data$y) +
        branch(ggplot2::aes(xend = .data$parent_x, yend = .data$y)) +
        branch(ggplot2::aes(
            .data$parent_x,
            xend = .data$parent_x, yend = .data$parent_y
        )) +
        ggplot2::geom_point(
            ggplot2::aes(fill = ifelse(.data$n_clusters, "#0b5394", "white")),
            shape = 21, size = 2, colour = "#0b5394"
        ) +
        ggplot2::geom_text(
            ggplot2::aes(
                label = .data$text,
                colour = ifelse(.data$n_clusters, "black", "grey40")
            ),
            hjust = 0, nudge_x = 0.6, size = 2.7
        ) +
        ggplot2::scale_discrete_identity(c("fill", "colour")) +
        ggplot2::scale_x_continuous(breaks = NULL, limits = c(0, right)) +
        ggplot2::scale_y_reverse(breaks = NULL, expand = c(0, 0.7))
}

#' @rdname hilda_plot_dots
#' @export
hilda_plot_composition <- function(x, clusters = NULL, key = "hilda") {
    plot <- empty_plot(x, "composition", clusters, key)
    colours <- tapply(plot$data$colour, plot$data$label, unique)
    plot + ggplot2::aes(.data$sample, .data$share, fill = .data$label) +
        ggplot2::geom_col(width = 0.8) +
        ggplot2::scale_fill_manual(NULL, values = c(colours)) +
        ggplot2::scale_y_continuous(
            "Share of cells",
            labels = function(share) paste0(100 * share, "%"), expand = c(0, 0)
        ) +
        ggplot2::guides(x = ggplot2::guide_axis(angle = 45)) +
        ggplot2::theme(
            axis.title.y = ggplot2::element_text(angle = 90),
            legend.key.size = ggplot2::unit(0.9, "lines"),
            panel.grid = ggplot2::element_blank()
        )
}

# The core decides what a plot shows, and in which order.
empty_plot <- function(x, plot, clusters, key, ...) {
    check_text(key, "key")
    if (!requireNamespace("ggplot2", quietly = TRUE)) {
        fail(
            "Plots need ggplot2. Run: install.packages(\"ggplot2\")",
            kinds = "SetupError"
        )
    }
    layout <- core(
        "plot_layout", describe_drawn(x), plot, ...,
        key = key, verbose = FALSE,
        clusters = if (!is.null(clusters)) I(cluster_names(clusters))
    )
    ggplot2::ggplot(layout$table) +
        ggplot2::labs(caption = paste(strwrap(layout$note), collapse = "\n")) +
        ggplot2::theme_minimal(base_size = 10) +
        ggplot2::theme(
            axis.title = ggplot2::element_blank(),
            axis.text = ggplot2::element_text(colour = "black"),
            legend.justification = "top",
            plot.background = ggplot2::element_rect("white", NA),
            plot.caption = ggplot2::element_text(hjust = 0, colour = "grey40"),
            plot.caption.position = "plot"
        )
}
