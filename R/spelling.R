# Options that the core lacks, and what to use in their place.

# For names that Seurat, AUCell, the command or another function here has.
ADVICE <- c(
    slot = "The matrix is chosen with assay and layer.",
    key = "The run's name is key_added.",
    key_added = "A run that exists is chosen with key.",
    model = "A language model is given as llm.",
    group_by = "The cells' types are named with label, or truth.",
    aucMaxRank = "Here it is max_rank.",
    ident_1 = "Each group is compared with all the rest. Use FindMarkers()."
)

# `typed` are the call's options, with the user's dots.
unknown_option <- function(argument, typed) {
    advice <- ADVICE[argument]
    if (is.na(advice)) {
        advice <- "The function's help page lists those that exist."
    }
    as_typed <- c(typed[chartr(".", "_", typed) == argument], argument)[[1L]]
    paste0("There is no option ", listed(as_typed), ". ", advice)
}

# The core would ignore or misread these, since R sends its own.
check_options <- function(...) {
    given <- rlang::names2(list(...))
    if (!all(nzchar(given))) {
        fail("Name each argument after the first, as in tissue = \"lung\".")
    }
    if (any(c("groupby", "group_by") %in% given)) {
        fail("In R the argument that names the clusters is group.by.")
    }
    if ("key.added" %in% given) {
        fail("There is no option 'key.added'. ", ADVICE[["key"]])
    }
}
