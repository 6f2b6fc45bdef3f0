"""Gains and losses of chromosome arms, read from the clusters' mean expression, and what they say of malignancy."""
