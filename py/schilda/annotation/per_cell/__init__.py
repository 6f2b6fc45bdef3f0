"""A label for every cell, with no clusters and no reference."""
