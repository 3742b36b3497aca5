"""Bounds for networks in which each row ranges over its own set."""
