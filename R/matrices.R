# The core reads a dgCMatrix where it lies, and asks for any other matrix in
# blocks of columns.
# py/schilda/io/r/matrices.py is the other end.

DENSE_BLOCK <- 2^22
# About an eighth of a sparse matrix of counts is filled, at the most.
SPARSE_BLOCK <- 2^25

new_outbox <- function() {
    list2env(list(getters = list()), parent = emptyenv())
}

# `get` runs only if the core wants this matrix.
post_matrix <- function(outbox, get) {
    outbox$getters <- c(outbox$getters, get)
    length(outbox$getters)
}

# Block 0 is the header. The others are a dgCMatrix's x, i and p.
# Block -n is a sample of n evenly spaced columns.
serve_matrix <- function(outbox, number, block) {
    if (!identical(outbox$open$number, number)) {
        matrix <- outbox$getters[[number]]()
        # A lazy value's JSON, or a table's numbers.
        if (is.null(dim(matrix))) {
            return(list(matrix))
        }
        outbox$open <- list(
            number = number, matrix = matrix, edges = block_edges(matrix)
        )
    }
    open <- outbox$open
    if (block == 0L) {
        return(list(matrix_header(open$matrix, open$edges)))
    }
    if (block < 0L) {
        gaps <- -block - 1
        columns <- (seq(0, gaps) * (ncol(open$matrix) - 1)) %/% gaps
        return(columns_of(open$matrix, columns + 1))
    }
    columns_of(open$matrix, seq(open$edges[block] + 1L, open$edges[block + 1L]))
}

# Holding a vector here keeps R from freeing it or changing it in place.
# py/schilda/bridge/memory.py is the other end.
lend_vectors <- function(parts) {
    take_back_vectors()
    write_json(lapply(parts, function(part) {
        if (is.character(part)) {
            return(part)
        }
        address <- rlang::obj_address(part)
        session$lent[[address]] <- part
        list(address = address, size = length(part) * (4 + 4 * is.double(part)))
    }))
}

take_back_vectors <- function() {
    borrowed <- strsplit(bridge()$still_borrowed(), " ", fixed = TRUE)[[1L]]
    session$lent <- as.list(session$lent)[borrowed]
}

is_by_column <- function(matrix) inherits(matrix, "dgCMatrix")

# BPCells' matrices, and delayed ones such as a TENxMatrix.
is_sparse_on_disk <- function(matrix) {
    if (inherits(matrix, "DelayedArray")) {
        return(DelayedArray::is_sparse(matrix))
    }
    inherits(matrix, "IterableMatrix")
}

block_edges <- function(matrix) {
    area <- if (is_by_column(matrix)) {
        Inf
    } else if (is_sparse_on_disk(matrix)) {
        SPARSE_BLOCK
    } else {
        DENSE_BLOCK
    }
    cost <- seq(0, ncol(matrix)) * (nrow(matrix) / area)
    unique(c(which(!duplicated(floor(cost))) - 1L, ncol(matrix)))
}

matrix_header <- function(matrix, edges) {
    write_json(list(
        nrow = nrow(matrix),
        ncol = ncol(matrix),
        rownames = as_array(rownames(matrix)),
        colnames = as_array(colnames(matrix)),
        edges = I(as.integer(edges)),
        sparse = is_by_column(matrix)
    ))
}

# Keeps one name from becoming a scalar.
as_array <- function(names) if (!is.null(names)) I(as.character(names))

columns_of <- function(matrix, columns) {
    if (length(columns) < ncol(matrix)) {
        matrix <- matrix[, columns, drop = FALSE]
    }
    block <- as_by_column(matrix)
    list(block@x, block@i, block@p)
}

as_by_column <- function(block) {
    if (is_sparse_on_disk(block)) {
        block <- methods::as(block, "dgCMatrix")
    } else if (!methods::is(block, "Matrix")) {
        block <- Matrix::as.matrix(block)
        block <- array(as.double(block), dim(block))
    }
    Reduce(methods::as, c("generalMatrix", "CsparseMatrix", "dMatrix"), block)
}
