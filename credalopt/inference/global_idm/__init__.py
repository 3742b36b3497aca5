"""Bounds under the global IDM. docs/global-idm-proofs.md proves each step."""
