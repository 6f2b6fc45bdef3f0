"""The transcription factors of each cluster, from the cells themselves."""
