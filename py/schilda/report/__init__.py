"""The HTML report and the plots. A result alone is enough for them; its cells add the embedding."""
