"""Maximise a smooth function of one number."""

from collections.abc import Callable

import numpy as np

from credalopt.support.arrays import Floats


def highest_point(function: Callable[[float], float], grid: Floats) -> float:
    """The best point of a rising grid, refined between its neighbours. It is the maximum if there is one peak."""
    from scipy.optimize import minimize_scalar

    index = int(np.argmax([function(point) for point in grid.tolist()]))
    low, high = float(grid[max(index - 1, 0)]), float(grid[min(index + 1, len(grid) - 1)])
    if low >= high:
        return low
    refined = minimize_scalar(
        lambda point: -function(float(point)),
        bounds=(low, high),
        method="bounded",
        options={"xatol": 1e-10 * (high - low)},
    )
    return max(float(grid[index]), float(refined.x), key=function)
