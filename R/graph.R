#' Open a knowledge graph
#'
#' The result serves as `graph` wherever one is taken. A Neo4j server's graph
#' is downloaded once for each version. The login comes from the environment
#' variables `NEO4J_USERNAME` and `NEO4J_PASSWORD`, and is never stored.
#'
#' @param graph A graph's folder, or a Neo4j address such as
#'   `"bolt://localhost:7687"`. The default is the bundled graph.
#' @param without Sources to leave out, by the names that printing shows.
#'
#' @return A reference to the graph, as plain data. Its element `info` has the
#'   name, version, rows per table and sources at the time of opening.
#' @examples
#' graph <- hilda_graph(without = "cellmarker")
#' graph
#' annotate_hilda(list(a = c("MS4A1", "CD79A", "CD19")), graph = graph)
#' @export
hilda_graph <- function(graph = NULL, without = NULL) {
    # The reference must outlive a change of working directory.
    if (rlang::is_string(graph) && dir.exists(graph)) {
        graph <- normalizePath(graph)
    }
    reference <- core_call("load_graph", graph = graph, without = without)
    reference$info <- core("graph_info", reference)
    class(reference) <- c("hilda_graph", class(reference))
    reference
}

#' @method print hilda_graph
#' @export
print.hilda_graph <- function(x, ...) {
    cat("Graph ", x$info$name, ", version ", x$info$version, "\n", sep = "")
    sources <- paste("Sources:", toString(names(x$info$sources)))
    writeLines(strwrap(sources, exdent = 2L))
    invisible(x)
}

#' Ask a knowledge graph
#'
#' Looks up a cell type's markers, subtypes or active pathways, or the types
#' that a gene marks. An unknown name is an error that suggests near ones.
#'
#' @param question `"markers"`, `"subtypes"`, `"pathways"` or `"types"`.
#' @param name The cell type's name, synonym or id. For `"types"`, the gene's
#'   symbol, alias or Ensembl id.
#' @param graph What [hilda_graph()] takes or returns.
#' @param species For `"markers"`, the species to keep. For `"types"`, the
#'   gene's, which is otherwise inferred.
#'
#' @return A data frame, best rows first. For markers and types, `score` adds
#'   up each source's weight as a share of its largest for that type.
#' @examples
#' head(hilda_graph_query("markers", "Kupffer cell", species = "mouse"))
#' head(hilda_graph_query("types", "FOXP3"))
#' @export
hilda_graph_query <- function(question, name, graph = NULL, species = NULL) {
    check_text(question, "question")
    check_text(name, "name")
    core("query_graph", question, name, graph = graph, species = species)
}
