"""Marker tables, gene lists and gene sets."""
