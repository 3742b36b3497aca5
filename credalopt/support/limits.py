"""Limits on the size of input, checked before the memory is taken."""

import os
from dataclasses import dataclass

from credalopt.support.errors import InputError, LimitError


@dataclass(frozen=True)
class Limit:
    """A size past which input is refused. The environment variable `CREDALOPT_MAX_<name>` changes it."""

    name: str
    default: int
    unit: str

    @property
    def variable(self) -> str:
        return f"CREDALOPT_MAX_{self.name}"

    @property
    def value(self) -> int:
        text = os.environ.get(self.variable, str(self.default))
        try:
            return int(float(text))
        except (ValueError, OverflowError):
            raise InputError(f"{self.variable} must be a number, not {text!r}.") from None

    def check(self, size: int, subject: str, remedy: str = "") -> None:
        """Refuse `subject`, such as "The table of 'x'", if `size` is past the limit."""
        if size > self.value:
            advice = f"{remedy}, or raise" if remedy else "Raise"
            figure = f"{size:,}" if size < 10**18 else f"about 1e{int(size.bit_length() * 0.30103)}"
            raise LimitError(
                f"{subject} needs {figure} {self.unit}; the limit is {self.value:,}. "
                f"{advice} the limit with the environment variable {self.variable}."
            )


TABLE_CELLS = Limit("TABLE_CELLS", 20_000_000, "table cells")
DIAGRAM_EDGES = Limit("DIAGRAM_EDGES", 20_000_000, "diagram edges")
