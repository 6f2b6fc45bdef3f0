"""The public functions. Each module opens users' inputs and calls the package of the same name."""
