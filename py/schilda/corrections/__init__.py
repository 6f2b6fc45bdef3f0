"""Labels that the user decides: how they are read, checked, given evidence and put into a result."""
