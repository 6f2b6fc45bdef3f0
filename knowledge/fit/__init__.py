"""Fits the annotator's weights to labelled marker lists and cells."""
