"""The genes' usual levels and the calibration with which copy number is read."""
