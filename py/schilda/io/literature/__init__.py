"""Abstracts, PubMed, and the records extracted from them."""
