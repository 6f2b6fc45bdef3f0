# The core says what to set and drop: see py/schilda/result/changes.py.
apply_changes <- function(x, changes) {
    if (is.null(changes)) {
        return(x)
    }
    for (name in as_text(changes$dropped)) {
        x[[name]] <- NULL
    }
    stored <- container(x)$stored(x)
    key <- changes$key
    stored[[key]] <- with_evidence(changes$result, stored[[key]])
    container(x)$store(x, lapply(changes$values, `[`, changes$rows$row), stored)
}
