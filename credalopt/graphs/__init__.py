"""Directed acyclic graphs, independence and equivalence."""
