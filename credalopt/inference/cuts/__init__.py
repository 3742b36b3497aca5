"""Bounds under a likelihood cut. docs/likelihood-cuts.md proves the certificates."""
