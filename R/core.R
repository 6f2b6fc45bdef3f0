# The one way to call the core. Named arguments are its options, with dots for
# underscores if wanted; NULL leaves the core's default.
core <- function(.name, ..., verbose = TRUE) {
    typed <- ...names()
    outbox <- new_outbox()
    request <- as_json(core_call(.name, ...), outbox)
    start <- bridge()$Job
    show_progress <- progress_line()
    # A job that nothing cancels would hold up every later one.
    suspendInterrupts({
        job <- start(request, environment_variables())
        on.exit(suspendInterrupts({
            job$cancel()
            take_back_vectors()
            show_progress(NULL)
        }))
    })
    repeat {
        # R looks for an interrupt whenever it sleeps.
        Sys.sleep(0)
        event <- jsonlite::parse_json(job$next_event())
        switch(event$kind,
            value = return(decode(event$value, job$numbers)),
            error = fail(
                if (is.null(event$argument)) {
                    event$text
                } else {
                    unknown_option(event$argument, typed)
                },
                kinds = as_text(event$classes),
                fields = list(python_traceback = event$traceback)
            ),
            fetch = job$supply(lend_vectors(
                serve_matrix(outbox, event$matrix, event$block)
            )),
            warning = caution(event$text),
            message = if (verbose) inform(event$text),
            progress = if (verbose) show_progress(event)
        )
    }
}

environment_variables <- function() {
    values <- as.list(Sys.getenv())
    write_json(values[nzchar(names(values)) & validUTF8(unlist(values))])
}

# Draws on one line, once work has lasted long enough to want it. NULL ends it.
progress_line <- function(delay = getOption("scHilda.progress_after", 2)) {
    state <- new.env()
    state$due <- Sys.time() + delay
    state$open <- FALSE
    function(event) {
        done <- is.null(event) || event$done == event$total
        if (done && state$open) {
            inform(if (!is.null(event)) sprintf("\r%s: 100%%", event$task))
            state$open <- FALSE
        } else if (!done && Sys.time() >= state$due) {
            percent <- floor(100 * event$done / event$total)
            inform(sprintf("\r%s: %3d%%", event$task, percent), end = "")
            state$open <- TRUE
            state$due <- Sys.time() + 0.25
        }
    }
}
