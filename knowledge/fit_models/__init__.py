"""Fits how far language models are trusted, to a strong model's recorded answers and to poor stand-ins."""
