"""Variables with named states."""

from dataclasses import dataclass

import numpy as np

from credalopt.support.errors import InputError, unknown_name


def as_label(value: object) -> str:
    """Labels are text: `0`, `0.0` and `"0"` name the same state."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


@dataclass(frozen=True)
class Variable:
    """A name, and the labels of its states in order."""

    name: str
    states: tuple[str, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", as_label(self.name))
        object.__setattr__(self, "states", tuple(map(as_label, self.states)))
        if not self.states:
            raise InputError(f"Variable {self.name!r} has no states.")
        if len(set(self.states)) < len(self.states):
            repeated = next(state for state in self.states if self.states.count(state) > 1)
            raise InputError(f"Variable {self.name!r} lists the state {repeated!r} twice.")

    @property
    def size(self) -> int:
        return len(self.states)

    def index(self, state: object) -> int:
        label = as_label(state)
        if label not in self.states:
            raise unknown_name("state", label, self.states, owner=self.name)
        return self.states.index(label)
