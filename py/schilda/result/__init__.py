"""A finished annotation: its table and evidence, and what users do with it afterwards."""
