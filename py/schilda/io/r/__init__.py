"""Values and matrices that cross to and from R."""
