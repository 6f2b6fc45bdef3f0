# This runs once, while the package is installed, and copies the Python core and
# the list of its dependencies into it. A configure script would need Rtools.
local({
    target <- Sys.getenv("R_PACKAGE_DIR")
    if (basename(target) == "scHilda" && file.exists("pyproject.toml")) {
        copied <- file.copy(c("py", "pyproject.toml"), target, recursive = TRUE)
        stopifnot("The Python core could not be copied." = all(copied))
    }
})
