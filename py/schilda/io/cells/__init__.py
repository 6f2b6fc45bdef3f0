"""Cells: their matrices, in memory and in files, and their clusters."""
