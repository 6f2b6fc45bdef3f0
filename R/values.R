# Values to and from the core, as JSON. py/schilda/io/r/values.py is the other
# end. reticulate's own conversions differ between its releases, so only text
# and bytes cross.

tagged <- function(kind, ...) list(`$r` = kind, ...)

as_result <- function(stored) c(tagged("result"), stored)

# `value` is worked out and sent only if the core asks for it.
lazy <- function(value) structure(function() value, class = "hilda_lazy")

# A call of one of the core's public names. It is plain data, so it can be
# kept and given as an option of another call.
core_call <- function(.name, ...) {
    structure(list(name = .name, arguments = list(...)), class = "hilda_call")
}

# Matrices stay in `outbox` until the core pulls them.
as_json <- function(value, outbox) {
    write_json(encode(value, outbox))
}

write_json <- function(value) {
    as.character(jsonlite::toJSON(
        value,
        auto_unbox = TRUE, null = "null", na = "null", digits = I(17)
    ))
}

encode <- function(value, outbox) {
    value <- without_s4(value)
    if (inherits(value, "hilda_call")) {
        encode_call(value, outbox)
    } else if (inherits(value, "hilda_lazy")) {
        get <- function() as_json(value(), outbox)
        tagged("lazy", number = post_matrix(outbox, get))
    } else if (inherits(value, "hilda_cells")) {
        encode_cells(value, outbox)
    } else if (is.data.frame(value)) {
        encode_table(value, outbox)
    } else if (length(dim(value)) == 2L) {
        encode_matrix(value, outbox)
    } else if (is.list(value) || (is.atomic(value) && !is.null(names(value)))) {
        encode_list(value, outbox)
    } else {
        encode_vector(value)
    }
}

encode_call <- function(call, outbox) {
    arguments <- lapply(lapply(call$arguments, expand_home), encode, outbox)
    named <- nzchar(rlang::names2(arguments))
    options <- Filter(Negate(is.null), arguments[named])
    names(options) <- chartr(".", "_", names(options))
    tagged(
        "call",
        name = call$name, args = unname(arguments[!named]), options = options
    )
}

# On Windows, ~ is Documents to R and the folder above that to Python.
expand_home <- function(value) {
    if (is.character(value)) {
        is_path <- grepl("^~([/\\\\]|$)", value)
        value[is_path] <- path.expand(value[is_path])
    }
    value
}

encode_list <- function(value, outbox) {
    keys <- names(value)
    if (anyDuplicated(keys) || anyNA(keys) || !all(nzchar(keys))) {
        fail(
            "The names ", listed(keys), " are not all present and different. ",
            "Give each element a name of its own."
        )
    }
    lapply(as.list(value), encode, outbox)
}

encode_vector <- function(value) {
    if (!is.null(value) && !is.atomic(value)) {
        fail(
            "An object of class ", listed(class(value)), " cannot be used. ",
            "Give a Seurat object, a SingleCellExperiment, a table or a list."
        )
    }
    if (is.double(value) && length(value) == 1L && is.infinite(value)) {
        return(tagged("number", text = as.character(value)))
    }
    if (inherits(value, "AsIs")) value else as.vector(value)
}

encode_matrix <- function(value, outbox) {
    if (is.character(value)) {
        return(encode_table(as.data.frame(value), outbox))
    }
    tagged("matrix", number = post_matrix(outbox, function() value))
}

encode_table <- function(table, outbox) {
    flat <- Filter(function(x) is.atomic(x) && NCOL(x) == 1L, as.list(table))
    columns <- unname(Map(encode_column, flat, names(flat)))
    numbers <- function() unlist(lapply(columns, `[[`, "numbers"))
    rows <- attr(table, "row.names")
    tagged(
        "table",
        columns = lapply(columns, `[`, c("name", "type", "levels")),
        nrow = length(rows),
        number = post_matrix(outbox, numbers),
        rownames = if (is.character(rows)) I(rows)
    )
}

encode_column <- function(column, name) {
    type <- typeof(column)
    if (is.factor(column)) {
        type <- "factor"
        column <- factor(column, levels(column))
    } else if (!is.numeric(column) && !is.logical(column)) {
        type <- "character"
        column <- as.character(column)
        column <- factor(column, unique(column))
    }
    list(
        name = name, type = type, levels = I(as.character(levels(column))),
        numbers = as.double(column)
    )
}

# Bioconductor's tables, lists and assays as base R's.
without_s4 <- function(value) {
    if (!isS4(value)) {
        value
    } else if (is_aucell(value)) {
        aucell_scores(value)
    } else if (methods::is(value, "DataFrame")) {
        flat <- Filter(is.atomic, as.list(value))
        table <- list2DF(flat, nrow(value))
        rows <- rownames(value)
        if (is.null(rows)) table else structure(table, row.names = rows)
    } else if (methods::is(value, "List")) {
        as.list(value)
    } else {
        value
    }
}

is_aucell <- function(value) "aucellResults" %in% class(value)

# Any method would try to load AUCell, which a saved result need not have.
aucell_scores <- function(result) {
    assays <- attr(attr(attr(result, "assays"), "data"), "listData")
    scores <- assays[["AUC"]]
    dimnames(scores) <- list(
        attr(result, "NAMES"), attr(attr(result, "colData"), "rownames")
    )
    scores
}

# `numbers` holds the bytes of each table's values.
decode <- function(value, numbers) {
    if (!is.list(value)) {
        return(value)
    }
    kind <- value[["$r"]]
    switch(if (is.character(kind)) kind else "list",
        table = decode_table(value, numbers),
        result = decode_result(value$stored, numbers),
        list = lapply(value, decode, numbers)
    )
}

# The evidence is plain already, and too large to walk through.
decode_result <- function(stored, numbers) {
    stored$table <- decode_table(stored$table, numbers)
    list(stored = stored)
}

decode_table <- function(sent, numbers) {
    bytes <- rawConnection(numbers[[sent$number]])
    on.exit(close(bytes))
    columns <- lapply(sent$columns, function(column) {
        decode_column(column, readBin(bytes, "double", sent$nrow))
    })
    names(columns) <- vapply(sent$columns, `[[`, "", "name")
    table <- list2DF(columns)
    if (!is.null(sent$rownames)) {
        rownames(table) <- make.unique(as_text(sent$rownames))
    }
    table
}

decode_column <- function(column, numbers) {
    numbers[is.na(numbers)] <- NA
    levels <- as_text(column$levels)
    switch(column$type,
        character = levels[numbers],
        factor = factor(levels[numbers], levels),
        as.vector(numbers, column$type)
    )
}

as_text <- function(values) {
    values[lengths(values) == 0L] <- NA_character_
    as.character(unlist(values))
}
