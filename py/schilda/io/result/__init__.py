"""Results and corrections, stored in objects and files and read back."""
