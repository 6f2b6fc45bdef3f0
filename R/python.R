# Finding, provisioning and starting Python. No other file knows how.

session <- new.env(parent = emptyenv())

.onLoad <- function(libname, pkgname) { # nolint: object_name_linter.
    if (can_declare()) {
        declare <- getExportedValue("reticulate", "py_require")
        declare(requirements(), python_version = paste0(">=", least_python()))
    }
}

can_declare <- function() "py_require" %in% getNamespaceExports("reticulate")

carried <- function(name) {
    system.file(name, package = "scHilda", mustWork = TRUE)
}

# The quoted values of a key of pyproject.toml, where the core lists its needs.
project_values <- function(key) {
    text <- paste(readLines(carried("pyproject.toml")), collapse = "\n")
    pattern <- sprintf('(?s)\n%s = ("[^"]*"|\\[.*?\n\\])', key)
    entry <- regmatches(text, regexpr(pattern, text, perl = TRUE))
    gsub('"', "", regmatches(entry, gregexpr('"[^"]*"', entry))[[1L]])
}

requirements <- function() project_values("dependencies")

least_python <- function() sub(">=", "", project_values("requires-python"))

bridge <- function() {
    if (is.null(session$bridge)) {
        start_python()
        check_python(reticulate::py_config())
        # The path stays, since child processes need it too.
        sys <- reticulate::import("sys", convert = FALSE)
        sys$path$insert(0L, carried("py"))
        session$bridge <- reticulate::import("schilda.bridge")
    }
    session$bridge
}

start_python <- function() {
    if (reticulate::py_available()) {
        return(invisible())
    }
    # reticulate ranks this variable below every choice that a user can make.
    if (!is_chosen() && needs_own_environment()) {
        withr::local_envvar(RETICULATE_PYTHON_FALLBACK = own_environment())
    }
    tryCatch(reticulate::py_config(), error = function(error) {
        fail_setup("Python did not start: ", conditionMessage(error))
    })
}

is_chosen <- function() {
    names <- paste0("RETICULATE_PYTHON", c("", "_ENV", "_FALLBACK"))
    any(nzchar(Sys.getenv(names)))
}

# Where neither the user nor py_require() supplies a Python.
needs_own_environment <- function() {
    if (is_provisioned()) {
        return(TRUE)
    }
    if (can_declare() && !reticulate::virtualenv_exists("r-reticulate")) {
        return(!start_with_uv())
    }
    # Keeps reticulate from offering Miniconda, whose Python may be too old.
    config <- withr::with_envvar(
        c(RETICULATE_MINICONDA_ENABLED = "FALSE"),
        tryCatch(reticulate::py_discover_config(), error = function(e) NULL)
    )
    is.null(config$forced)
}

# uv would ask PyPI again in every session, and fail where there is no network.
start_with_uv <- function() {
    start <- function() reticulate::py_available(initialize = TRUE)
    fetched <- cache_path("fetched-by-uv.txt")
    if (has_requirements(fetched)) {
        if (withr::with_envvar(c(UV_OFFLINE = "1"), start())) {
            return(TRUE)
        }
    }
    announce_setup("with uv")
    started <- start()
    if (started) {
        try(note_requirements(fetched), silent = TRUE)
    }
    started
}

announce_setup <- function(where) {
    inform(
        "Installing Python's libraries ", where, ". This happens once, ",
        "needs a network and can take several minutes."
    )
}

cache_path <- function(...) {
    file.path(tools::R_user_dir("scHilda", "cache"), ...)
}

has_requirements <- function(path) {
    file.exists(path) && identical(readLines(path), requirements())
}

note_requirements <- function(path) {
    dir.create(dirname(path), showWarnings = FALSE, recursive = TRUE)
    writeLines(requirements(), path)
}

environment_path <- function(...) cache_path("python", ...)

environment_python <- function() {
    windows <- .Platform$OS.type == "windows"
    environment_path(if (windows) "Scripts/python.exe" else "bin/python")
}

# The list is written last, so an interrupted set-up starts again.
is_provisioned <- function() {
    file.exists(environment_python()) &&
        has_requirements(environment_path("requirements.txt"))
}

own_environment <- function() {
    if (!is_provisioned()) {
        python <- base_python()
        announce_setup(paste("in", environment_path()))
        run_python(python, "-m", "venv", "--clear", environment_path())
        run_python(
            environment_python(), "-u", "-m", "pip", "install",
            "--progress-bar", "off", requirements()
        )
        note_requirements(environment_path("requirements.txt"))
    }
    environment_python()
}

base_python <- function() {
    least <- least_python()
    newer <- as.integer(sub(".*[.]", "", least)) + 0:5
    found <- Sys.which(c("python3", "python", paste0("python3.", newer)))
    test <- sprintf("import sys; sys.exit(sys.version_info < (%s))", chartr(
        ".", ",", least
    ))
    for (python in found[nzchar(found)]) {
        if (system2(python, c("-c", shQuote(test)), stderr = FALSE) == 0L) {
            return(python)
        }
    }
    fail_setup(
        "No Python ", least, " or later is on the PATH. Install one from ",
        "python.org or with your system's package manager."
    )
}

# What it prints is shown as it comes. Its errors are kept for the message.
run_python <- function(python, ...) {
    log <- tempfile()
    on.exit(unlink(log))
    withr::local_envvar(LD_LIBRARY_PATH = library_path(python))
    if (system2(python, shQuote(c(...)), stderr = log) != 0L) {
        fail_setup(
            "Python's libraries could not be installed:\n",
            paste(utils::tail(readLines(log), 8L), collapse = "\n"),
            "\nThe first use needs PyPI and Python's venv module."
        )
    }
}

# R puts the system's libraries first, and with them another Python's libpython.
library_path <- function(python) {
    ask <- "import sysconfig; print(sysconfig.get_config_var('LIBDIR') or '')"
    own <- system2(python, c("-c", shQuote(ask)), stdout = TRUE)
    folders <- c(own, Sys.getenv("LD_LIBRARY_PATH"))
    paste(folders[nzchar(folders)], collapse = .Platform$path.sep)
}

check_python <- function(config) {
    if (numeric_version(config$version) < least_python()) {
        fail_setup(
            "R is using Python ", format(config$version), " (", config$python,
            "), but scHilda needs ", least_python(), " or later."
        )
    }
}

fail_setup <- function(...) {
    fail(
        ..., "\nTo choose a Python, restart R and run ",
        "Sys.setenv(RETICULATE_PYTHON = \"/path/to/python\") first.",
        kinds = "SetupError"
    )
}
