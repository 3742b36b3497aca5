"""Checks of counts and parameters, shared by the one-row models and the estimators of networks."""

import math
from collections.abc import Iterable
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from credalopt.support.arrays import Floats
from credalopt.support.errors import InputError, unknown_name


def checked_counts(counts: ArrayLike) -> Floats:
    try:
        row = np.array(counts, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"The counts must be numbers, one for each state, not {counts!r}.") from None
    if row.ndim != 1 or not row.size:
        raise InputError("The counts must be one list of numbers, one for each state.")
    for count in row[~(np.isfinite(row) & (row >= 0))]:
        raise InputError(f"Each count must be finite, and 0 or more, not {count:g}.")
    return row


def checked_number(value: object, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    return float(value)


def checked_positive(value: object, name: str = "The sample size s") -> float:
    number = checked_number(value, name)
    if number <= 0:
        raise InputError(f"{name} must be greater than 0, not {number:g}.")
    return number


def checked_share(value: object, name: str) -> float:
    number = checked_number(value, name)
    if not 0 <= number <= 1:
        raise InputError(f"{name} must be from 0 to 1, not {number:g}.")
    return number


def checked_gamma(gamma: object) -> float:
    number = checked_number(gamma, "gamma")
    if not 0 < number <= 1:
        raise InputError(f"gamma must be greater than 0 and at most 1, not {number:g}.")
    return number


def checked_sample_sizes(values: object) -> tuple[float, ...]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"The sample sizes must be a list of numbers, not {values!r}.")
    return tuple(checked_positive(value, "Each sample size") for value in values)


def checked_range(s_range: object) -> tuple[float, float]:
    ends = checked_sample_sizes(s_range)
    if len(ends) != 2:
        raise InputError(f"The range of s needs two numbers, its low and its high end, not {len(ends)}.")
    if ends[0] > ends[1]:
        raise InputError(f"The range of s runs from {ends[0]:g} down to {ends[1]:g}. Give its low end first.")
    return ends[0], ends[1]


def checked_choice(value: object, kind: str, choices: Iterable[str]) -> str:
    known = list(choices)
    if str(value).casefold() not in known:
        raise unknown_name(kind, str(value), known)
    return str(value).casefold()
