"""One problem type, and an adapter for each solver library."""
