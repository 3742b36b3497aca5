"""Arithmetic on a batch of numbers at once, for kernels. In Python, *lanes* are a numpy array; compiled, a vector.

numba vectorises a short loop only now and then. Lanes have `+ - * /`, `>`, `==`, `np.sqrt` and the functions below.
Each line of a `lane_table` is lanes. Compiled lanes are values, so use `+=` only on a line of a table.
"""

import numpy as np

from credalopt.support.arrays import Flags, Floats

BATCH = 16

Lanes = Floats
LaneTable = Floats


def lane_table(lines: int) -> LaneTable:
    return np.zeros((lines, BATCH))


def in_each_lane(value: float) -> Lanes:
    return np.full(BATCH, value)


def either(condition: Flags, if_true: Lanes | float, if_false: Lanes | float) -> Lanes:
    return np.where(condition, if_true, if_false)


def larger(first: Lanes | float, second: Lanes | float) -> Lanes:
    """As with `max`, a NaN gives `first`."""
    return np.where(second > first, second, first)


def smaller(first: Lanes | float, second: Lanes | float) -> Lanes:
    return np.where(first > second, second, first)
