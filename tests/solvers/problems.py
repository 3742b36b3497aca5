"""Small problems with known answers."""

import numpy as np

from credalopt_solvers import ProblemBuilder


def small_lp(*, maximize=True):
    """The optimum is 18 (or -18) at (3, 1, 2, 1), with every kind of row and a constant."""
    sign = 1 if maximize else -1
    builder = ProblemBuilder()
    x = builder.add_variables("x", 4, lower=[0, 0, -5, 1], upper=[3, 10, 10, 10])
    builder.add_row(x[:2], upper=4)
    builder.add_row(x[[0, 1]], [1, 3], lower=1, upper=20)
    builder.add_row(x[[1, 2]], [-1, 1], lower=1, upper=1)
    builder.add_row(x[[0, 3]], lower=2)
    builder.add_row(x)
    (builder.maximize if maximize else builder.minimize)(x, sign * np.array([4, 2, 1, -1]), offset=sign * 3)
    return builder.build()


def random_lp(seed, rows=6, columns=8):
    random = np.random.default_rng(seed)
    builder = ProblemBuilder()
    x = builder.add_variables("x", columns, lower=-1, upper=2)
    matrix = random.normal(size=(rows, columns))
    middle = matrix @ random.uniform(size=columns)
    builder.add_matrix_rows(matrix, lower=middle - random.choice([0, 1, np.inf], rows), upper=middle)
    (builder.maximize if seed % 2 else builder.minimize)(x, random.normal(size=columns), offset=random.normal())
    return builder.build()


def knapsack(*, offset=0.0, base=0.0):
    """Returns the problem, and its optimum by dynamic programming. Each item is worth `base` per unit, and a little."""
    random = np.random.default_rng(3)
    weights = random.integers(20, 90, 18)
    values = base * weights + random.integers(1, 30, 18)
    builder = ProblemBuilder()
    taken = builder.add_variables("taken", 18, upper=1, integer=True)
    builder.add_row(taken, weights, upper=401)
    builder.maximize(taken, values, offset=offset)
    best = np.zeros(402)
    for weight, value in zip(weights, values, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    return builder.build(), best[-1] + offset


def market_split(*, slack):
    """Too hard for any solver (Cornuéjols and Dawande). Without slack, even a feasible point is out of reach."""
    weights = np.random.default_rng(0).integers(0, 100, (6, 50))
    builder = ProblemBuilder()
    x = builder.add_variables("x", 50, upper=1, integer=True)
    missed = builder.add_variables("missed", 6, upper=1e4 if slack else 0)
    half = weights.sum(axis=1) // 2
    builder.add_matrix_rows(np.hstack([weights, np.eye(6)]), lower=half, upper=half)
    builder.maximize(np.append(missed, x[0]), -1, offset=100)
    return builder.build()


def ratio_of_products(size):
    """Minimise t with t (ab + ac) = ab and a, b, c in [size, 2 size]. The answer is 1/3."""
    builder = ProblemBuilder()
    a, b, c = builder.add_variables("factor", 3, lower=size, upper=2 * size)
    t, u, w, total = builder.add_variables("part", 4, upper=1)
    builder.require_products([u, w, u], [a, a, t], [b, c, total])
    builder.add_row([u, w, total], [1, 1, -1], lower=0, upper=0)
    builder.minimize(t)
    return builder.build()


def two_hills():
    """Maximise x squared on [-1, 2]: 4 at 2, and a local optimum of 1 at -1."""
    builder = ProblemBuilder()
    x = builder.add_variables("x", lower=-1, upper=2)
    builder.maximize(builder.add_products("square", x, x))
    return builder.build()


def likelihood():
    """The optimum is at p = (0.1, 0.3, 0.6)."""
    builder = ProblemBuilder()
    p = builder.add_variables("p", 3, upper=1)
    builder.add_row(p, lower=1, upper=1)
    builder.maximize(builder.add_logs("log", p), [1, 3, 6])
    return builder.build(), float(np.log([0.1, 0.3, 0.6]) @ [1, 3, 6])


def entropy():
    """The optimum is at p = (0.5, 0.25, 0.25)."""
    builder = ProblemBuilder()
    p = builder.add_variables("p", 3, lower=[0.5, 0, 0], upper=1)
    builder.add_row(p, lower=1, upper=1)
    builder.maximize(builder.add_entropies("entropy", p))
    return builder.build(), 1.5 * np.log(2)
