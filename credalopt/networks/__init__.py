"""Bayesian and credal networks, and the estimators that fit them."""
