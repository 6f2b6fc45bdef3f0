first_use <- function() {
    list(
        checks = scHilda::hilda_sitrep(),
        error = tryCatch(scHilda::annotate_hilda("INS"), error = identity)
    )
}

test_that("a sound set-up passes", {
    expect_output(checks <- hilda_sitrep(), "ok +graph")
    expect_true(all(checks$passed[checks$required]))
    libraries <- sub("[<>=;].*", "", requirements())
    expect_identical(setdiff(libraries, checks$name), character())
})

test_that("a chosen Python that does not exist is named", {
    seen <- finished(
        in_new_session(first_use, env = c(RETICULATE_PYTHON = "/no/python"))
    )
    expect_s3_class(seen$error, "hilda_setup_error")
    expect_match(seen$checks$detail[!seen$checks$passed], "/no/py", all = FALSE)
})

test_that("a chosen Python with no libraries gets commands, not installs", {
    bare <- withr::local_tempdir()
    run_python(reticulate::py_exe(), "-m", "venv", "--without-pip", bare)
    python <- file.path(bare, "bin", "python")
    seen <- finished(
        in_new_session(first_use, env = c(RETICULATE_PYTHON = python))
    )
    expect_s3_class(seen$error, "hilda_setup_error")
    numpy <- seen$checks[seen$checks$name == "numpy", ]
    expect_false(numpy$passed)
    expect_match(numpy$detail, "-m pip install .*numpy")
})

test_that("a tilde means what it means to R", {
    sent <- encode(core_call("annotate", "~/a.csv", tissue = "~x"), NULL)
    expect_identical(sent$args[[1L]], file.path(path.expand("~"), "a.csv"))
    expect_identical(sent$options$tissue, "~x")
})
