"""One module for each solver library."""
