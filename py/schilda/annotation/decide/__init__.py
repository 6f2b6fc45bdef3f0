"""From evidence to labels: the score, its calibration, and the three stages."""
