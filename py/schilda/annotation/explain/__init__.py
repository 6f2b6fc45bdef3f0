"""The table, and the facts that are kept behind each label."""
