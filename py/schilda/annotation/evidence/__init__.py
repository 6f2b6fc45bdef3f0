"""What speaks for or against each cell type in each cluster."""
