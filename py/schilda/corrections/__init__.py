"""Labels that the user decides: read (edits.py), checked (labels.py) and put into a result (apply.py)."""
