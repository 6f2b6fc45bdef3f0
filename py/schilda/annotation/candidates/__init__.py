"""The cell types worth weighing for each cluster, found from the graph's marker lists."""
