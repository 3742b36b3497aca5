"""Variables with named states, and data sets."""
