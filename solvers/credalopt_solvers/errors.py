"""Errors of the solver layer."""


class SolverRefusal(ValueError):
    """The solver is unknown or unusable here, or cannot take this problem or option."""
