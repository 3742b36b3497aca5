"""Exact structure learning, and sets of graphs."""
