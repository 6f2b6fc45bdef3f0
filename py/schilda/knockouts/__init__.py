"""Virtual knockout: which genes would change if one were lost."""
