"""What only cells can show: levels, absence, and how single cells differ."""
