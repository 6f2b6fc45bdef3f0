"""A language model as the decider, with the graph as its consultant."""
