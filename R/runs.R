# The results that an object holds. The core decides which cells each is of:
# see py/schilda/result/runs.py. py/schilda/io/r/runs.py is the other end.

describe_runs <- function(x) {
    if (!has_cells(x)) {
        fail(
            "x holds no result. Give what annotate_hilda() returned: a Seurat ",
            "object, a SingleCellExperiment or a table."
        )
    }
    columns <- as.list(container(x)$annotations(x))
    columns <- Filter(function(x) is.atomic(x) && NCOL(x) == 1L, columns)
    stored <- container(x)$stored(x)
    # Binding experiments repeats names, and `[[` takes the first.
    keys <- setdiff(names(stored), "")
    tagged(
        "runs",
        n_cells = ncol(x),
        cell_names = lazy(cell_names(x)),
        columns = unname(Map(describe_column, names(columns), columns)),
        identities = lazy(column_table(container(x)$identities(x, TRUE))),
        entries = lapply(keys, function(key) describe_entry(key, stored[[key]]))
    )
}

cell_names <- function(x) {
    if (is.null(colnames(x))) {
        fail("Cells are matched by name. Set colnames() before subsetting.")
    }
    I(colnames(x))
}

describe_column <- function(name, values) {
    first <- cluster_names(values[which.min(is.na(values))])
    list(name = name, first = first, values = lazy(column_table(values)))
}

# Text crosses faster as a factor.
column_table <- function(values) {
    if (is.null(values)) {
        return(NULL)
    }
    if (!is.factor(values) && !is.numeric(values)) {
        values <- as.character(values)
        values <- factor(values, unique(values))
    }
    list2DF(list(values = unname(values)))
}

describe_entry <- function(name, entry) {
    list(
        name = name,
        fields = I(as.character(if (is.list(entry)) names(entry))),
        result = lazy(lazy_result(entry))
    )
}

lazy_result <- function(stored) {
    evidence <- list(evidence = lazy(stored[["evidence"]]))
    as_result(c(stored[names(stored) != "evidence"], evidence))
}

# For reading. Its `groupby` says where its clusters are now.
stored_result <- function(x, key) {
    check_text(key, "key")
    if (is_results_table(x)) {
        stored <- table_result(x)[-1L]
        return(with_evidence(core("results", lazy_result(stored)), stored))
    }
    found <- core("read_object_run", describe_runs(x), key)
    with_evidence(found, container(x)$stored(x)[[key]])
}

sent_result <- function(x, key) {
    if (is_results_table(x)) {
        return(table_result(x))
    }
    as_result(stored_result(x, key))
}

is_results_table <- function(x) is.data.frame(x) && is.list(attr(x, "hilda"))

table_result <- function(x) {
    as_result(c(attr(x, "hilda"), list(table = structure(x, hilda = NULL))))
}

# The core does not send back evidence that it left as it was.
with_evidence <- function(result, sent) {
    stored <- result$stored
    if (!length(stored$evidence)) {
        stored$evidence <- sent$evidence
    }
    stored
}

run_clusters <- function(x, key) {
    core("object_clusters", describe_runs(x), key)$cluster
}
