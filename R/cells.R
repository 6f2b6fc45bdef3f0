# What the core needs of a container of cells. Each container's file gives:
#   annotations: the cells' columns
#   identities: the default groups, or NULL
#   covered: which cells an assay has
#   matrices: each matrix's name and size, and how to get it
#   feature_types: which rows are genes, or NULL
#   stored: the list that holds results
#   store: a copy with new columns and that list
container <- function(x) {
    if (is_old_seurat(x)) {
        fail(
            "The object is from an old version of Seurat. Update it with ",
            "x <- SeuratObject::UpdateSeuratObject(x), and try again."
        )
    } else if (!isS4(x) || is_aucell(x)) {
        NULL
    } else if (inherits(x, "Seurat")) {
        seurat_container()
    } else if (inherits(x, "SummarizedExperiment")) {
        experiment_container()
    }
}

# Version 2 had another class, and before 3.2 there was no slot for images.
is_old_seurat <- function(x) {
    class <- class(x)[[1L]]
    isS4(x) && class %in% c("seurat", "Seurat") && is.null(attr(x, "images"))
}

has_cells <- function(x) !is.null(container(x))

check_has_cells <- function(x, name = "x") {
    if (!has_cells(x)) {
        fail(name, " must be a Seurat object or a SingleCellExperiment.")
    }
}

# py/schilda/io/r/cells.py reads this, and chooses among the matrices.
# group.by = FALSE sends no clusters. `columns` are further ones to send.
describe_cells <- function(x, group.by = NULL, assay = NULL, layer = NULL,
                           symbols = TRUE, columns = NULL) {
    check_text(assay, "assay")
    check_text(layer, "layer")
    covered <- container(x)$covered(x, assay)
    grouped <- !isFALSE(group.by)
    wanted <- unique(c(if (grouped) list(group.by), as.list(columns)))
    groups <- lapply(wanted, function(name) cell_groups(x, name)[covered])
    names(groups) <- vapply(wanted, function(x) c(x, "identities")[[1L]], "")
    cells <- if (is.null(colnames(x))) seq_len(ncol(x)) else colnames(x)
    structure(class = "hilda_cells", list(
        groups = structure(
            groups,
            class = "data.frame", row.names = as.character(cells[covered])
        ),
        groupby = if (grouped) group.by,
        grouped = grouped,
        assay = assay,
        layer = layer,
        feature_types = as_array(container(x)$feature_types(x)),
        matrices = container(x)$matrices(x, symbols)
    ))
}

describe_ungrouped <- function(x, ...) describe_cells(x, FALSE, ...)

offer_matrix <- function(assay, layer, genes, get, chromatin = FALSE) {
    list(
        assay = assay, layer = layer, genes = genes, chromatin = chromatin,
        get = get
    )
}

encode_cells <- function(cells, outbox) {
    cells$groups <- encode_table(cells$groups, outbox)
    cells$matrices <- lapply(unname(cells$matrices), function(offer) {
        c(offer[names(offer) != "get"], number = post_matrix(outbox, offer$get))
    })
    c(tagged("cells"), unclass(cells))
}

cell_groups <- function(x, group.by) {
    check_text(group.by, "group.by")
    columns <- container(x)$annotations(x)
    groups <- if (isTRUE(group.by %in% names(columns))) {
        columns[[group.by]]
    } else if (is.null(group.by) || group.by == "ident") {
        container(x)$identities(x, named = !is.null(group.by))
    }
    if (is.null(groups) || NCOL(groups) != 1L) {
        found <- if (is.null(group.by)) {
            "The object has no clusters. Cluster the cells, or set group.by to"
        } else {
            paste0("There is no column ", listed(group.by), " of groups. Name")
        }
        fail(found, " one of its columns: ", listed(names(columns)))
    }
    if (is.factor(groups) || is.numeric(groups)) {
        return(unname(groups))
    }
    as.character(groups)
}

# As the core names them: 100000 is not "1e+05".
cluster_names <- function(groups) {
    if (!is.numeric(groups)) {
        return(as.character(groups))
    }
    replace(sprintf("%.15g", groups), is.na(groups), NA)
}
