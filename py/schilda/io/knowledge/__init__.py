"""Ontologies, pathways and edges that users add to a graph."""
