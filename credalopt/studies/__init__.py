"""Solver comparisons and experiments."""
