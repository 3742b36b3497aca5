"""Example networks and data."""
