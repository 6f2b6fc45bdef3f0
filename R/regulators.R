#' What acts on a cell type, by the literature or by your own cells
#'
#' `hilda_regulators()` looks up the literature's evidence for each label, and
#' for the types above and below it. No evidence ships with the package:
#' `hilda_import_neurocellkg()` adds that of the nervous system, once. With
#' `evidence = "expression"`, it ranks the transcription factors that are
#' specific to each cluster of `x`, which needs no import. Either table goes
#' straight into [hilda_knockout()].
#'
#' @param x Cell types' names or ids, or an object or table that
#'   [annotate_hilda()] returned.
#' @param scope `"exact"` for evidence on the type itself, `"subtypes"` to add
#'   theirs, `"near"`, the default, to add that of broader types, or `"all"` to
#'   add even that of classes as wide as epithelial cell.
#' @param records `TRUE` for one row per record, with its sentence.
#' @param predicted In place of the evidence, this many hypotheses for each
#'   type: factors that are not known to act on it, ranked by link prediction,
#'   with the `paths` that support them.
#' @param link_model A file from `schilda links train`, for `predicted`. The
#'   default is to train a model on the graph.
#' @param key The `key_added` of the run.
#' @param graph What [hilda_graph()] takes or returns. The default is the graph
#'   that imports write to.
#' @param evidence `"literature"`, the default, or `"expression"`.
#' @param genes_only `TRUE` leaves out drugs, stimuli and other factors that are
#'   not one gene.
#' @param regulons For `"expression"`, a data frame or file of `source`,
#'   `target` and `weight`, such as CollecTRI's. It adds each factor's
#'   `activity`.
#' @param group.by For `"expression"`, the column of clusters. The default is
#'   the one that was annotated, or else `Idents()` or `colLabels()`.
#' @inheritParams annotate_hilda
#'
#' @return `hilda_regulators()` gives a data frame with a row for each type,
#'   factor and action, best supported first. Its main columns are:
#'   * `match`: whether the evidence is on the `same` type, a `subtype` or a
#'     `broader` one. `evidence_on` names them.
#'   * `direction`: of the effects that followed `action`.
#'   * `conflicts`: the effects that are reported in both directions.
#'   * `gene`: the factor's human symbol, where it is a gene.
#'   * `pmids`: the papers.
#'
#'   For `"expression"`, the rows are of `cluster`, `factor` and `score`, best
#'   first, with any literature on that gene and type.
#'
#'   `hilda_import_neurocellkg()` saves the new graph, and gives its version,
#'   row counts and sources invisibly.
#' @examples
#' folder <- tempfile()
#' dir.create(folder)
#' writeLines(
#'     c("cell_name,level,parent", "Glial cell,1,", "Microglia,2,Glial cell"),
#'     file.path(folder, "neural_cells.csv")
#' )
#' writeLines(
#'     "FACTOR:LPS\tREGULATES\tL2:Microglia", file.path(folder, "train.txt")
#' )
#' graph <- tempfile()
#' hilda_import_neurocellkg(folder, output = graph)
#' hilda_regulators("microglia", graph = graph)
#' @export
hilda_regulators <- function(x, scope = NULL, records = NULL, key = "hilda",
                             graph = NULL, predicted = NULL,
                             link_model = NULL, evidence = NULL,
                             genes_only = NULL, regulons = NULL,
                             group.by = NULL, assay = NULL, layer = NULL) {
    if (is.factor(x)) {
        x <- as.character(x)
    }
    asked <- if (identical(evidence, "expression") && has_cells(x)) {
        labelled_cells(x, key, group.by, assay, layer)
    } else if (is.character(x)) {
        x
    } else {
        stored_result(x, key)$table["cl_id"]
    }
    core("regulators", asked,
        scope = scope, records = records, graph = graph,
        predicted = predicted, link_model = link_model, evidence = evidence,
        genes_only = genes_only, regulons = regulons, groupby = group.by
    )
}

labelled_cells <- function(x, key, group.by, assay, layer) {
    check_text(key, "key")
    run <- container(x)$stored(x)[[key]]
    fits <- is.null(group.by) || identical(group.by, run$provenance$groupby)
    labels <- NULL
    if (!is.null(run) && fits) {
        stored <- stored_result(x, key)
        group.by <- stored$provenance$groupby
        labels <- stored$table
    }
    cells <- describe_cells(x, group.by, assay, layer)
    core_call("labelled_cells", cells, labels = labels)
}

#' @rdname hilda_regulators
#' @param folder A copy of the NeuroCellKG release, or your own tables in its
#'   layout. The default is to download the release from GitHub.
#' @param ... `graph` to add to, `output` folder, `use_fingerprints`, `source`
#'   and `species`, as in the Python function `import_neurocellkg`.
#' @export
hilda_import_neurocellkg <- function(folder = NULL, ...) {
    imported <- core_call("import_neurocellkg", folder = folder, ...)
    invisible(core("graph_info", imported))
}
