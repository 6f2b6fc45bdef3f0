#' Plot gains and losses along the genome
#'
#' A row for each cluster shows its expression against that of normal cells,
#' along the autosomes. Malignant clusters have whole arms in red or blue.
#'
#' @inheritParams hilda_plot_dots
#' @param x An object that [annotate_hilda()] labelled from a whole human or
#'   mouse transcriptome.
#'
#' @return A ggplot, whose `data` has the `log2_ratio` of each cluster and
#'   stretch of ten megabases.
#' @seealso [hilda_explain()] names the arms.
#' @examples
#' \dontrun{
#' tumour <- annotate_hilda(tumour, tissue = "glioma")
#' hilda_plot_copy_number(tumour)
#' }
#' @export
hilda_plot_copy_number <- function(x, clusters = NULL, key = "hilda") {
    plot <- empty_plot(x, "copy_number", clusters, key)
    along <- split(plot$data$x, plot$data$chromosome)
    plot + ggplot2::aes(.data$x, .data$label, fill = .data$shade) +
        ggplot2::geom_raster() +
        ggplot2::geom_vline(
            xintercept = vapply(along, min, 0)[-1L] - 0.5, colour = "grey60"
        ) +
        ggplot2::scale_fill_distiller(
            NULL,
            palette = "RdBu", limits = c(-1, 1), na.value = "grey90",
            breaks = c(-1, 1), labels = c("Loss", "Gain")
        ) +
        ggplot2::scale_x_continuous(
            breaks = vapply(along, mean, 0), expand = c(0, 0),
            guide = ggplot2::guide_axis(check.overlap = TRUE)
        ) +
        ggplot2::scale_y_discrete(limits = rev(levels(plot$data$label))) +
        ggplot2::theme(panel.grid = ggplot2::element_blank())
}
