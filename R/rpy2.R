# What Python calls through rpy2. py/schilda/io/r_objects.py is the other end.
# The Python package carries this folder, so scHilda need not be installed.

# An error comes back as text, which R then does not print.
for_python <- function(name, ...) {
    tryCatch(
        list(value = get(name, mode = "function")(...)),
        error = function(error) list(error = conditionMessage(error))
    )
}

export_value <- function(name, outbox, ...) {
    as_json(get(name, mode = "function")(...), outbox)
}

# `...` are the numbers of the value's tables.
import_value <- function(name, x, value, ...) {
    value <- decode(jsonlite::parse_json(value), list(...))
    get(name, mode = "function")(x, value)
}

as_data <- function(x, group.by = NULL, layer = NULL, symbols = TRUE, ...) {
    if (!has_cells(x)) {
        return(x)
    }
    describe_cells(x, group.by, NULL, layer, symbols, columns = c(...))
}

# Asking for the class attaches its package, which is done here, quietly.
read_object <- function(path) {
    suppressWarnings(suppressPackageStartupMessages({
        x <- tryCatch(readRDS(path), error = function(error) {
            fail(
                path, " cannot be read (", conditionMessage(error),
                "). Copy or save it again."
            )
        })
        has_cells(x)
        x
    }))
}

name_cell_columns <- function(x, columns) {
    names(SummarizedExperiment::colData(x)) <- columns
    x
}
