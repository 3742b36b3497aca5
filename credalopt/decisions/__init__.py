"""Dominance, robustness and the credal classifier."""
